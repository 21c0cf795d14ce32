"""What Argo CD does to a source before it reads it: empty sections go, and `.argocd-source*.yaml` is merged in."""

from typing import Any

from argoplan.argocd.apps import TOOL_SECTIONS
from argoplan.argocd.schema import KUSTOMIZE_MODIFIERS, KUSTOMIZE_PATCH, SOURCE
from argoplan.errors import Broken
from argoplan.manifests.load import load_first
from argoplan.manifests.structs import Leaf, ListOf, MapOf, Struct, Type
from argoplan.manifests.values import Manifest, dig_map
from argoplan.model.paths import child
from argoplan.sources.reader import Reader

PATCH_TARGET_FIELDS = ("group", "version", "kind", "name", "namespace", "labelSelector", "annotationSelector")
_FIXED = ("repoURL", "path", "chart", "targetRevision")
_OVERRIDES = Struct({name: SOURCE.fields[name] for name in (*TOOL_SECTIONS, *_FIXED)})
_CALLED: dict[Type, str] = {Leaf.TEXT: "a string", Leaf.BOOL: "true or false", Leaf.INT_OR_TEXT: "a number"}


def without_empty_sections(source: Manifest) -> Manifest:
    """The controller does this to `source`, but not to `sources`, and never to `plugin`."""
    for tool in TOOL_SECTIONS[:3]:
        section = source.get(tool)
        if section is not None and not _says_something(section, SOURCE.fields[tool].type):
            source = {key: value for key, value in source.items() if key != tool}
    return source


def with_override_files(source: Manifest, reader: Reader, folder: str, app_name: str) -> Manifest:
    for name in (".argocd-source.yaml", f".argocd-source-{app_name}.yaml"):
        path = child(folder, name)
        if reader.snapshot.entry(path) and reader.is_file(real := reader.take(path)):
            patch = reader.parsed(real, load_first)
            fixed = {field: source.get(field) for field in _FIXED}
            try:
                if patch is None:
                    raise Broken("the file is empty")
                source = _merged(source, patch, _OVERRIDES, "the file") | fixed
            except Broken as error:
                raise reader.fault(path, error.message) from None
    return source


def known_patch_fields(patch: Any) -> Any:
    """One of `kustomize.patches`, less the fields that Argo CD's types would drop."""
    return _merged(None, patch, KUSTOMIZE_PATCH, "kustomize.patches")


def _says_something(section: Manifest, kind: Type) -> bool:
    assert isinstance(kind, Struct)
    for name in (section.keys() & kind.fields.keys()) - KUSTOMIZE_MODIFIERS:
        value = section[name]
        if name == "jsonnet":
            value = any(dig_map(value).values())
        if value or (name == "valuesObject" and value is not None):
            return True
    return False


def _merged(old: Any, new: Any, kind: Type, where: str) -> Any:
    """Argo CD decodes the patched JSON into the old value, so null removes nothing and list items keep leftovers."""
    if new is None:
        return old
    if kind is Leaf.OBJECT:
        return _merge_patch(old, new)
    if isinstance(kind, Leaf):
        if type(new) not in kind.types:
            raise Broken(f"{where} must be {_CALLED[kind]}")
        return new
    if isinstance(kind, ListOf):
        if not isinstance(new, list):
            raise Broken(f"{where} must be a list")
        olds = [*(old or []), *[None] * len(new)]
        items = (_merged(olds[index], item, kind.item, f"an item of {where}") for index, item in enumerate(new))
        return [item for item in items if item is not None]
    if not isinstance(new, dict):
        raise Broken(f"{where} must be a map")
    result = dict(old or {})
    for key, value in new.items():
        name = key if isinstance(kind, MapOf) else kind.by_lower_case.get(key.casefold())
        if name is not None and value is not None:
            inner = kind.item if isinstance(kind, MapOf) else kind.fields[name].type
            result[name] = _merged(result.get(name), value, inner, name)
    return result


def _merge_patch(old: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    result = dict(old) if isinstance(old, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = _merge_patch(result.get(key), value)
    return result
