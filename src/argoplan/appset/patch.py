"""`templatePatch`: a strategic merge patch on a generated Application."""

from functools import lru_cache
from typing import Any

from argoplan.argocd.schema import TEMPLATE
from argoplan.errors import Broken
from argoplan.manifests.load import load_first
from argoplan.manifests.split import load_json
from argoplan.manifests.structs import unmarshal
from argoplan.manifests.values import Manifest

_DIRECTIVE = "$patch"
_RETAIN = "$retainKeys"
_DELETE_FROM = "$deleteFromPrimitiveList/"


def apply_patch(app: Manifest, text: str) -> Manifest:
    """`text` is the patch once rendered. It cannot change the project. Raises Broken."""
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
