"""`.argoplan.yaml` and the cluster inventory, from bytes to checked values."""

import re
from collections.abc import Mapping
from typing import Any

from argoplan.argocd.settings import Cluster
from argoplan.config.checks import TOOL_VERSION, check_values
from argoplan.config.options import OPTIONS, TOOL_SETTINGS, Config
from argoplan.errors import Broken, ConfigError
from argoplan.manifests.load import decode, load_documents
from argoplan.model.shapes import HANDWRITTEN, ShapeError, fields_of

FILE_NAMES = (".argoplan.yaml", ".argoplan.yml")


def parse_settings(data: bytes, file: str) -> dict[str, Any]:
    """The attributes of Config that the file sets."""
    content = parse_yaml(data, file)
    for option in OPTIONS:
        if isinstance(content, dict) and option.key in content and not option.in_file:
            raise ConfigError(f"{file}: {option.key} cannot be set in the repository; use --{option.flag}", file=file)
    shapes = {option.attribute: fields_of(Config)[option.attribute] for option in OPTIONS if option.in_file}
    try:
        values = HANDWRITTEN.attributes(shapes, _versions_as_text({} if content is None else content), "")
        check_values(values)
        for tool in TOOL_SETTINGS:
            if values.get(tool) and not TOOL_VERSION.fullmatch(values[tool]):
                raise ShapeError(f"{tool} must be a whole version or 'pinned': a path can only come from --{tool}")
    except ShapeError as error:
        raise ConfigError(f"{file}: {error}", file=file, line=_line_of(str(error), data)) from None
    return values


def parse_inventory(data: bytes, file: str) -> tuple[Cluster, ...]:
    """A list of clusters, alone or under the key `clusters`."""
    content = parse_yaml(data, file)
    if content is None:
        raise ConfigError(f"{file} is empty; write [] to say that there is no cluster but Argo CD's own", file=file)
    wrapped = _versions_as_text(content if isinstance(content, dict) else {"clusters": content})
    try:
        values = HANDWRITTEN.attributes({"clusters": tuple[Cluster, ...]}, wrapped, "")
        check_values(values)
    except ShapeError as error:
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
    properties = {
        option.key: {"description": option.help} | HANDWRITTEN.schema(fields_of(Config)[option.attribute])
        for option in OPTIONS
        if option.in_file
    }
    return {"title": FILE_NAMES[0], "type": "object", "properties": properties, "additionalProperties": False}


def _versions_as_text(content: Any) -> Any:
    """YAML reads `kube-version: 1.30` as the number 1.3."""
    if not isinstance(content, Mapping):
        return content
    result = dict(content)
    if isinstance(version := result.get("kube-version"), float):
        result["kube-version"] = f"{version:.2f}"
    if isinstance(clusters := result.get("clusters"), list):
        result["clusters"] = [_versions_as_text(cluster) for cluster in clusters]
    return result


def _line_of(message: str, data: bytes) -> int | None:
    """The line of the top-level key that a ShapeError is about."""
    key = re.match(r"(?:unknown key ')?([\w-]+)", message)
    lines = enumerate(decode(data).splitlines(), 1)
    return next((number for number, line in lines if key and line.startswith(f"{key[1]}:")), None)
