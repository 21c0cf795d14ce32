"""From a template's text, through its parse tree, to closures that write its output."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, wraps
from typing import Any

from argoplan import limits
from argoplan.gotemplate import nodes, sprig
from argoplan.gotemplate.budget import check_size, meter, sorted_keys, spend, spend_on_tree
from argoplan.gotemplate.builtins import FUNCTIONS as BUILTINS
from argoplan.gotemplate.errors import Source, TemplateError, excerpt
from argoplan.gotemplate.expressions import HELD_NIL, ExpressionCompiler, Located, Scope
from argoplan.gotemplate.parser import parse_templates
from argoplan.gotemplate.printing import format_value
from argoplan.gotemplate.text import byte_length, from_bytes, to_bytes, valid
from argoplan.gotemplate.values import MissingKey, is_integer


class Output:
    __slots__ = ("parts", "size")

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.size = 0

    def write(self, text: str) -> None:
        self.size += byte_length(text)
        check_size(self.size)
        self.parts.append(text)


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


# Gives "break" or "continue" to the loop around it, and None otherwise.
Step = Callable[[Any, Scope, Output], str | None]

_SOURCE_CHARS_PER_STEP = 16
_START = nodes.Text(0, 0, "")


class StatementCompiler:
    def __init__(self, trees: Mapping[str, nodes.Body], expressions: ExpressionCompiler) -> None:
        self._expressions = expressions
        self.templates = {name: self._body(tree, _START) for name, tree in trees.items()}

    def _body(self, body: nodes.Body, owner: Located) -> Step:
        steps = [self._statement(node) for node in body]
        cost = 1 + sum(map(_cost, body))

        def run(dot: Any, scope: Scope, output: Output) -> str | None:
            try:
                spend(cost)
            except TemplateError as error:
                raise self._expressions.error(owner, error.message) from None
            for step in steps:
                if jump := step(dot, scope, output):
                    return jump
            return None

        return run

    def _statement(self, node: nodes.Statement) -> Step:
        if isinstance(node, nodes.Text):
            return lambda dot, scope, output: output.write(node.text)
        if isinstance(node, nodes.Jump):
            return lambda dot, scope, output: node.keyword
        if isinstance(node, nodes.Pipeline):
            return self._action(node)
        if isinstance(node, nodes.Choice):
            return self._choice(node)
        if isinstance(node, nodes.Range):
            return self._range(node)
        return self._include(node)

    def _action(self, node: nodes.Pipeline) -> Step:
        pipeline = self._expressions.pipeline(node)

        def run(dot: Any, scope: Scope, output: Output) -> None:
            value = pipeline(dot, scope)
            if node.variables:
                return
            try:
                output.write("<no value>" if value is None else format_value(value))
            except TemplateError as error:
                raise self._expressions.error(node, error.message) from None

        return run

    def _choice(self, node: nodes.Choice) -> Step:
        branches = [
            (self._expressions.pipeline(condition), self._body(body, condition)) for condition, body in node.branches
        ]
        otherwise = self._body(node.otherwise, node.branches[0].condition)

        def run(dot: Any, scope: Scope, output: Output) -> str | None:
            outer = len(scope.declared)
            for condition, body in branches:
                if value := condition(dot, scope):
                    jump = body(value if node.sets_dot else dot, scope, output)
                    break
            else:
                jump = otherwise(dot, scope, output)
            scope.forget_after(outer)
            return jump

        return run

    def _range(self, node: nodes.Range) -> Step:
        pipeline = self._expressions.pipeline(node.pipeline)
        body, otherwise = self._body(node.body, node.pipeline), self._body(node.otherwise, node.pipeline)
        names = node.pipeline.variables

        def run(dot: Any, scope: Scope, output: Output) -> str | None:
            outer = len(scope.declared)
            entries = self._entries(node.pipeline, pipeline(dot, scope))
            inner = len(scope.declared)
            variables = [scope.values[name] for name in names]
            is_empty = True
            for key, item in entries:
                is_empty = False
                element = HELD_NIL if item is None else item
                if variables:
                    variables[0][-1] = key
                    variables[-1][-1] = element
                jump = body(element, scope, output)
                scope.forget_after(inner)
                if jump == "break":
                    break
            jump = otherwise(dot, scope, output) if is_empty else None
            scope.forget_after(outer)
            # In Go a `break` in the `else` ends this loop, while a `continue` there goes to the loop around it.
            return None if jump == "break" else jump

        return run

    def _entries(self, node: nodes.Pipeline, value: Any) -> Iterable[tuple[Any, Any]]:
        if isinstance(value, list):
            return enumerate(value)
        if isinstance(value, dict):
            return [(key, value[key]) for key in sorted_keys(value)]
        if value is None:
            return ()
        if not is_integer(value):
            raise self._expressions.error(node, f"range can't iterate over {excerpt(format_value(value))}")
        if len(node.variables) > 1:
            raise self._expressions.error(node, f"can't use {value} to iterate over more than one variable")
        return enumerate(map(type(value), range(value)))

    def _include(self, node: nodes.Include) -> Step:
        pipeline = self._expressions.pipeline(node.pipeline) if node.pipeline else None

        def run(dot: Any, scope: Scope, output: Output) -> None:
            if node.name not in self.templates:
                raise self._expressions.error(node, f'template "{excerpt(node.name)}" not defined')
            data = pipeline(dot, scope) if pipeline else None
            self.templates[node.name](data, Scope(data), output)

        return run


def _cost(node: nodes.Statement | None) -> int:
    """The steps of a statement without its bodies. A pipeline's length stands for the calls in it."""
    if isinstance(node, nodes.Pipeline):
        return 1 + (node.end - node.start) // _SOURCE_CHARS_PER_STEP
    if isinstance(node, nodes.Choice):
        return sum(_cost(branch.condition) for branch in node.branches)
    if isinstance(node, nodes.Range | nodes.Include):
        return _cost(node.pipeline)
    return 1
