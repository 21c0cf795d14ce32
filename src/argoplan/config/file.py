"""`.argoplan.yaml` and the cluster inventory, from bytes to checked values."""

import re
from dataclasses import fields
from typing import Any

import msgspec

from argoplan.argocd.settings import Cluster
from argoplan.config.checks import BadValue, check_values, key_of, read_keys
from argoplan.config.options import OPTIONS, TOOL_SETTINGS, Config
from argoplan.errors import Broken, ConfigError
from argoplan.manifests.load import decode, load_documents

FILE_NAMES = (".argoplan.yaml", ".argoplan.yml")

_TOOL_VERSION = re.compile(r"pinned|v?\d+\.\d+\.\d+")
_SHAPES = {field.name: field.type for field in fields(Config) if field.metadata["in_file"]}


def parse_settings(data: bytes, file: str) -> dict[str, Any]:
    """The attributes of Config that the file sets."""
    content = parse_yaml(data, file)
    for option in OPTIONS:
        if isinstance(content, dict) and option.key in content and not option.in_file:
            raise ConfigError(f"{file}: {option.key} cannot be set in the repository; use --{option.flag}", file=file)
    try:
        values = read_keys(_SHAPES, {} if content is None else content)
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
        values = read_keys({"clusters": tuple[Cluster, ...]}, wrapped)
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
    """With what `read_keys` adds to the types: hyphens, no unknown keys, and a lone text for a list of texts."""
    if "properties" not in schema:
        return schema
    properties = {
        key_of(name): item | {"type": ["array", "string"]} if item.get("items") == {"type": "string"} else item
        for name, item in schema["properties"].items()
    }
    required = [key_of(name) for name in schema.get("required", ())]
    return schema | {"properties": properties, "required": required, "additionalProperties": False}
