"""A set's template and its `templatePatch`, which turn a row of parameters into an Application."""

from collections.abc import Hashable
from copy import deepcopy
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from argoplan.appset.parameters import Parameters, Row, describe
from argoplan.appset.renderer import FieldError, Renderer, Syntax
from argoplan.appset.validation import metadata_fault
from argoplan.argocd.apps import RESOURCES_FINALIZER, TOOL_SECTIONS, Application
from argoplan.argocd.schema import KUSTOMIZE_MODIFIERS, TEMPLATE, stored_app_spec
from argoplan.argocd.versions import Version
from argoplan.errors import Broken
from argoplan.manifests.load import load_first
from argoplan.manifests.split import load_json
from argoplan.manifests.structs import Leaf, MapOf, Struct, Type, unmarshal
from argoplan.manifests.values import Manifest

_PATCH = "spec.templatePatch"


_DIRECTIVE = "$patch"
_RETAIN = "$retainKeys"
_DELETE_FROM = "$deleteFromPrimitiveList/"


class Generated(NamedTuple):
    name: str
    application: Application
    fault: str | None  # Why Kubernetes refuses its metadata.


class Style(NamedTuple):
    """All that decides what a template makes of a row, besides the two themselves."""

    namespace: str
    syntax: Syntax
    patch: str | None
    preserve_resources: bool
    version: Version


class AppTemplate:
    """Makes each row's Application once. Like Argo CD, it parses nothing until there is a row."""

    def __init__(self, template: Manifest, style: Style) -> None:
        self._template = template
        self._style = style
        self._made: dict[Hashable, Generated] = {}

    def generate(self, row: Row) -> Generated:
        """Raises FieldError."""
        return self._made.get(row.key) or self._made.setdefault(row.key, self._make(row.parameters))

    def _make(self, parameters: Parameters) -> Generated:
        app = self._render(parameters)
        metadata = {**app["metadata"], "namespace": self._style.namespace}
        manifest = {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": metadata,
            "spec": _normalized(stored_app_spec(app["spec"], self._style.version)),
        }
        application = Application(manifest, self._style.namespace)
        return Generated(metadata.get("name", ""), application, metadata_fault(metadata))

    def _render(self, parameters: Parameters) -> Manifest:
        app = self._template  # With no parameters Argo CD skips templating, and the finalizer with it.
        if parameters:
            if self._renderer.mutates:
                parameters = deepcopy(parameters)  # The patch sees what the template has changed.
            app = self._renderer.render_in_place(parameters)
            if not self._style.preserve_resources and "finalizers" not in app["metadata"]:
                app = {**app, "metadata": {**app["metadata"], "finalizers": [RESOURCES_FINALIZER]}}
        if self._style.patch is None:
            return app
        patch = self._patch_renderer.render(parameters)
        try:
            return _apply_patch(app, patch)
        except Broken as error:
            raise FieldError(f"{_PATCH}: {error.message}; parameters: {describe(parameters)}") from None

    @cached_property
    def _renderer(self) -> Renderer:
        return Renderer(self._template, TEMPLATE, "spec.template", self._style.syntax)

    @cached_property
    def _patch_renderer(self) -> Renderer:
        return Renderer(self._style.patch, Leaf.TEXT, _PATCH, self._style.syntax)


def overridden(base: Any, override: Any, kind: Type = TEMPLATE) -> Any:
    """A generator's template over the set's: it wins wherever it is not empty or false. Maps merge; lists do not."""
    if base is None or override is None:
        return override if base is None else base
    if isinstance(kind, Struct | MapOf):
        return {
            key: overridden(
                base.get(key), override.get(key), kind.item if isinstance(kind, MapOf) else kind.fields[key].type
            )
            for key in base | override
        }
    return override if override or kind is Leaf.OBJECT else base


def _normalized(spec: Manifest) -> Manifest:
    """The controller drops empty sections before it writes an app, though not those under `sources`."""
    if spec.get("syncPolicy") == {}:
        spec = {key: value for key, value in spec.items() if key != "syncPolicy"}
    source = spec.get("source", {})
    empty = [tool for tool in TOOL_SECTIONS[:3] if tool in source and source[tool].keys() <= KUSTOMIZE_MODIFIERS]
    if empty and "sources" not in spec:
        return {**spec, "source": {key: value for key, value in source.items() if key not in empty}}
    return spec


def _apply_patch(app: Manifest, text: str) -> Manifest:
    """A strategic merge patch, with `text` already rendered. It cannot change the project. Raises Broken."""
    patched: Manifest = unmarshal(_merge(app, _parsed(text), ()), TEMPLATE)
    patched["spec"]["project"] = app["spec"]["project"]
    return patched


@lru_cache(maxsize=256)
def _parsed(text: str) -> Manifest:
    try:
        patch = load_json(text) if text.lstrip().startswith("{") else load_first(text)
    except Broken as error:
        raise Broken(f"line {error.line} of the result: {error.message}") from None
    unmarshal(patch, TEMPLATE)
    return patch or {}


def _merge(original: Manifest, patch: Manifest, path: tuple[str, ...]) -> Manifest:
    if _DIRECTIVE in patch:
        if patch[_DIRECTIVE] not in ("replace", "delete"):
            raise Broken(f"{_DIRECTIVE} must be replace or delete")
        return {key: value for key, value in patch.items() if key != _DIRECTIVE and patch[_DIRECTIVE] == "replace"}
    retained = patch.get(_RETAIN)
    merged = {key: value for key, value in original.items() if not isinstance(retained, list) or key in retained}
    for key, value in patch.items():
        if key.startswith(_DELETE_FROM):
            name = key.removeprefix(_DELETE_FROM)
            if isinstance(merged.get(name), list) and isinstance(value, list):
                merged[name] = [item for item in merged[name] if item not in value]
        elif value is None:
            merged.pop(key, None)
        elif isinstance(value, dict | list) and type(merged.get(key)) is type(value):
            merged[key] = _merge_member(merged[key], value, (*path, key))
        elif key != _RETAIN and not _is_directive(value):
            merged[key] = _as_addition(value)
    return merged


def _merge_member(original: Any, patch: Any, path: tuple[str, ...]) -> Any:
    if "valuesObject" in path[:-1]:
        raise Broken(f"Argo CD cannot merge {'.'.join(path)}, a map or list that both the template and the patch have")
    if isinstance(patch, dict):
        return _merge(original, patch, path)
    if path == ("metadata", "finalizers"):
        return _joined(original, patch)
    return patch


def _joined(original: list[Any], patch: list[Any]) -> list[Any]:
    """The patch's order, with each other item before the first of the patch's that it stood before."""
    joined = []
    for item in patch:
        if item in original:
            joined += [earlier for earlier in original[: original.index(item)] if earlier not in patch]
        joined.append(item)
    return list(dict.fromkeys(joined + original))


def _is_directive(value: Any) -> bool:
    return isinstance(value, dict) and _DIRECTIVE in value


def _as_addition(value: Any) -> Any:
    """Where the original has nothing, there is nothing for a null or a directive to act on, and they are dropped."""
    if isinstance(value, dict):
        return {key: _as_addition(item) for key, item in value.items() if item is not None and not _is_directive(item)}
    if isinstance(value, list):
        return [_as_addition(item) for item in value if not _is_directive(item)]
    return value
