"""From a template's text to the closure that renders it."""

from collections.abc import Callable, Mapping
from functools import lru_cache, wraps
from typing import Any

from argoplan import limits
from argoplan.gotemplate import sprig
from argoplan.gotemplate.budget import meter, spend_on_tree
from argoplan.gotemplate.builtins import FUNCTIONS as BUILTINS
from argoplan.gotemplate.errors import Source, TemplateError
from argoplan.gotemplate.expressions import ExpressionCompiler
from argoplan.gotemplate.parser import parse_templates
from argoplan.gotemplate.run import Output, Scope
from argoplan.gotemplate.statements import StatementCompiler
from argoplan.gotemplate.text import from_bytes, to_bytes, valid
from argoplan.gotemplate.values import MissingKey


def compile_template(
    source: Source, extra: Mapping[str, Callable[..., Any]], missing_key: MissingKey
) -> tuple[Callable[[Any], str], set[str]]:
    """The renderer, and the names of the built-in and Sprig functions that it calls."""
    functions: dict[str, Callable[..., Any]] = {}

    def is_function(name: str) -> bool:
        found = _metered(extra[name]) if name in extra else BUILTINS.get(name) or sprig.find(name)
        if found:
            functions[name] = found
        return found is not None

    trees = _within_limits(parse_templates, source, is_function)
    expressions = ExpressionCompiler(source, functions, missing_key)
    body = _within_limits(StatementCompiler, trees, expressions).templates[source.name]

    def render(data: Any) -> str:
        output = Output()
        _within_limits(body, data, Scope(data), output)
        text = "".join(output.parts)
        # Go's JSON encoder replaces stray bytes in the same way, wherever the text goes next.
        return text if text.isascii() else valid(from_bytes(to_bytes(text)))

    return render, functions.keys() - extra.keys()


def _within_limits(work: Callable[..., Any], *arguments: Any) -> Any:
    outer = meter.steps_left
    meter.steps_left = limits.TEMPLATE_STEPS
    try:
        return work(*arguments)
    except RecursionError:
        raise TemplateError("the template nests too deep: its actions, its calls of templates or a value") from None
    finally:
        meter.shared_steps_left -= limits.TEMPLATE_STEPS - meter.steps_left
        meter.steps_left = outer


@lru_cache(maxsize=256)
def _metered(function: Callable[..., Any]) -> Callable[..., Any]:
    """A caller's function does not count its steps, so it is only given values of a size that the budget covers."""

    @wraps(function)
    def call(*arguments: Any) -> Any:
        for argument in arguments:
            spend_on_tree(argument)
        return function(*arguments)

    return call
