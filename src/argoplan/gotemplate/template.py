"""A parsed template."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from msgspec import Struct

from argoplan import limits
from argoplan.gotemplate import sprig
from argoplan.gotemplate.errors import Source
from argoplan.gotemplate.values import MissingKey

_PATH = r"\{\{ *\.((?:[A-Za-z_][A-Za-z0-9_]*\.)*[A-Za-z_][A-Za-z0-9_]*) *\}\}"
_LONGEST = 10_000  # Far too short to be past a limit when the compiler parses it.


class Template(Struct, frozen=True):
    """Safe to share between threads.

    `mutates` says that rendering may change the data, which the caller must copy if it is shared.
    """

    render: Callable[[Any], str]
    mutates: bool


def parse(
    text: str,
    *,
    name: str = "",
    functions: Mapping[str, Callable[..., Any]] | None = None,
    missing_key: MissingKey = "default",
) -> Template:
    """Compile `text`, or raise TemplateError.

    `functions` adds to Sprig's or replaces them. Their annotations (str, int, float, bool, Any, also on *args) are the
    Go parameter types, and they fail by raising TemplateError.
    """

    @cache
    def compiled() -> tuple[Callable[[Any], str], set[str]]:
        # Imported here, since plain substitution, `semver` and `format_value` all do without the compiler.
        from argoplan.gotemplate.compiler import compile_template

        return compile_template(Source(name, text), functions or {}, missing_key)

    if substitute := _substitution(text, lambda data: compiled()[0](data)):
        return Template(substitute, mutates=False)
    render, called = compiled()
    return Template(render, mutates=bool(called & sprig.MUTATING))


def _substitution(text: str, compiled: Callable[[Any], str]) -> Callable[[Any], str] | None:
    """A shortcut for the commonest templates, which only put `{{.a.b}}` strings between texts; None for any other.

    It leaves a missing key, or a value that is not ASCII text, to `compiled`.
    """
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
                return compiled(data)
            result += before + value
        result += last
        return result if result.isascii() else compiled(data)

    return substitute
