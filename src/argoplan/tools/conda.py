"""Downloads one program from conda-forge, or from the mirror that ARGOPLAN_CONDA_CHANNEL names."""

import asyncio
import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from rattler import Channel, Client, Gateway, Subdir
from rattler.networking.middleware import RetryMiddleware
from rattler.package_streaming import download_to_path, extract

from argoplan import limits
from argoplan.errors import RunError
from argoplan.tools.pins import PINS


class _Build(NamedTuple):
    url: str
    sha256: str


def channel() -> Channel:
    return Channel(os.environ.get("ARGOPLAN_CONDA_CHANNEL") or "conda-forge")


def download(name: str, version: str, scratch: Path) -> Path:
    """The program, unpacked somewhere under `scratch`. Raises RunError."""
    advice = f"Install {name} and pass its path as --{name}, or set ARGOPLAN_CONDA_CHANNEL to a mirror of conda-forge"
    try:
        return asyncio.run(asyncio.wait_for(_download(name, version, scratch), limits.TOOL_SECONDS))
    except RunError as error:
        raise RunError(f"cannot install {name} {version}: {error.message}. {advice}") from error
    except Exception as error:  # rattler's errors share no base class, and their text may hold a mirror's password.
        raise RunError(f"cannot install {name} {version}: the download failed. {advice}") from error


async def _download(name: str, version: str, scratch: Path) -> Path:
    client = Client([RetryMiddleware(max_retries=1)])
    build = await _find(name, version, client, scratch)
    archive = scratch / build.url.rpartition("/")[2]
    await download_to_path(client, build.url, archive)
    if hashlib.sha256(archive.read_bytes()).hexdigest() != build.sha256:
        raise RunError(f"{archive.name} does not have the SHA-256 checksum {build.sha256}")
    extract(archive, scratch / "package")
    program = scratch / "package" / "bin" / name
    if not program.is_file():
        raise RunError(f"{archive.name} holds no bin/{name}")
    return program


async def _find(name: str, version: str, client: Client, scratch: Path) -> _Build:
    pin, platform = PINS[name], Subdir.current()
    if (version, str(platform)) == (pin.version, "linux-64"):
        file = f"{pin.package}-{version}-{pin.linux_64_build}.conda"
        return _Build(f"{channel().base_url}linux-64/{file}", pin.linux_64_sha256)
    gateway = Gateway(cache_dir=scratch / "index", client=client)
    found = await gateway.query([channel()], [platform], [pin.package], recursive=False)
    records = sorted((record for part in found for record in part), key=lambda r: (r.version, r.build_number))
    for record in reversed(records):
        if str(record.version) == version and record.sha256:
            return _Build(record.url, record.sha256.hex())
    offered = list(dict.fromkeys(str(record.version) for record in records))
    newest = f" (the newest are {', '.join(offered[-8:])})" if offered else ""
    raise RunError(f"the channel has no such version for {platform}{newest}")
