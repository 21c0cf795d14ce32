"""Downloads one program from conda-forge, or from the mirror that ARGOPLAN_CONDA_CHANNEL names."""

import hashlib
import io
import os
import re
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

import msgspec

from argoplan.errors import Broken, NotEvaluated, RunError
from argoplan.remote.http import Http
from argoplan.remote.urls import basic, parse_url
from argoplan.tools.pins import CHECKSUMS, PINS

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_CONDA_FORGE = "https://conda.anaconda.org/conda-forge"


class _Build(msgspec.Struct, frozen=True, gc=False):
    name: str
    version: str
    build_number: int = 0
    sha256: str | None = None


class _Index(msgspec.Struct, frozen=True):
    """By file name."""

    packages: dict[str, _Build] = {}
    conda_packages: dict[str, _Build] = msgspec.field(default={}, name="packages.conda")


def channel() -> str:
    return urljoin(_CONDA_FORGE, os.environ.get("ARGOPLAN_CONDA_CHANNEL", "")).rstrip("/")


def subdir() -> str:
    """conda's name for this platform."""
    system = os.uname()
    return f"{'osx' if system.sysname == 'Darwin' else 'linux'}-{system.machine.removeprefix('x86_')}"


def download(name: str, version: str, scratch: Path) -> Path:
    """The program, unpacked into `scratch`. Raises RunError."""
    http = Http(os.environ)
    try:
        path, sha256 = _find(http, PINS[name].package, version)
        archive = _get(http, path)
        if archive is None:
            raise RunError(f"the channel has no {path}")
        if hashlib.sha256(archive).hexdigest() != sha256:
            raise RunError(f"{path} does not have the SHA-256 checksum {sha256}")
        return _unpack(archive, path, scratch / name)
    except RunError as error:
        cause = error.message
    except (OSError, EOFError, ValueError, tarfile.TarError, zipfile.BadZipFile, zstd.ZstdError) as error:
        cause = f"the download could not be read or saved ({getattr(error, 'strerror', '') or type(error).__name__})"
    use = "put it on PATH" if name in ("etcd", "kube-apiserver") else f"pass its path as --{name}"
    raise RunError(
        f"cannot install {name} {version}: {cause}. "
        f"Install {name} and {use}, or set ARGOPLAN_CONDA_CHANNEL to a mirror of conda-forge"
    )


def _find(http: Http, package: str, version: str) -> tuple[str, str]:
    """The path of a build in the channel, and its checksum."""
    for path, sha256 in CHECKSUMS.items():
        if path.rpartition("-")[0] == f"{subdir()}/{package}-{version}":
            return path, sha256
    packed = _get(http, f"{subdir()}/repodata.json.zst")
    text = zstd.decompress(packed) if packed else _get(http, f"{subdir()}/repodata.json")
    if text is None:
        raise RunError(f"the channel has no index for {subdir()}")
    index = msgspec.json.decode(text, type=_Index)
    builds = [item for item in (index.packages | index.conda_packages).items() if item[1].name == package]
    builds.sort(key=lambda item: ([int(part) for part in re.findall(r"\d+", item[1].version)], item[1].build_number))
    for file, build in reversed(builds):
        if build.version == version and build.sha256:
            return f"{subdir()}/{file}", build.sha256
    offered = list(dict.fromkeys(build.version for _, build in builds))
    newest = f" (the newest are {', '.join(offered[-8:])})" if offered else ""
    raise RunError(f"the channel has no such version for {subdir()}{newest}")


def _get(http: Http, path: str) -> bytes | None:
    """None if the channel has no such file."""
    address = f"{channel()}/{path}"
    if address.startswith("file://"):
        file = Path(unquote(urlsplit(address).path))
        return file.read_bytes() if file.exists() else None
    url = parse_url(address)
    if url is None:
        raise RunError("ARGOPLAN_CONDA_CHANNEL is not an http, https or file URL")
    try:
        response = http.get(url, authorization=basic(url.login), is_text=path.endswith(".json"))
    except (Broken, NotEvaluated) as error:
        # A mirror's path may hold a token.
        raise RunError(f"{error.message.replace(str(url), path)}, so the download failed") from None
    if response.status not in (200, 403, 404):  # A bucket that may not be listed answers 403 for a missing file.
        raise RunError(f"{url.host} answers with status {response.status}, so the download failed")
    return response.body if response.status == 200 else None


def _unpack(archive: bytes, path: str, program: Path) -> Path:
    """Only the one file is taken, so no name in the archive chooses where anything is written."""
    stream: io.BufferedIOBase = io.BytesIO(archive)
    if path.endswith(".conda"):  # A zip of two tars. The older format is one .tar.bz2.
        package = zipfile.ZipFile(io.BytesIO(archive))
        packed = b"".join(package.read(part) for part in package.namelist() if part.startswith("pkg-"))
        stream = zstd.ZstdFile(io.BytesIO(packed))
    with tarfile.open(fileobj=stream, mode="r|*") as tar:
        for member in tar:
            if member.name == f"bin/{program.name}" and member.isreg() and (content := tar.extractfile(member)):
                with program.open("wb") as file:
                    shutil.copyfileobj(content, file)
                program.chmod(0o755)
                return program
    raise RunError(f"{path} holds no bin/{program.name}")
