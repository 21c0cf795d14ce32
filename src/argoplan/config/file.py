"""`.argoplan.yaml` and the cluster inventory, from bytes to checked values. The same checks serve the flags."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import fields
from enum import Enum
from types import UnionType
from typing import Any, get_args, get_origin

import msgspec

from argoplan.argocd.settings import Cluster
from argoplan.argocd.versions import OLDEST, is_supported
from argoplan.config.options import OPTIONS, TOOL_SETTINGS, Config
from argoplan.errors import Broken, ConfigError, suggestion
from argoplan.manifests.load import decode, load_documents
from argoplan.manifests.selectors import parse_selector
from argoplan.manifests.values import dig_list, dig_text
from argoplan.model.risks import Rule

FILE_NAMES = (".argoplan.yaml", ".argoplan.yml")

_TOOL_VERSION = re.compile(r"pinned|v?\d+\.\d+\.\d+")
_SHAPES = {field.name: field.type for field in fields(Config) if field.metadata["in_file"]}
_KUBE_VERSION = re.compile(r"v?1\.\d+(\.\d+)?([-+][\w.+-]*)?")
_EXPECTED = {str: "text", int: "a whole number", bool: "true or false", tuple: "a list"}


class BadValue(ConfigError):
    """`where` is the value's path, such as `clusters[0].name`."""

    def __init__(self, where: str, fault: str, *, message: str = "") -> None:
        super().__init__(message or f"{where or 'the content'} {fault}")
        self.key = re.split(r"[.\[]", where)[0]


def parse_settings(data: bytes, file: str) -> dict[str, Any]:
    """The attributes of Config that the file sets."""
    content = parse_yaml(data, file)
    for option in OPTIONS:
        if isinstance(content, dict) and option.key in content and not option.in_file:
            raise ConfigError(f"{file}: {option.key} cannot be set in the repository; use --{option.flag}", file=file)
    try:
        values = _read_keys(_SHAPES, {} if content is None else content)
        check_values(values)
        for tool in TOOL_SETTINGS:
            if values.get(tool) and not _TOOL_VERSION.fullmatch(values[tool]):
                raise BadValue(tool, f"must be a whole version or 'pinned': a path can only come from --{tool}")
    except BadValue as error:
        lines = enumerate(decode(data).splitlines(), 1)
        line = next((number for number, text in lines if text.startswith(f"{error.key}:")), None)
        raise ConfigError(f"{file}: {error}", file=file, line=line) from None
    return values


def parse_inventory(data: bytes, file: str) -> tuple[Cluster, ...]:
    """A list of clusters, alone or under the key `clusters`."""
    content = parse_yaml(data, file)
    if content is None:
        raise ConfigError(f"{file} is empty; write [] to say that there is no cluster but Argo CD's own", file=file)
    wrapped = content if isinstance(content, dict) else {"clusters": content}
    try:
        values = _read_keys({"clusters": tuple[Cluster, ...]}, wrapped)
        check_values(values)
    except BadValue as error:
        raise ConfigError(f"{file}: {error}", file=file) from None
    return tuple(values.get("clusters", ()))


def parse_yaml(data: bytes, file: str) -> Any:
    try:
        documents = load_documents(data, file=file)
    except Broken as error:
        raise ConfigError(error.message, file=file, line=error.line) from None
    if len(documents) > 1:
        raise ConfigError(f"{file} must hold one YAML document, not several", file=file, line=documents[1].line)
    return documents[0].value if documents else None


def settings_schema() -> dict[str, Any]:
    schemas, structs = msgspec.json.schema_components(_SHAPES.values())
    help_of = {option.attribute: option.help for option in OPTIONS}
    properties = {name: {"description": help_of[name]} | schema for name, schema in zip(_SHAPES, schemas, strict=True)}
    top = {"title": FILE_NAMES[0], "type": "object", "properties": properties}
    return _as_written(top) | {"$defs": {name: _as_written(schema) for name, schema in structs.items()}}


def _as_written(schema: dict[str, Any]) -> dict[str, Any]:
    """With what `_read_keys` adds to the types: hyphens, no unknown keys, and a lone text for a list of texts."""
    if "properties" not in schema:
        return schema
    properties = {
        _key_of(name): item | {"type": ["array", "string"]} if item.get("items") == {"type": "string"} else item
        for name, item in schema["properties"].items()
    }
    required = [_key_of(name) for name in schema.get("required", ())]
    return schema | {"properties": properties, "required": required, "additionalProperties": False}


def _key_of(attribute: str) -> str:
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
        given = _read_keys({field.name: field.type for field in fields}, value, where)
        if missing := [field.name for field in fields if field.required and field.name not in given]:
            raise BadValue(where, f"needs the key {_key_of(missing[0])!r}")
        return shape(**given)
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError:
        if issubclass(kind, Enum):
            choices = [member.value for member in kind]
            raise BadValue(where, f"must be one of {', '.join(choices)}{suggestion(str(value), choices)}") from None
        advice = ": put it in quotes" if shape is str and isinstance(value, int | float) else ""
        raise BadValue(where, f"must be {_EXPECTED.get(kind, 'a map')}{advice}") from None


def _read_keys(shapes: Mapping[str, Any], value: Any, where: str = "") -> dict[str, Any]:
    """A map's values by attribute. A key with no value counts as absent."""
    attributes = {_key_of(name): name for name in shapes}
    given = {}
    for key, item in read(dict[str, Any], value, where).items():
        path = f"{where}.{key}" if where else key
        if key not in attributes:
            raise BadValue(path, "", message=f"unknown key {path!r}{suggestion(key, list(attributes))}")
        if key == "kube-version" and isinstance(item, float):  # YAML reads 1.30 as the number 1.3.
            item = f"{item:.2f}"
        if key == "argocd-version" and isinstance(item, float):
            item = str(item)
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
    if (text := values.get("argocd_version")) and not is_supported(text):
        raise BadValue("argocd-version", f"must be a version of Argo CD from {OLDEST} on, such as 3.1")
    for name, count in Counter(cluster.name for cluster in clusters).items():
        if count > 1:
            raise BadValue("clusters", f"has {count} entries named {name!r}")
    for name in ("max_deleted_apps", "jobs", "cache_size"):
        if (values.get(name) or 0) < 0:
            raise BadValue(_key_of(name), "cannot be negative")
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
