"""The list generator."""

from typing import Any

from argoplan.appset.generators.context import Context
from argoplan.appset.parameters import Parameters, Row, decoded, row_of
from argoplan.errors import Broken
from argoplan.manifests.load import load_first
from argoplan.manifests.values import Manifest


def generate(spec: Manifest, where: str, context: Context) -> list[Row]:
    elements = []
    for index, element in enumerate(spec.get("elements", ())):
        if not isinstance(element, dict):
            raise Broken(f"{where}.elements[{index}] must be a map")
        elements.append(decoded(element) if context.syntax.go else _legacy(element, f"{where}.elements[{index}]"))
    if "elementsYaml" in spec:
        elements += _from_yaml(spec["elementsYaml"], f"{where}.elementsYaml")
    return [row_of(element) for element in elements]


def _legacy(element: dict[str, Any], where: str) -> Parameters:
    values = element.get("values", {})
    if not isinstance(values, dict):
        raise Broken(f"{where}.values must be a map")
    parameters = {key: value for key, value in element.items() if key != "values"}
    parameters |= {f"values.{key}": value for key, value in values.items()}
    for key, value in parameters.items():
        if not isinstance(value, str):
            raise Broken(f"{where}.{key} must be a string, unless the set has goTemplate: true")
    return parameters


def _from_yaml(text: str, where: str) -> list[Parameters]:
    """These are neither checked nor flattened, whatever the syntax."""
    try:
        elements = load_first(text)
    except Broken as error:
        raise Broken(f"{where}, line {error.line}: {error.message}") from None
    if not isinstance(elements, list | None) or not all(isinstance(element, dict | None) for element in elements or ()):
        raise Broken(f"{where} must be a list of maps")
    return [decoded(element or {}) for element in elements or ()]
