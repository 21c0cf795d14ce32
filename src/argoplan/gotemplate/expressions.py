"""Compiles pipelines to closures that take the dot and the variables, and give a value.

A Python function's annotations are read as Go parameter types, and its arguments are held to them.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from inspect import Parameter, signature
from typing import Any, NamedTuple, get_origin

from argoplan.gotemplate import nodes
from argoplan.gotemplate.budget import BYTES_PER_STEP, spend, spend_on_text
from argoplan.gotemplate.errors import Source, TemplateError
from argoplan.gotemplate.values import (
    MAX_INT,
    MIN_INT,
    MissingKey,
    NilList,
    NilMap,
    StringMap,
    Typed,
    describe,
    is_integer,
    type_of,
)

# A nil that a map or a list holds, where None is no value at all. Go lets a missing value through in places where it
# refuses this one. It lasts until the end of its command, and no function sees it.
HELD_NIL: Any = type("HeldNil", (), {"__bool__": lambda _: False})()


class Scope:
    """The variables of one template call. Each name has a stack of values, innermost last."""

    __slots__ = ("declared", "values")

    def __init__(self, data: Any) -> None:
        self.values = {"$": [data]}
        self.declared: list[str] = []

    def declare(self, name: str, value: Any) -> None:
        self.values.setdefault(name, []).append(value)
        self.declared.append(name)

    def forget_after(self, count: int) -> None:
        while len(self.declared) > count:
            self.values[self.declared.pop()].pop()


class Signature(NamedTuple):
    """`object` stands for `interface{}`."""

    fixed: tuple[type, ...]
    rest: type | None

    def types_for(self, name: str, count: int) -> tuple[type, ...]:
        extra = count - len(self.fixed)
        if extra < 0 or (extra and not self.rest):
            least = "at least " if self.rest else ""
            raise TemplateError(f"wrong number of args for {name}: want {least}{len(self.fixed)} got {count}")
        return self.fixed + (self.rest or object,) * extra


@lru_cache(maxsize=1024)
def signature_of(function: Callable[..., Any]) -> Signature:
    fixed, rest = [], None
    for parameter in signature(function, eval_str=True).parameters.values():
        annotation = parameter.annotation
        wanted = object if annotation in (Any, Parameter.empty) else get_origin(annotation) or annotation
        if parameter.kind is Parameter.VAR_POSITIONAL:
            rest = wanted
        elif parameter.kind is not Parameter.KEYWORD_ONLY:
            fixed.append(wanted)
    return Signature(tuple(fixed), rest)


def convert_value(value: Any, wanted: type) -> Any:
    """A computed argument, which Go never converts: an int64 is no int, and a float64 is neither."""
    if wanted is object:
        return None if value is HELD_NIL else value
    name = describe(wanted)[0]
    if value is None:
        if wanted not in (dict, list):
            raise TemplateError(f"invalid value; expected {name}")
        return NilMap() if wanted is dict else NilList()
    actual = "nil" if value is HELD_NIL else type_of(value)
    if actual != name:
        raise TemplateError(f"wrong type for value; expected {name}; got {actual}")
    return value


def convert_constant(value: Any, wanted: type) -> Any:
    """A literal argument. A number takes the parameter's type if nothing is lost."""
    if isinstance(value, complex) and not value.imag and wanted is not object:
        value = value.real
    if wanted is float and is_integer(value):
        return float(value)
    if is_integer(value) and value > MAX_INT:
        raise TemplateError(f"{value} overflows int")
    is_whole = is_integer(value) or (isinstance(value, float) and value.is_integer() and MIN_INT <= value <= MAX_INT)
    if is_whole and issubclass(wanted, int) and wanted is not bool:
        if value < 0 and describe(wanted)[1].startswith("uint"):
            raise TemplateError(f"expected unsigned integer; found {value}")
        return wanted(value)
    return convert_value(value, wanted)


Expression = Callable[[Any, Scope], Any]
# A command after a `|`. It is also given a list that holds the piped value.
Stage = Callable[[Any, Scope, list[Any]], Any]
Located = nodes.Operand | nodes.Command | nodes.Include | nodes.Text


