"""The `values` field that most generators have, as parameters."""

from typing import Any

from argoplan.appset.parameters import Parameters
from argoplan.appset.renderer import Renderer
from argoplan.appset.syntax import Syntax
from argoplan.gotemplate import StringMap
from argoplan.manifests.structs import Leaf


class Values:
    """A generator's `values`, which are templates over the generator's own parameters."""

    def __init__(self, generator: dict[str, Any], where: str, syntax: Syntax) -> None:
        self._written: dict[str, str] = generator.get("values", {})
        self._where = f"{where}.values"
        self._syntax = syntax
        self._renderers: dict[str, Renderer] = {}

    def added_to(self, parameters: Parameters) -> Parameters:
        if not self._written:
            return parameters
        # Compiled late, since Argo CD does not parse them until there are parameters.
        self._renderers = self._renderers or {
            key: Renderer(text, Leaf.TEXT, f"{self._where}.{key}", self._syntax) for key, text in self._written.items()
        }
        rendered = {key: renderer.render(parameters) for key, renderer in self._renderers.items()}
        return parameters | as_parameters(rendered, self._syntax)


def as_parameters(values: dict[str, str], syntax: Syntax) -> Parameters:
    if syntax.go and values:
        return {"values": StringMap(values)}
    return {f"values.{key}": value for key, value in values.items()}
