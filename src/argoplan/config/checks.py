"""Settings as people write them, in the file or as flags, to checked values."""

import re
from collections import Counter
from collections.abc import Mapping
from enum import Enum
from types import UnionType
from typing import Any, get_args, get_origin

import msgspec

from argoplan.errors import Broken, ConfigError, suggestion
from argoplan.manifests.selectors import parse_selector
from argoplan.manifests.values import dig_list, dig_text
from argoplan.model.risks import Rule

_KUBE_VERSION = re.compile(r"v?1\.\d+(\.\d+)?([-+][\w.+-]*)?")
_EXPECTED = {str: "text", int: "a whole number", bool: "true or false", tuple: "a list"}


class BadValue(ConfigError):
    """`where` is the value's path, such as `clusters[0].name`."""

    def __init__(self, where: str, fault: str, *, message: str = "") -> None:
        super().__init__(message or f"{where or 'the content'} {fault}")
        self.key = re.split(r"[.\[]", where)[0]


def key_of(attribute: str) -> str:
    return attribute.replace("_", "-")


def read(shape: Any, value: Any, where: str) -> Any:
    """Lists and maps are taken apart here, since msgspec's errors do not name the key of a map's entry."""
    kind, arguments = get_origin(shape) or shape, get_args(shape)
    if kind is UnionType:
        return read(arguments[0], value, where)
    if kind is tuple and (isinstance(value, list) or (isinstance(value, str) and arguments[0] is str)):
        items = value if isinstance(value, list) else [value]
        return tuple(read(arguments[0], item, f"{where}[{index}]") for index, item in enumerate(items))
    if kind in (dict, Mapping) and isinstance(value, dict):
        return {key: read(arguments[1], item, f"{where}.{key}") for key, item in value.items()}
    if issubclass(kind, msgspec.Struct):
        fields = msgspec.structs.fields(shape)
        given = read_keys({field.name: field.type for field in fields}, value, where)
        if missing := [field.name for field in fields if field.required and field.name not in given]:
            raise BadValue(where, f"needs the key {key_of(missing[0])!r}")
        return shape(**given)
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError:
        if issubclass(kind, Enum):
            choices = [member.value for member in kind]
            raise BadValue(where, f"must be one of {', '.join(choices)}{suggestion(str(value), choices)}") from None
        advice = ": put it in quotes" if shape is str and isinstance(value, int | float) else ""
        raise BadValue(where, f"must be {_EXPECTED.get(kind, 'a map')}{advice}") from None


def read_keys(shapes: Mapping[str, Any], value: Any, where: str = "") -> dict[str, Any]:
    """A map's values by attribute. A key with no value counts as absent."""
    attributes = {key_of(name): name for name in shapes}
    given = {}
    for key, item in read(dict[str, Any], value, where).items():
        path = f"{where}.{key}" if where else key
        if key not in attributes:
            raise BadValue(path, "", message=f"unknown key {path!r}{suggestion(key, list(attributes))}")
        if key == "kube-version" and isinstance(item, float):  # YAML reads 1.30 as the number 1.3.
            item = f"{item:.2f}"
        if item is not None:
            given[attributes[key]] = read(shapes[attributes[key]], item, path)
    return given


def check_values(values: Mapping[str, Any]) -> None:
    """What a setting's type does not say. `values` has attributes of Config."""
    clusters = values.get("clusters") or ()
    versions = {f"clusters[{index}].kube-version": cluster.kube_version for index, cluster in enumerate(clusters)}
    for where, version in ({"kube-version": values.get("kube_version")} | versions).items():
        if version and not _KUBE_VERSION.fullmatch(version):
            raise BadValue(where, "must be a Kubernetes version, such as 1.34 or 1.34.3")
    for name, count in Counter(cluster.name for cluster in clusters).items():
        if count > 1:
            raise BadValue("clusters", f"has {count} entries named {name!r}")
    for name in ("max_deleted_apps", "jobs", "cache_size"):
        if (values.get(name) or 0) < 0:
            raise BadValue(key_of(name), "cannot be negative")
    read(tuple[Rule, ...], list(values.get("blocking_rules", ())), "blocking-rules")
    if values.get("diff_strategy", "subset") not in ("subset", "all"):
        raise BadValue("diff-strategy", "must be subset or all")
    if values.get("shard"):
        parse_shard(values["shard"])
    try:
        parse_selector(values.get("selector", ""))
    except Broken as error:
        raise BadValue("selector", "", message=f"selector: {error.message}") from None
    for index, plugin in enumerate(values.get("plugin_definitions", ())):
        if not dig_text(plugin, "metadata", "name") or not dig_list(plugin, "spec", "generate", "command"):
            raise BadValue(f"plugin-definitions[{index}]", "needs metadata.name and spec.generate.command")


def parse_shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise BadValue("shard", "must be I/N, with I from 1 to N")
    return int(found[1]), int(found[2])
