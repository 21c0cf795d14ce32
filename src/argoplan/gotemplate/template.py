"""A parsed template."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from argoplan.gotemplate import sprig
from argoplan.gotemplate.errors import Source


class Template:
    """Safe to share between threads.

    `mutates` says that rendering may change the data, which the caller must copy if it is shared. `volatile` says that
    the result may depend on the clock or on chance.
    """

    __slots__ = ("_render", "mutates", "volatile")

    def __init__(self, render: Callable[[Any], str], *, mutates: bool, volatile: bool) -> None:
        self._render = render
        self.mutates = mutates
        self.volatile = volatile

    def render(self, data: Any) -> str:
        return self._render(data)


def parse(
    text: str,
    *,
    name: str = "",
    functions: Mapping[str, Callable[..., Any]] | None = None,
    missing_key: Literal["default", "zero", "error"] = "default",
) -> Template:
    """Compile `text`, or raise TemplateError.

    `functions` adds to Sprig's or replaces them. Their annotations (str, int, float, bool, Any, also on *args) are the
    Go parameter types, and they fail by raising TemplateError.
    """
    # Imported here, so that a user of `semver` or `format_value` alone does not load the engine.
    from argoplan.gotemplate.compiler import compile_template

    render, called = compile_template(Source(name, text), functions or {}, missing_key)
    return Template(render, mutates=bool(called & sprig.MUTATING), volatile=bool(called & sprig.VOLATILE))
