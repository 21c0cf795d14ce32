"""The Plan as a JSON file."""

import json
from typing import Any

from argoplan import limits
from argoplan.errors import ConfigError
from argoplan.model.plan import Outcome, Plan
from argoplan.model.shapes import GENERATED, ShapeError

FORMAT_VERSION = 1


def plan_to_json(plan: Plan) -> str:
    document = {"format_version": FORMAT_VERSION, "outcome": plan.outcome, **_plain(plan)}
    return json.dumps(document, default=_plain, ensure_ascii=False, check_circular=False) + "\n"


def plan_from_json(data: bytes, *, file: str) -> Plan:
    """The file may come from anyone. Keys that this release does not know are passed over."""
    if len(data) > limits.PLAN_FILE_BYTES:
        raise ConfigError(f"{file} is larger than the limit of {limits.PLAN_FILE_BYTES // limits.MIB} MiB", file=file)
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{file} is not JSON: {error}", file=file) from None
    version = document.get("format_version") if isinstance(document, dict) else None
    if type(version) is not int:
        raise ConfigError(f"{file} is not a plan: make one with `argoplan diff -o json`", file=file)
    if version != FORMAT_VERSION:
        raise ConfigError(f"{file} has format version {version}, which needs a later argoplan", file=file)
    try:
        plan: Plan = GENERATED.read(Plan, document, "")
    except ShapeError as error:
        raise ConfigError(f"{file} is not a valid plan: {error}", file=file) from None
    if document.get("outcome") != plan.outcome:
        raise ConfigError(f"{file} is not a valid plan: its outcome does not follow from its content", file=file)
    return plan


def plan_schema() -> dict[str, Any]:
    schema = GENERATED.schema(Plan)
    first = {"format_version": {"const": FORMAT_VERSION}, "outcome": GENERATED.schema(Outcome)}
    return schema | {"title": "argoplan's plan", "properties": first | schema["properties"], "required": list(first)}


def _plain(value: Any) -> dict[str, Any]:
    names = getattr(value, "__struct_fields__", None)
    return dict(value) if names is None else {name: getattr(value, name) for name in names}
