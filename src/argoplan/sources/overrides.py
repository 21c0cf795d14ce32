"""What Argo CD does to a source before it reads it: empty sections go, and `.argocd-source*.yaml` is merged in."""

from typing import Any

from argoplan.argocd.apps import TOOL_SECTIONS
from argoplan.errors import Broken
from argoplan.manifests.load import load_first
from argoplan.manifests.values import Manifest, dig_map
from argoplan.model.paths import child
from argoplan.sources.reader import Reader

PATCH_TARGET_FIELDS = ("group", "version", "kind", "name", "namespace", "labelSelector", "annotationSelector")
_FIXED = ("repoURL", "path", "chart", "targetRevision")

# A dict is a Go struct, a list a slice of its one item, {str: T} a map, and `object` any JSON.
_TEXTS = {str: str}
_VARIABLES = [{"name": str, "value": str, "code": bool}]
_TARGET = dict.fromkeys(PATCH_TARGET_FIELDS, str)
_SECTIONS: dict[str, dict[str, Any]] = {
    "helm": {
        **dict.fromkeys(("releaseName", "values", "version", "namespace", "kubeVersion"), str),
        **dict.fromkeys(("passCredentials", "ignoreMissingValueFiles", "skipCrds", "skipTests"), bool),
        "skipSchemaValidation": bool,
        "valueFiles": [str],
        "apiVersions": [str],
        "valuesObject": object,
        "parameters": [{"name": str, "value": str, "forceString": bool}],
        "fileParameters": [{"name": str, "path": str}],
    },
    "kustomize": {
        **dict.fromkeys(("namePrefix", "nameSuffix", "version", "namespace", "kubeVersion"), str),
        **dict.fromkeys(("forceCommonLabels", "forceCommonAnnotations", "commonAnnotationsEnvsubst"), bool),
        **dict.fromkeys(("ignoreMissingComponents", "labelWithoutSelector", "labelIncludeTemplates"), bool),
        "images": [str],
        "components": [str],
        "apiVersions": [str],
        "commonLabels": _TEXTS,
        "commonAnnotations": _TEXTS,
        "replicas": [{"name": str, "count": int | str}],
        "patches": [{"path": str, "patch": str, "target": _TARGET, "options": {str: bool}}],
    },
    "directory": {
        "recurse": bool,
        "exclude": str,
        "include": str,
        "jsonnet": {"extVars": _VARIABLES, "tlas": _VARIABLES, "libs": [str]},
    },
    "plugin": {
        "name": str,
        "env": [{"name": str, "value": str}],
        "parameters": [{"name": str, "string": str, "map": _TEXTS, "array": [str]}],
    },
}
# Flags that only modify another field do not keep a section alive.
_MODIFIERS = frozenset(name for name, shape in _SECTIONS["kustomize"].items() if shape is bool) - {
    "ignoreMissingComponents"
}
_NAMES: dict[Any, str] = {dict: "a map", list: "a list", str: "a string", bool: "true or false", int | str: "a number"}


def without_empty_sections(source: Manifest) -> Manifest:
    """The controller does this to `source`, but not to `sources`, and never to `plugin`."""
    for tool in TOOL_SECTIONS[:3]:
        section = source.get(tool)
        if section is not None and not _says_something(section, _SECTIONS[tool]):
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
                source = _merged(source, patch, _SECTIONS | dict.fromkeys(_FIXED, str), "the file") | fixed
            except Broken as error:
                raise reader.fault(path, error.message) from None
    return source


def known_patch_fields(patch: Any) -> Any:
    """One of `kustomize.patches`, less the fields that Argo CD's types would drop."""
    return _merged(None, patch, _SECTIONS["kustomize"]["patches"][0], "kustomize.patches")


def _says_something(section: Manifest, fields: dict[str, Any]) -> bool:
    for name, value in section.items():
        if name == "jsonnet":
            if name in fields and any(dig_map(section, name).values()):
                return True
        elif name in fields and name not in _MODIFIERS and (value or (name == "valuesObject" and value is not None)):
            return True
    return False


def _merged(old: Any, new: Any, shape: Any, where: str) -> Any:
    """Argo CD decodes the patched JSON into the old value, so null removes nothing and list items keep leftovers."""
    if new is None:
        return old
    if shape is object:
        return _merge_patch(old, new)
    expected: Any = type(shape) if isinstance(shape, dict | list) else shape
    if not isinstance(new, expected) or (isinstance(new, bool) and expected is not bool):
        raise Broken(f"{where} must be {_NAMES[expected]}")
    if isinstance(shape, list):
        olds = [*(old or []), *[None] * len(new)]
        items = (_merged(olds[index], item, shape[0], f"an item of {where}") for index, item in enumerate(new))
        return [item for item in items if item is not None]
    if not isinstance(shape, dict):
        return new
    result = dict(old or {})
    names = {name.casefold(): name for name in shape if name is not str}
    for key, value in new.items():
        name = key if str in shape else names.get(key.casefold())
        if name is not None and value is not None:
            result[name] = _merged(result.get(name), value, shape.get(str) or shape[name], name)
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
