"""Which helm, kustomize and helmfile a run uses. Nothing is looked for until it is needed."""

import atexit
import hashlib
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from argoplan import limits
from argoplan.errors import Broken, RunError
from argoplan.tools import process
from argoplan.tools.cache import Cache
from argoplan.tools.once import Once
from argoplan.tools.pins import PINS

_VERSION = re.compile(r"v?(\d+\.\d+\.\d+(?:-[0-9A-Za-z.]+)?)")


class _Tool(NamedTuple):
    path: Path
    version: str


class Toolbox:
    """`choices` maps a tool's name to "" (PATH, else pinned), "pinned", a version or a path. Raises RunError."""

    def __init__(self, choices: Mapping[str, str], cache_dir: Path) -> None:
        self._choices = choices
        self._folder = cache_dir.absolute() / "tools"
        self._notes = Cache(self._folder, limits.MIB)
        self._tools: Once[_Tool] = Once()
        self._used: dict[str, str] = {}
        self._pins: dict[str, str] = {}

    def pin_near(self, wanted: Mapping[str, str]) -> None:
        """From now on, `pinned` means our nearest builds to these versions."""
        self._pins = {name: PINS[name].nearest(version) for name, version in wanted.items()}
        self._tools = Once()

    def path(self, name: str) -> Path:
        return self._tool(name).path

    def version(self, name: str) -> str:
        """As in 3.19.0. A build that states none is named by its content."""
        return self._tool(name).version

    def on_path_or(self, name: str, version: str) -> _Tool:
        """For a program that no setting chooses: the one on PATH, else this version."""

        def choose() -> _Tool:
            path = _which(name)
            return _Tool(path, self._version_of(name, path)) if path else self._of_version(name, version)

        tool = self._tools.get(f"{name} or {version}", choose)
        self._used[name] = tool.version
        return tool

    def used(self) -> dict[str, str]:
        """The version of each tool that was asked for so far."""
        return dict(sorted(self._used.copy().items()))

    def _tool(self, name: str) -> _Tool:
        tool = self._tools.get(name, lambda: self._choose(name))
        self._used[name] = tool.version
        return tool

    def _choose(self, name: str) -> _Tool:
        choice = self._choices.get(name, "")
        if version := _VERSION.fullmatch(choice):
            return self._of_version(name, version[1])
        if choice == "pinned":
            return self._pinned(name)
        if path := _which(os.path.expanduser(choice) or name):
            return _Tool(path, self._version_of(name, path))
        if choice:
            raise RunError(
                f"--{name} {choice}: that is not a program, a version such as {PINS[name].version}, or 'pinned'"
            )
        return self._pinned(name)

    def _pinned(self, name: str) -> _Tool:
        """A bundle is for a machine that can download nothing, and holds the default build alone."""
        try:
            return self._of_version(name, self._pins.get(name, PINS[name].version))
        except RunError:
            if bundled := self._bundled(name, PINS[name].version):
                return bundled
            raise

    def _bundled(self, name: str, version: str) -> _Tool | None:
        bundle = os.environ.get("ARGOPLAN_TOOLS_DIR")
        path = _which(os.path.join(bundle, name)) if bundle else None
        return _Tool(path, version) if path and self._has_version(name, path, version) else None

    def _of_version(self, name: str, version: str) -> _Tool:
        system = os.uname()
        installed = self._folder / f"{name}-{version}-{system.sysname}-{system.machine}".lower() / name
        if bundled := self._bundled(name, version):
            return bundled
        if self._is_intact(installed):
            return _Tool(installed, version)
        if (path := _which(name)) and self._has_version(name, path, version):
            return _Tool(path, version)
        return _Tool(self._install(name, version, installed), version)

    def _has_version(self, name: str, path: Path, version: str) -> bool:
        try:
            return self._version_of(name, path) == version
        except RunError:
            return False

    def _version_of(self, name: str, path: Path) -> str:
        if _is_shim(name, path):
            return _ask_version(name, path)
        key = f"version of {_identity(path)}"
        if known := self._notes.get(key):
            return known.decode()
        version = _ask_version(name, path)
        self._notes.put(key, version.encode())
        return version

    def _is_intact(self, installed: Path) -> bool:
        """Whether it is still what we installed. It is hashed again only after its size or time has changed."""
        if not _which(str(installed)):
            return False
        key = f"intact {_identity(installed)}"
        if self._notes.get(key):
            return True
        if self._notes.get(f"sha256 of {installed.parent.name}") != _sha256(installed).encode():
            return False
        self._notes.put(key, b"yes")
        return True

    def _install(self, name: str, version: str, installed: Path) -> Path:
        import tempfile

        from argoplan.tools import conda

        scratch = tempfile.mkdtemp(prefix="argoplan-")
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
        program = conda.download(name, version, Path(scratch))
        try:
            installed.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".draft-", dir=installed.parent) as draft:
                os.replace(shutil.copy(program, draft), installed)
        except OSError:
            return program  # A cache that is read-only or full costs a download on each run, and no more.
        self._notes.put(f"sha256 of {installed.parent.name}", _sha256(program).encode())
        shutil.rmtree(scratch, ignore_errors=True)
        return installed


def _which(program: str) -> Path | None:
    """Links stay as they are: a version manager's shim goes by the name that it is called by."""
    found = shutil.which(program, path=process.clean_environment(Path())["PATH"])
    return Path(found).absolute() if found else None


def _is_shim(name: str, path: Path) -> bool:
    """Whether it may start another version tomorrow, without changing itself."""
    if not path.resolve().name.startswith(name):
        return True
    try:
        with path.open("rb") as file:
            return file.read(2) == b"#!"
    except OSError:
        return True


def _identity(path: Path) -> str:
    # Whole seconds and no inode, which is what survives when a CI cache is restored.
    status = path.stat()
    return f"{path.resolve()} {status.st_size} {int(status.st_mtime)}"


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _ask_version(name: str, path: Path) -> str:
    import tempfile

    advice = f"Pass --{name} pinned, or the path of another {name}"
    with tempfile.TemporaryDirectory(prefix="argoplan-") as folder:
        home = Path(folder)
        try:
            done = process.run(
                [str(path), *PINS[name].version_arguments], cwd=home, env=process.clean_environment(home)
            )
        except (Broken, RunError) as error:
            raise RunError(f"{error.message}. {advice}") from error
    if done.code != 0:
        cause = done.stderr.strip().partition("\n")[0] or f"exit code {done.code}"
        raise RunError(f"{path} does not run: {cause}. {advice}")
    stated = _VERSION.search(done.stdout.decode(errors="replace"))
    return stated[1] if stated else f"sha256:{_sha256(path)[:12]}"
