"""A parsed template."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from argoplan.gotemplate import sprig
from argoplan.gotemplate.errors import Source
from argoplan.gotemplate.substitution import substitution
from argoplan.gotemplate.values import MissingKey


class Template:
    """Safe to share between threads.

    `mutates` says that rendering may change the data, which the caller must copy if it is shared.
    """

    __slots__ = ("_render", "mutates")

    def __init__(self, render: Callable[[Any], str], *, mutates: bool) -> None:
        self._render = render
        self.mutates = mutates

    def render(self, data: Any) -> str:
        return self._render(data)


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
        # Imported here, since plain substitution, `semver` and `format_value` all do without the engine.
        from argoplan.gotemplate.compiler import compile_template

        return compile_template(Source(name, text), functions or {}, missing_key)

    if substitute := substitution(text, lambda data: compiled()[0](data)):
        return Template(substitute, mutates=False)
    render, called = compiled()
    return Template(render, mutates=bool(called & sprig.MUTATING))
