"""Bytes kept on disk between runs. Whatever is wrong with the folder, the worst that follows is a miss."""

import hashlib
import os
import threading
from contextlib import suppress
from pathlib import Path

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def default_cache_dir() -> Path:
    base = os.environ.get("XDG_CACHE_HOME", "")
    return Path(base if os.path.isabs(base) else os.path.expanduser("~/.cache"), "argoplan")


class Cache:
    """One file for each entry and no index, so runs may share a folder, and copying one over another joins them."""

    def __init__(self, folder: Path | None, max_bytes: int) -> None:
        self._entries = None if folder is None else os.path.join(os.path.abspath(folder), "entries")
        self._max_bytes = max_bytes
        self._has_grown = False
        self._is_sealed = False

    def seal(self) -> None:
        """Keep nothing more in this run: a private source has defined apps, so any render may hold its values."""
        self._is_sealed = True

    def get(self, key: str) -> bytes | None:
        if self._entries is None:
            return None
        name = _name(key)
        path = f"{self._entries}/{name}"
        try:
            with open(path, "rb", buffering=0) as file:
                content = file.read()
        except OSError:
            return None
        checksum, data = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != _checksum(name, data):
            return None
        with suppress(OSError):
            os.utime(path)  # What `trim` takes for the last use: access times are often not kept.
        return data

    def put(self, key: str, data: bytes) -> None:
        if self._entries is None or self._is_sealed or len(data) > self._max_bytes:
            return
        self._has_grown = True
        name = _name(key)
        draft = f"{self._entries}/{name}.{os.getpid()}.{threading.get_ident()}"
        try:
            os.makedirs(self._entries, exist_ok=True)
            # Renders hold Secrets in clear, so other users of the machine may not read them.
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.writelines((_checksum(name, data), data))
            os.replace(draft, f"{self._entries}/{name}")
        except OSError:
            with suppress(OSError):
                os.unlink(draft)

    def trim(self) -> None:
        """Remove the least recently used entries until the rest fit. Does nothing unless this run wrote one."""
        if self._entries is None or not self._has_grown:
            return
        self._has_grown = False
        files: list[tuple[int, int, str]] = []
        with suppress(OSError), os.scandir(self._entries) as listing:
            for entry in listing:
                with suppress(OSError):  # Another run may be trimming too.
                    status = entry.stat(follow_symlinks=False)
                    files.append((status.st_mtime_ns, status.st_size, entry.path))
        room = self._max_bytes
        for _, size, path in sorted(files, reverse=True):
            room -= size
            if room < 0:
                with suppress(OSError):
                    os.unlink(path)


def _name(key: str) -> str:
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()


def _checksum(name: str, data: bytes) -> bytes:
    """It covers the name, so that one entry's file cannot pass for another's."""
    hashed = hashlib.sha256(name.encode())
    hashed.update(data)
    return hashed.digest()
