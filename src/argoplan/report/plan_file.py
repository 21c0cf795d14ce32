"""The Plan as a JSON file, which holds words as well as fields, for the programs that read it."""

import json
from collections import Counter
from typing import Any

import msgspec
from msgspec.structs import replace

from argoplan import limits
from argoplan.errors import ConfigError
from argoplan.model.gaps import Cause, Gap, Unknown
from argoplan.model.notes import Code
from argoplan.model.plan import Outcome, Plan, Problem, Risk, Status
from argoplan.report import wording
from argoplan.report.problems import as_problem, why_unknown

FORMAT_VERSION = 1


class UnknownDeletions(msgspec.Struct, frozen=True):
    """An app, set or root of which we cannot say what goes."""

    kind: str
    name: str
    reason: str
    cascades: bool = False
    root: str = ""


class DeletionWords(msgspec.Struct, frozen=True):
    reason: str
    remedy: str = ""


class FindingWords(msgspec.Struct, frozen=True):
    message: str


class BlockWords(msgspec.Struct, frozen=True):
    subject: str


class Words(msgspec.Struct, frozen=True):
    """The words for a plan's notes. Each object's keys join those of the deletion, finding or block at its place."""

    deletions: tuple[DeletionWords, ...] = ()
    findings: tuple[FindingWords, ...] = ()
    blocks: tuple[BlockWords, ...] = ()
    assumptions: tuple[str, ...] = ()


_WORDED = {"deletions": "Deletion", "findings": "Finding", "blocks": "Block"}


class Summary(msgspec.Struct, frozen=True):
    """The keys that follow from the rest. `errors` and `warnings` list the gaps of resources too."""

    format_version: int
    outcome: Outcome
    errors: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()
    unknown_deletions: tuple[UnknownDeletions, ...] = ()
    risk: Risk = Risk.REVIEW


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
        plan.risk,
    )
    derived, words = msgspec.to_builtins(summary), msgspec.to_builtins(_words(plan))
    document = derived | words | msgspec.to_builtins(plan) | derived
    for key in _WORDED:
        document[key] = [fields | texts for fields, texts in zip(document[key], words[key], strict=True)]
    try:
        return msgspec.json.format(msgspec.json.encode(document), indent=0).decode() + "\n"
    except UnicodeError:  # Half a surrogate pair. Otherwise the two write the same, but this one slowly.
        return json.dumps(document, ensure_ascii=False) + "\n"


def _words(plan: Plan) -> Words:
    return Words(
        tuple(
            DeletionWords(wording.reason(it), wording.phrase(it.keep_by) if it.keep_by else "") for it in plan.deletions
        ),
        tuple(FindingWords(wording.words(item.what)) for item in plan.findings),
        tuple(BlockWords(wording.words(item.what)) for item in plan.blocks),
        tuple(map(wording.phrase, plan.assumptions)),
    )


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
        _fill_in_notes(document, msgspec.convert(document, Words))
        summary, plan = msgspec.convert(document, Summary), msgspec.convert(document, Plan)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise ConfigError(f"{file} is not a valid plan: {error}", file=file) from None
    # Release 1.0, which stored no gaps, gave only the name of a deletion's or a finding's app.
    apps = () if "gaps" in document else plan.applications
    in_root, namesakes = {(app.root, app.name): app.id for app in apps}, Counter(app.name for app in apps)
    ids = {app.name: app.id for app in apps if namesakes[app.name] == 1}
    plan = replace(
        plan,
        deletions=tuple(replace(d, id=in_root.get((d.root, d.application), d.id)) for d in plan.deletions),
        findings=tuple(replace(item, id=ids.get(item.application, item.id)) for item in plan.findings),
        gaps=plan.gaps if "gaps" in document else _gaps_in(summary),
        errors=tuple(item for item in summary.errors if not item.has_subject),
        warnings=tuple(item for item in summary.warnings if not _is_gap(item)),
    )
    if summary.outcome != plan.outcome:
        raise ConfigError(f"{file} is not a valid plan: its outcome does not follow from its content", file=file)
    return plan


def plan_schema() -> dict[str, Any]:
    _, types = msgspec.json.schema_components([Summary, Plan, Words])
    for name in _WORDED.values():
        texts = types.pop(f"{name}Words")
        types[name]["properties"] |= texts["properties"]
        # The notes may be missing: see `_fill_in_notes`.
        types[name]["required"] = [key for key in types[name]["required"] if key not in ("why", "what")]
        types[name]["required"] += texts["required"]
    summary, plan = types.pop("Summary"), types.pop("Plan")
    properties = summary["properties"] | {"format_version": {"const": FORMAT_VERSION}} | plan["properties"]
    properties["assumptions"] = types.pop("Words")["properties"]["assumptions"]
    return {**summary, "title": "argoplan's plan", "description": "", "properties": properties, "$defs": types}


def _fill_in_notes(document: dict[str, Any], words: Words) -> None:
    """Release 1.0 stored only the words, and a later one may have codes that we lack. Then the words stand as notes."""
    codes = [code.value for code in Code]

    def is_known(notes: Any) -> bool:
        return isinstance(notes, list) and all(isinstance(it, dict) and it.get("code") in codes for it in notes)

    def verbatim(text: str) -> dict[str, Any]:
        return {"code": Code.VERBATIM.value, "args": [text]}

    for item, texts in zip(document.get("deletions", ()), words.deletions, strict=True):
        others = [item[key] for key in ("waits_for", "keep_by") if item.get(key)]
        if not is_known(item.get("why")) or not is_known(others):
            item.update(why=[verbatim(texts.reason)], waits_for=None)
            item["keep_by"] = verbatim(texts.remedy) if texts.remedy else None
    for key, field in (("findings", "message"), ("blocks", "subject")):
        for item in document.get(key, ()):
            if not is_known(item.get("what")):
                item["what"] = [verbatim(item[field])]
    if not is_known(document.get("assumed")):
        document["assumed"] = list(map(verbatim, words.assumptions))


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
