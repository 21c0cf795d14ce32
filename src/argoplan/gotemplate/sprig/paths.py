"""Sprig's path functions. The `os` forms are as on Linux, where Argo CD runs."""

from collections.abc import Callable
from typing import Any

from argoplan.gotemplate.budget import spend


def _base(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2] or ("/" if path else ".")


def _clean(path: str) -> str:
    spend(path.count("/") // 4)
    parts: list[str] = []
    for part in path.split("/"):
        if part == ".." and parts and parts[-1] != "..":
            parts.pop()
        elif part not in ("", ".") and not (part == ".." and _is_abs(path)):
            parts.append(part)
    return "/" * _is_abs(path) + "/".join(parts) or "."


def _dir(path: str) -> str:
    return _clean(path[: path.rfind("/") + 1])


def _ext(path: str) -> str:
    _, dot, extension = path.rpartition("/")[2].rpartition(".")
    return dot and dot + extension


def _is_abs(path: str) -> bool:
    return path.startswith("/")


_PLAIN: dict[str, Callable[..., Any]] = {"base": _base, "clean": _clean, "dir": _dir, "ext": _ext, "isAbs": _is_abs}

FUNCTIONS = _PLAIN | {f"os{name[0].upper()}{name[1:]}": function for name, function in _PLAIN.items()}
