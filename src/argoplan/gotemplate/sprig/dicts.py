"""Sprig's dict functions. Go gives `keys` and `values` in no set order; here they go by key."""

from collections.abc import Callable
from typing import Any

from argoplan.gotemplate.budget import sorted_keys, spend, spend_on_text
from argoplan.gotemplate.errors import TemplateError
from argoplan.gotemplate.printing import format_value
from argoplan.gotemplate.values import Dict, Nil, StringList, StringMap, type_of


def _dict(*items: Any) -> Dict:
    keys = (spend_on_text(format_value(key)) for key in items[::2])
    return dict(zip(keys, [*items[1::2], ""], strict=False))


def _get(mapping: Dict, key: str) -> Any:
    return mapping.get(key, "")


def _set(mapping: Dict, key: str, value: Any) -> Dict:
    if isinstance(mapping, Nil):
        raise TemplateError("assignment to entry in nil map")
    mapping[key] = value
    return mapping


def _unset(mapping: Dict, key: str) -> Dict:
    mapping.pop(key, None)
    return mapping


def _has_key(mapping: Dict, key: str) -> bool:
    return key in mapping


def _pluck(key: str, *mappings: Dict) -> list[Any]:
    return [mapping[key] for mapping in mappings if key in mapping]


def _keys(*mappings: Dict) -> StringList:
    return StringList(key for mapping in mappings for key in sorted_keys(mapping))


def _values(mapping: Dict) -> list[Any]:
    return [mapping[key] for key in _keys(mapping)]


def _pick(mapping: Dict, *keys: str) -> Dict:
    return {key: mapping[key] for key in keys if key in mapping}


def _omit(mapping: Dict, *keys: str) -> Dict:
    spend(len(mapping))
    unwanted = set(keys)
    return {key: value for key, value in mapping.items() if key not in unwanted}


def _dig(*arguments: Any) -> Any:
    if len(arguments) < 3:
        raise TemplateError("dig needs at least three arguments")
    *keys, fallback, value = arguments
    for key in keys:
        _assert_type(key, "string")
    for key in keys:
        _assert_type(value, "map[string]interface {}")
        if key not in value:
            return fallback
        value = value[key]
    return value


def _assert_type(value: Any, name: str) -> None:
    if type_of(value) != name:
        raise TemplateError(f"interface conversion: interface {{}} is {type_of(value)}, not {name}")


def _merge_into(target: Dict, source: Dict, *, overwrite: bool) -> None:
    """As mergo does it: an empty value in the target counts as absent, and what is taken is shared, not copied."""
    spend(1 + len(source))
    for key in sorted_keys(source):
        value, present = source[key], target.get(key)
        if isinstance(value, dict) and isinstance(present, dict) and not isinstance(present, Nil):
            _merge_into(present, value, overwrite=overwrite)
            if present:
                continue
        if overwrite or (value is not None and not present):
            if isinstance(target, StringMap) and not isinstance(source, StringMap):
                raise TemplateError("value of type interface {} is not assignable to type string")
            target[key] = value


def _merger(*, overwrite: bool) -> Callable[..., Dict]:
    def merge(target: Dict, *sources: Dict) -> Dict:
        for source in sources:
            if isinstance(target, Nil) and not isinstance(source, Nil):
                target = {}
            _merge_into(target, source, overwrite=overwrite)
        return target

    return merge


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "dict": _dict,
    "get": _get,
    "set": _set,
    "unset": _unset,
    "hasKey": _has_key,
    "pluck": _pluck,
    "keys": _keys,
    "values": _values,
    "pick": _pick,
    "omit": _omit,
    "dig": _dig,
    **dict.fromkeys(["merge", "mustMerge"], _merger(overwrite=False)),
    **dict.fromkeys(["mergeOverwrite", "mustMergeOverwrite"], _merger(overwrite=True)),
}
