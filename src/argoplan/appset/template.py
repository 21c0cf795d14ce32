"""A set's template, which turns a row of parameters into an Application."""

from collections.abc import Hashable
from copy import deepcopy
from functools import cached_property
from typing import Any, NamedTuple

from argoplan.appset.parameters import Parameters, Row, describe
from argoplan.appset.patch import apply_patch
from argoplan.appset.renderer import FieldError, Renderer
from argoplan.appset.syntax import Syntax
from argoplan.appset.validation import metadata_fault
from argoplan.argocd.apps import RESOURCES_FINALIZER, Application
from argoplan.argocd.schema import TEMPLATE
from argoplan.errors import Broken
from argoplan.manifests.structs import Leaf, MapOf, Struct, Type
from argoplan.manifests.values import Manifest

_PATCH = "spec.templatePatch"
_KUSTOMIZE_MODIFIERS = frozenset(
    {
        "forceCommonLabels",
        "forceCommonAnnotations",
        "commonAnnotationsEnvsubst",
        "labelWithoutSelector",
        "labelIncludeTemplates",
    }
)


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
            "spec": _normalized(app["spec"]),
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
            return apply_patch(app, patch)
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
    empty = [tool for tool in ("helm", "kustomize", "directory") if tool in source and _is_empty(source[tool])]
    if empty and "sources" not in spec:
        return {**spec, "source": {key: value for key, value in source.items() if key not in empty}}
    return spec


def _is_empty(section: Manifest) -> bool:
    """Kustomize's modifiers mean nothing alone."""
    return section.keys() <= _KUSTOMIZE_MODIFIERS
