"""Argo CD's substitution of build variables, which is Go's `os.Expand` with `$$` for a dollar sign."""

import re
from collections.abc import Mapping

_REFERENCE = re.compile(r"\$(?:\{([^}]*)\}|([*#$@!?\-0-9]|[A-Za-z0-9_]+)|\{)")


def expand(text: str, variables: Mapping[str, str]) -> str:
    def value(reference: re.Match[str]) -> str:
        name = reference[1] or reference[2] or ""
        return "$" if name == "$" else variables.get(name, "")

    return _REFERENCE.sub(value, text)
