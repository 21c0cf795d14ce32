"""A structure with templates in its strings, compiled so that rendering touches nothing else."""

from collections.abc import Callable
from copy import deepcopy
from functools import lru_cache
from typing import Any, NamedTuple

from argoplan.appset.functions import FUNCTIONS
from argoplan.appset.parameters import Parameters, describe
from argoplan.argocd.versions import DEFAULT, Feature, Version
from argoplan.errors import Broken
from argoplan.gotemplate import TemplateError, charged, parse
from argoplan.gotemplate.budget import check_size
from argoplan.gotemplate.values import MissingKey
from argoplan.manifests.scalars import json_number
from argoplan.manifests.structs import Leaf, ListOf, MapOf, Struct, Type
from argoplan.manifests.values import Manifest

_MISSING_KEY: dict[str, MissingKey] = {
    "missingkey=default": "default",
    "missingkey=invalid": "default",
    "missingkey=zero": "zero",
    "missingkey=error": "error",
}

Render = Callable[[Parameters], Any]


class Syntax(NamedTuple):
    """Go's text/template, or the legacy syntax that only substitutes."""

    go: bool
    missing_key: MissingKey = "default"


def syntax_of(spec: Manifest) -> Syntax:
    if not spec.get("goTemplate"):
        return Syntax(go=False)
    options = spec.get("goTemplateOptions") or ["missingkey=default"]
    for option in options:
        if option not in _MISSING_KEY:
            raise Broken(f"spec.goTemplateOptions: {option!r} is not one of {', '.join(_MISSING_KEY)}")
    return Syntax(go=True, missing_key=_MISSING_KEY[options[-1]])


@lru_cache(maxsize=4096)
def _compile_text(text: str, syntax: Syntax) -> tuple[Render, bool]:
    """Also whether it changes its parameters. Raises TemplateError, as rendering may."""
    if not syntax.go:
        return _compile_legacy(text), False
    template = parse(text, functions=FUNCTIONS, missing_key=syntax.missing_key)
    return template.render, template.mutates


def _compile_legacy(text: str) -> Render:
    """A tag that names no string stays as it is written. A text with no whole tag on one line is no template."""
    if not any("}}" in line.partition("{{")[2] for line in text.split("\n")):
        return lambda _: text
    tags = []
    end = 0
    while (start := text.find("{{", end)) >= 0:
        close = text.find("}}", start + 2)
        if close < 0:
            line, column = text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start) - 1
            raise TemplateError(f"template: {line}:{column}: unclosed tag")
        tags.append((text[end:start], text[start + 2 : close].strip(), text[start : close + 2]))
        end = close + 2
    tail = text[end:]

    def render(parameters: Parameters) -> str:
        result = ""
        for before, name, written in tags:
            value = parameters.get(name)
            result += before + (value if name and isinstance(value, str) else written)
            check_size(len(result))
        return result + tail

    return render


class FieldError(Broken):
    """A template failed. The message starts with its field."""


class _Node(NamedTuple):
    value: Any
    render: Render | None = None  # None for a constant.


class Renderer:
    """What it returns shares its constant parts with all else that it returns. Both methods raise FieldError.

    `version` decides what becomes of a generator's `values`.
    """

    def __init__(self, value: Any, kind: Type, where: str, syntax: Syntax, version: Version = DEFAULT) -> None:
        self._syntax = syntax
        self._version = version
        self.mutates = False
        self._root = self._compile(value, kind, where)
        self.is_constant = self._root.render is None

    def render(self, parameters: Parameters) -> Any:
        return self.render_in_place(deepcopy(parameters) if self.mutates else parameters)

    def render_in_place(self, parameters: Parameters) -> Any:
        """For a caller that has copied `parameters`, if `mutates` says so."""
        return self._root.render(parameters) if self._root.render else self._root.value

    def _compile(self, value: Any, kind: Type, where: str) -> _Node:
        if isinstance(value, str):
            return self._text(value, where)
        if isinstance(kind, Struct):
            return self._struct(value, kind, where)
        item_kind = kind.item if isinstance(kind, ListOf | MapOf) else Leaf.ANY
        if isinstance(value, list):
            return _list([self._compile(item, item_kind, f"{where}[{at}]") for at, item in enumerate(value)])
        if isinstance(value, dict):
            return self._map(value, item_kind, where)
        # Argo CD decodes free-form JSON to render it, so its numbers pass through float64.
        return _Node(json_number(float(value)) if kind is Leaf.ANY and type(value) is int else value)

    def _text(self, text: str, where: str) -> _Node:
        if "{{" not in text:
            return _Node(text)
        try:
            render_text, mutates = _compile_text(text, self._syntax)
        except TemplateError as error:
            raise FieldError(f"{where}: {error.message}") from None
        self.mutates |= mutates

        def render(parameters: Parameters) -> str:
            try:
                return charged(render_text(parameters))
            except TemplateError as error:
                raise FieldError(f"{where}: {error.message}; parameters: {describe(parameters)}") from None

        return _Node(text, render)

    def _struct(self, value: dict[str, Any], struct: Struct, where: str) -> _Node:
        fixed = dict(value)
        templated = []
        for name, field in struct.fields.items():
            if name in value:
                compile_field = self._values if name == "values" and isinstance(field.type, MapOf) else self._compile
                fixed[name], render_field = compile_field(value[name], field.type, f"{where}.{name}")
                if render_field:
                    templated.append((name, render_field, field.omit_empty))

        def render(parameters: Parameters) -> dict[str, Any]:
            result = fixed.copy()
            for name, render_field, omit_empty in templated:
                result[name] = item = render_field(parameters)
                if omit_empty and not item:
                    del result[name]
            return result

        return _Node(fixed, render if templated else None)

    def _values(self, values: dict[str, str], kind: Type, where: str) -> _Node:
        """Those of a matrix's second child, given the row of the first. The child then renders what is left of them."""
        if not self._version.has(Feature.VALUES_SEE_OWN_GENERATOR):
            return self._compile(values, kind, where)
        if not self._version.has(Feature.VALUES_SEE_BOTH_GENERATORS):
            return _Node(values)
        strict = self._syntax._replace(missing_key="error")

        def resolved(key: str, parameters: Parameters) -> str:
            try:
                return charged(_compile_text(values[key], strict)[0](deepcopy(parameters)))
            except TemplateError:
                return values[key]  # It needs the child's own row. If it is at fault, it fails there.

        return _Node(values, lambda parameters: {key: resolved(key, parameters) for key in values})

    def _map(self, value: dict[str, Any], item_kind: Type, where: str) -> _Node:
        """Keys are templates too, and entries that are null get lost."""
        entries = [
            (*self._text(key, f"{where}.{key}"), *self._compile(item, item_kind, f"{where}.{key}"))
            for key, item in value.items()
            if item is not None
        ]
        fixed = {key: item for key, render_key, item, _ in entries if not render_key}
        templated = [entry for entry in entries if entry[1] or entry[3]]

        def render(parameters: Parameters) -> dict[str, Any]:
            result = fixed.copy()
            for key, render_key, item, render_item in templated:
                result[render_key(parameters) if render_key else key] = render_item(parameters) if render_item else item
            return result

        return _Node(fixed, render if templated else None)


def _list(items: list[_Node]) -> _Node:
    def render(parameters: Parameters) -> list[Any]:
        return [render_item(parameters) if render_item else item for item, render_item in items]

    return _Node([item.value for item in items], render if any(item.render for item in items) else None)
