"""The Plan as a JSON file, which holds words as well as fields, for the programs that read it."""

import json
from typing import Any

import msgspec
from msgspec.structs import replace

from argoplan import limits
from argoplan.errors import ConfigError
from argoplan.model.gaps import Cause, Gap, Unknown
from argoplan.model.plan import Outcome, Plan, Problem, Status
from argoplan.report.problems import as_problem, why_unknown

FORMAT_VERSION = 1


class UnknownDeletions(msgspec.Struct, frozen=True):
    """An app, set or root of which we cannot say what goes."""

    kind: str
    name: str
    reason: str
    cascades: bool = False
    root: str = ""


class Summary(msgspec.Struct, frozen=True):
    """The keys that follow from the rest. `errors` and `warnings` list the gaps of resources too."""

    format_version: int
    outcome: Outcome
    errors: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()
    unknown_deletions: tuple[UnknownDeletions, ...] = ()


def plan_to_json(plan: Plan) -> str:
    resources = plan.gaps_of(Unknown.RESOURCES)
    summary = Summary(
        FORMAT_VERSION,
        plan.outcome,
        (*(as_problem(gap) for gap in resources if gap.fails), *plan.errors),
        (*(as_problem(gap) for gap in resources if not gap.fails), *plan.warnings),
        tuple(
            UnknownDeletions(gap.kind, gap.name, why_unknown(gap), gap.cascades, gap.root)
            for gap in plan.gaps_of(Unknown.DELETIONS)
        ),
    )
    derived = msgspec.to_builtins(summary)
    return json.dumps(derived | msgspec.to_builtins(plan) | derived, ensure_ascii=False, check_circular=False) + "\n"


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
        summary, plan = msgspec.convert(document, Summary), msgspec.convert(document, Plan)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise ConfigError(f"{file} is not a valid plan: {error}", file=file) from None
    plan = replace(
        plan,
        gaps=plan.gaps if "gaps" in document else _gaps_in(summary),
        errors=tuple(item for item in summary.errors if not item.has_subject),
        warnings=tuple(item for item in summary.warnings if not _is_gap(item)),
    )
    if summary.outcome != plan.outcome:
        raise ConfigError(f"{file} is not a valid plan: its outcome does not follow from its content", file=file)
    return plan


def plan_schema() -> dict[str, Any]:
    _, types = msgspec.json.schema_components([Summary, Plan])
    summary, plan = types.pop("Summary"), types.pop("Plan")
    properties = summary["properties"] | {"format_version": {"const": FORMAT_VERSION}} | plan["properties"]
    return {**summary, "title": "argoplan's plan", "description": "", "properties": properties, "$defs": types}


def _is_gap(warning: Problem) -> bool:
    return warning.has_subject and warning.status in (Status.FAILED, Status.NOT_EVALUATED)


def _gaps_in(summary: Summary) -> tuple[Gap, ...]:
    """Of a plan that release 1.0 stored. There, an edit to an app that was already broken was only a warning."""

    def gap(item: Problem, *, fails: bool) -> Gap:
        broken = Cause.BROKEN if fails else Cause.ALREADY_BROKEN
        cause = Cause.NOT_EVALUATED if item.status is Status.NOT_EVALUATED else broken
        made = Gap(Unknown.RESOURCES, cause, item.kind, item.name, item.message, file=item.file, line=item.line)
        tolerated = not fails and bool(item.caused_by)
        return replace(made, touched=fails or tolerated, unplanned=tolerated, caused_by=item.caused_by)

    unknown = Gap(Unknown.DELETIONS, Cause.NOT_EVALUATED, "", "", touched=True)
    return (
        *(gap(item, fails=True) for item in summary.errors if item.has_subject),
        *(gap(item, fails=False) for item in summary.warnings if _is_gap(item)),
        *(
            replace(unknown, kind=item.kind, name=item.name, detail=item.reason, cascades=item.cascades, root=item.root)
            for item in summary.unknown_deletions
        ),
    )