class ExpressionCompiler:
    def __init__(self, source: Source, functions: Mapping[str, Callable[..., Any]], missing_key: MissingKey) -> None:
        self._source = source
        self._functions = functions
        self._missing_key = missing_key

    def error(self, node: Located, message: str) -> TemplateError:
        return self._source.run_error(node.start, node.end, message)

    def pipeline(self, node: nodes.Pipeline) -> Expression:
        first, *later = (self._command(command, piped=index > 0) for index, command in enumerate(node.commands))

        def evaluate(dot: Any, scope: Scope) -> Any:
            value = first(dot, scope, [])
            for stage in later:
                value = stage(dot, scope, [None if value is HELD_NIL else value])
            if value is HELD_NIL:
                value = None
            for name in node.variables:
                if node.assigns:
                    self.values_of(node, name, scope)[-1] = value
                else:
                    scope.declare(name, value)
            return value

        return evaluate

    def values_of(self, node: Located, name: str, scope: Scope) -> list[Any]:
        values = scope.values.get(name)
        if not values:
            raise self.error(node, f"undefined variable: {name}")
        return values

    def _failing(self, node: Located, message: str) -> Callable[..., Any]:
        """Go finds these faults only if it gets to them."""

        def fail(*_: Any) -> Any:
            raise self.error(node, message)

        return fail

    def _command(self, node: nodes.Command, *, piped: bool) -> Stage:
        head = node.head
        if isinstance(head, nodes.Function):
            if head.name in ("and", "or") and (node.arguments or piped):
                return self._short_circuit(node, stop_at=head.name == "or")
            return self._call(node, head.name, self._functions[head.name], piped=piped)
        if isinstance(head, nodes.Fields):
            return self._fields(node, head, piped=piped)
        if node.arguments or piped:
            return self._failing(node, "can't give argument to non-function")
        if isinstance(head, nodes.Constant) and head.value is None:
            return self._failing(node, "nil is not a command")
        operand = self._argument(head, object)
        return lambda dot, scope, _: operand(dot, scope)

    def _short_circuit(self, node: nodes.Command, *, stop_at: bool) -> Stage:
        arguments = [self._argument(argument, object) for argument in node.arguments]

        def evaluate(dot: Any, scope: Scope, piped: list[Any]) -> Any:
            for argument in arguments:
                value = argument(dot, scope)
                if bool(value) is stop_at:
                    return value
            return piped[0] if piped else value

        return evaluate

    def _call(self, node: nodes.Command, name: str, function: Callable[..., Any], *, piped: bool) -> Stage:
        return partial(self._caller(node, name, function, (), piped=piped), function)

    def _caller(
        self, node: nodes.Command, name: str, function: Callable[..., Any], receiver: Sequence[Any], *, piped: bool
    ) -> Callable[[Callable[..., Any], Any, Scope, list[Any]], Any]:
        try:
            types = signature_of(function).types_for(name, len(receiver) + len(node.arguments) + piped)
        except TemplateError as error:
            return self._failing(node, error.message)
        arguments = list(map(self._argument, node.arguments, types[len(receiver) :]))

        def evaluate(target: Callable[..., Any], dot: Any, scope: Scope, last: list[Any]) -> Any:
            values = [argument(dot, scope) for argument in arguments]
            if piped:
                values.append(self._convert(node, last[0], types[-1]))
            try:
                for value in values:
                    if type(value) is str and len(value) > BYTES_PER_STEP:
                        spend(len(value) // BYTES_PER_STEP)
                result = target(*values)
                return spend_on_text(result) if type(result) is str and len(result) > BYTES_PER_STEP else result
            except TemplateError as error:
                raise self.error(node, f"error calling {name}: {error.message}") from None

        return evaluate

    def _convert(self, node: Located, value: Any, wanted: type) -> Any:
        if type(value) is wanted:
            return value
        try:
            return convert_value(value, wanted)
        except TemplateError as error:
            raise self.error(node, error.message) from None

    def _argument(self, node: nodes.Operand, wanted: type) -> Expression:
        if not isinstance(node, nodes.Constant):
            operand = self._operand(node)
            return lambda dot, scope: self._convert(node, operand(dot, scope), wanted)
        try:
            value = convert_constant(node.value, wanted)
        except TemplateError as error:
            return self._failing(node, error.message)
        return lambda dot, scope: value

    def _operand(self, node: nodes.Operand) -> Expression:
        if isinstance(node, nodes.Pipeline):
            return self.pipeline(node)
        if isinstance(node, nodes.Variable):
            if node.name == ".":
                return lambda dot, scope: dot
            return lambda dot, scope: self.values_of(node, node.name, scope)[-1]
        command = self._command(nodes.Command(node.start, node.end, node, ()), piped=False)
        return lambda dot, scope: command(dot, scope, [])

    def _fields(self, command: nodes.Command, node: nodes.Fields, *, piped: bool) -> Stage:
        """Only the last name of a chain is given the arguments."""
        receiver = self._operand(node.receiver)
        bare = nodes.Command(node.start, node.end, node, ())
        steps = [self._member(bare, name, piped=False) for name in node.names[:-1]]
        steps.append(self._member(command, node.names[-1], piped=piped))

        def evaluate(dot: Any, scope: Scope, last: list[Any]) -> Any:
            value = receiver(dot, scope)
            for step in steps:
                value = step(value, dot, scope, last)
            return value

        return evaluate

    def _member(self, node: nodes.Command, name: str, *, piped: bool) -> Callable[[Any, Any, Scope, list[Any]], Any]:
        has_arguments = piped or bool(node.arguments)
        callers: dict[Callable[..., Any], Callable[..., Any]] = {}

        def evaluate(receiver: Any, dot: Any, scope: Scope, last: list[Any]) -> Any:
            if isinstance(receiver, dict) and not has_arguments:
                value = receiver.get(name)
                if value is not None:
                    return value
                return HELD_NIL if name in receiver else self._missing(node, receiver, name)
            if isinstance(receiver, Typed) and (method := receiver.methods.get(name)):
                if method not in callers:
                    callers[method] = self._caller(node, name, method, [receiver], piped=piped)
                return callers[method](partial(method, receiver), dot, scope, last)
            return self._other_member(node, receiver, name, has_arguments=has_arguments)

        return evaluate

    def _missing(self, node: Located, receiver: dict[str, Any], name: str) -> Any:
        if self._missing_key == "error":
            raise self.error(node, f'map has no entry for key "{name}"')
        if self._missing_key == "zero":
            return "" if isinstance(receiver, StringMap) else HELD_NIL
        return None

    def _other_member(self, node: Located, receiver: Any, name: str, *, has_arguments: bool) -> Any:
        if receiver is None:
            if self._missing_key == "error":
                raise self.error(node, f'nil data; no entry for key "{name}"')
            return None
        if receiver is HELD_NIL:
            raise self.error(node, f"nil pointer evaluating interface {{}}.{name}")
        fields = receiver.fields() if isinstance(receiver, Typed) else {}
        if name not in fields and not isinstance(receiver, dict):
            raise self.error(node, f"can't evaluate field {name} in type {type_of(receiver)}")
        if has_arguments:
            raise self.error(node, f"{name} is not a method but has arguments")
        return fields[name]
