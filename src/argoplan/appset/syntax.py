"""The two syntaxes of a templated string: Go's text/template, and the legacy one that only substitutes."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from argoplan.appset.functions import FUNCTIONS
from argoplan.appset.parameters import Parameters
from argoplan.errors import Broken
from argoplan.gotemplate import TemplateError, parse
from argoplan.gotemplate.budget import check_size
from argoplan.gotemplate.values import MissingKey
from argoplan.manifests.values import Manifest

_MISSING_KEY: dict[str, MissingKey] = {
    "missingkey=default": "default",
    "missingkey=invalid": "default",
    "missingkey=zero": "zero",
    "missingkey=error": "error",
}


class Syntax(NamedTuple):
    go: bool
    missing_key: MissingKey = "default"


class Text(NamedTuple):
    render: Callable[[Parameters], str]
    mutates: bool = False


def syntax_of(spec: Manifest) -> Syntax:
    if not spec.get("goTemplate"):
        return Syntax(go=False)
    options = spec.get("goTemplateOptions") or ["missingkey=default"]
    for option in options:
        if option not in _MISSING_KEY:
            raise Broken(f"spec.goTemplateOptions: {option!r} is not one of {', '.join(_MISSING_KEY)}")
    return Syntax(go=True, missing_key=_MISSING_KEY[options[-1]])


@lru_cache(maxsize=4096)
def compile_text(text: str, syntax: Syntax) -> Text:
    """Raises TemplateError, as rendering may."""
    if not syntax.go:
        return Text(_compile_legacy(text))
    template = parse(text, functions=FUNCTIONS, missing_key=syntax.missing_key)
    return Text(template.render, template.mutates)


def _compile_legacy(text: str) -> Callable[[Parameters], str]:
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
