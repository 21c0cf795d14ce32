"""A shortcut for the commonest templates, which only put `{{.a.b}}` strings between texts."""

import re
from collections.abc import Callable
from typing import Any

from argoplan import limits

_PATH = r"\{\{ *\.((?:[A-Za-z_][A-Za-z0-9_]*\.)*[A-Za-z_][A-Za-z0-9_]*) *\}\}"
_LONGEST = 10_000  # Far too short to be past a limit when the engine parses it.


def substitution(text: str, engine: Callable[[Any], str]) -> Callable[[Any], str] | None:
    """A renderer, if `text` is that plain. It leaves a missing key, or a value that is not ASCII text, to `engine`."""
    if len(text) > _LONGEST:
        return None
    *pieces, last = re.split(_PATH, text)
    if "{{" in last or any("{{" in before + "{" for before in pieces[::2]):
        return None
    steps = [(before, path.split(".")) for before, path in zip(pieces[::2], pieces[1::2], strict=True)]

    def substitute(data: Any) -> str:
        result = ""
        for before, names in steps:
            value = data
            for name in names:
                value = value.get(name) if isinstance(value, dict) else None
            if type(value) is not str or len(result) + len(value) > limits.TEMPLATE_OUTPUT_BYTES - _LONGEST:
                return engine(data)
            result += before + value
        result += last
        return result if result.isascii() else engine(data)

    return substitute
