"""The parts of a report that say what is deleted, what is broken and what looks wrong."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from argoplan.model.plan import Plan, Problem, Status
from argoplan.model.risks import Deletion, Finding, Rule, When
from argoplan.report.document import Line, Listing, Part, Section, Table, Words, code, codes, joined, prose, strong
from argoplan.report.text import agree, clip, count, location, plural, qualified, sentence
from argoplan.report.verdict import apps_and_resources

_OPEN_ROWS = 8
_OPEN_PROBLEMS = 3
_MESSAGE_LINES = 12
_MESSAGE_WIDTH = 110
_TITLES = {When.MERGE: "Deleted on merge", When.LATER: "Deleted later", When.NEVER: "Left behind"}


def risk_parts(plan: Plan) -> list[Part]:
    return [*_deletion_parts(plan), *_error_parts(plan), *_finding_parts(plan)]


def _deletion_parts(plan: Plan) -> list[Part]:
    parts: list[Part] = []
    for when, title in _TITLES.items():
        items = [item for item in plan.deletions if item.when is when and not item.superseded]
        if items:
            items.sort(key=lambda item: (not item.stateful, not _is_app(item), item.application, item.kind, item.name))
            heading = Line([f"{title}: {apps_and_resources(items)}"], "heading")
            cause = [] if parts else [_emptied_line(item) for item in _emptied_sets(plan)]
            parts.append(Section([heading, *cause, *_deletions(items)], name=title))
    if plan.unknown_deletions:
        lines = [
            Line([prose(item.kind), " ", code(item.name), ": ", prose(item.reason)], "bullet")
            for item in plan.unknown_deletions
        ]
        parts.append(Section([Line(["Deletions unknown"], "heading"), *_few(lines, "app")], name="unknown deletions"))
    parts += _blocks(plan)
    if number := sum(item.superseded and item.when is not When.NEVER for item in plan.deletions):
        what = agree(number, "ConfigMap or Secret gives way to its", "ConfigMaps or Secrets give way to their")
        parts.append(Line([f"{number:,} generated {what} {agree(number, 'successor', 'successors')}."], "small"))
    if plan.assumptions:
        assumed = joined(([prose(text)] for text in plan.assumptions[:_OPEN_ROWS]), " ")
        parts.append(Line(["Not visible in git, so assumed: ", *assumed], "small"))
    return parts


def _emptied_sets(plan: Plan) -> list[Finding]:
    """The likeliest cause of a mass deletion, which therefore stands above it and not among the findings."""
    is_listed = any(not item.superseded for item in plan.deletions)
    return [item for item in plan.findings if item.rule == Rule.SET_EMPTIED and is_listed][:_OPEN_PROBLEMS]


def _emptied_line(item: Finding) -> Line:
    where: Words = [" at ", code(location(item.file, item.line))] if item.file else []
    return Line([strong("Finding:"), " ", prose(item.message), *where, "."])


def _is_app(item: Deletion) -> bool:
    return item.kind == "Application"


def _deletions(items: list[Deletion]) -> Iterator[Part]:
    if len(items) <= _OPEN_ROWS:
        yield _each(items)
    else:
        yield _by_cluster(items)
        yield from _reasons(items)
    remedies = Counter(item.remedy for item in ([item for item in items if item.stateful] or items) if item.remedy)
    if remedies:
        kept = "the data" if items[0].stateful else agree(len(items), "it", "them")
        yield Line([f"To keep {kept}: ", *joined(([prose(text)] for text, _ in remedies.most_common(2)), "; "), "."])
    if len(items) > _OPEN_ROWS:
        yield Section(_by_app(items), [f"All {apps_and_resources(items)}"], name="the list of them", rank=1)


def _each(items: list[Deletion]) -> Table:
    rows: list[list[Words]] = [
        [
            joined([[prose(item.kind)], [code(_name(item))], [strong("holds data")] if item.stateful else []], " "),
            [code(item.application)] if item.application else [],
            [code(item.cluster)] if item.cluster else [],
            _reason(item),
        ]
        for item in items
    ]
    return Table([["What"], ["App"], ["Cluster"], ["Why"]], rows)


def _name(item: Deletion) -> str:
    return item.name if _is_app(item) else qualified(item.namespace, item.name)


def _reason(item: Deletion) -> Words:
    return [prose(item.reason)] if item.certain else [strong("May be deleted:"), " ", prose(item.reason)]


def _by_cluster(items: list[Deletion]) -> Table:
    with_data = [kind for kind, _ in Counter(item.kind for item in items if item.stateful).most_common(3)]
    columns = ["Application"] * any(map(_is_app, items)) + with_data
    counts: dict[str, Counter[str | None]] = {}
    for item in items:
        counts.setdefault(item.cluster, Counter())[item.kind if item.kind in columns else None] += 1
    clusters = sorted(counts, key=lambda name: (-counts[name].total(), name))
    labelled: list[tuple[Words, Counter[str | None]]] = [([code(name)], counts[name]) for name in clusters]
    if len(labelled) > _OPEN_ROWS:
        rest = labelled[_OPEN_ROWS - 1 :]
        labelled[_OPEN_ROWS - 1 :] = [([f"{len(rest):,} more"], sum((kinds for _, kinds in rest), Counter()))]
    rows: list[list[Words]] = [
        [label, *([strong(f"{kinds[k]:,}") if k in with_data else f"{kinds[k]:,}"] for k in (*columns, None))]
        for label, kinds in labelled
    ]
    head: list[Words] = [["Apps" if kind == "Application" else prose(plural(kind))] for kind in columns]
    return Table([["Cluster"], *head, ["Other"]], rows)


def _reasons(items: list[Deletion]) -> Iterator[Line]:
    alike: dict[tuple[bool, str], list[Deletion]] = {}
    for item in items:
        alike.setdefault((item.certain, _without(item.reason, item.application)), []).append(item)
    ordered = sorted(alike.items(), key=lambda pair: (not _is_app(pair[1][0]), -len(pair[1])))
    for (_, reason), these in ordered[:4]:
        words = _reason(these[0])[:-1]
        text = these[0].reason if len({item.reason for item in these}) == 1 else reason
        text = _of_many(text) if these[1:] else text
        yield Line([f"{apps_and_resources(these)}: ", *words, prose(text)], "bullet")
    if rest := [item for _, these in ordered[4:] for item in these]:
        yield Line([f"{apps_and_resources(rest)}: other reasons"], "bullet")


def _of_many(reason: str) -> str:
    return re.sub(r" it$", " them", re.sub(r"^its app ", "their app ", re.sub(r"^it is ", "each is ", reason)))


def _without(text: str, app: str) -> str:
    return " ".join("{app}" if word == app else word for word in text.split(" "))


def _by_app(items: list[Deletion]) -> list[Part]:
    """A line for each app, that names what holds data."""
    apps: dict[tuple[str, str], list[Deletion]] = {}
    for item in items:
        apps.setdefault((item.application, item.cluster), []).append(item)
    lines: list[Part] = []
    for (app, _), these in apps.items():
        resources = [item for item in these if not (_is_app(item) and item.name == app)]
        named = [item for item in resources if item.stateful or len(apps) <= _OPEN_ROWS][:100]
        words: list[Words] = [[prose(item.kind), " ", code(_name(item))] for item in named]
        if rest := len(resources) - len(named):
            words.append([f"{rest:,} more" if named else count(rest, "resource")])
        lines.append(Line(joined([[code(app)] if app else ["Root objects"], joined(words, ", ")], ": "), "bullet"))
    return lines


def _blocks(plan: Plan) -> list[Part]:
    parts: list[Part] = []
    for approved in (False, True):
        if blocks := [block for block in plan.blocks if block.approved is approved]:
            reasons = codes(list(dict.fromkeys(block.reason for block in blocks)), 3)
            subjects = codes([block.subject for block in blocks], 2)
            approver: Words = [" by ", code(plan.context.approved_by)] if plan.context.approved_by else []
            lead: Words = [strong("Approved"), *approver, " under "] if approved else [strong("Blocked"), " by "]
            parts.append(Line([*lead, *reasons, ": ", *subjects, "."]))
    return parts


def _error_parts(plan: Plan) -> list[Part]:
    parts: list[Part] = []
    for unevaluated in (False, True):
        problems = [item for item in plan.errors if (item.status is Status.NOT_EVALUATED) is unevaluated]
        sections = [_error(alike, plan) for alike in _alike(problems)]
        if sections:
            heading = Line(["Not evaluated" if unevaluated else "Failures"], "heading")
            rest = sections[_OPEN_PROBLEMS:]
            more = [Section(rest, [f"{len(rest):,} more"], rank=1)] if rest[1:] else rest
            parts.append(Section([heading, *sections[:_OPEN_PROBLEMS], *more], name="failures"))
    return parts


def _alike(problems: Sequence[Problem]) -> list[list[Problem]]:
    alike: dict[tuple[str, Status, str | None, str], list[Problem]] = {}
    for item in problems:
        message = item.message.replace(item.name, "") if item.name else item.message
        alike.setdefault((item.kind, item.status, item.file, message), []).append(item)
    return list(alike.values())


def _subject(alike: list[Problem]) -> Words:
    first = alike[0]
    if first.kind in ("Run", "Config"):
        return [code(location(first.file, first.line))] if first.file else []
    kind = first.kind if len(alike) == 1 else count(len(alike), first.kind)
    where: Words = [" at ", code(location(first.file, first.line))] if first.file else []
    return [prose(kind), " ", *codes([item.name for item in alike], 5), *where]


def _error(alike: list[Problem], plan: Plan) -> Section:
    first = alike[0]
    causes = list(dict.fromkeys(file for item in alike for file in item.caused_by))
    lines = [clip(line, 1000) for line in first.message.strip("\n").split("\n")]
    if len(lines) > _MESSAGE_LINES + 1:
        half = _MESSAGE_LINES // 2
        lines[half:-half] = [f"… {len(lines) - _MESSAGE_LINES:,} lines …"]
    lines = [piece for line in lines for piece in _wrapped(line)]
    subject = joined([_subject(alike), ["from ", *codes(causes, 3)] if causes else []], " · ")
    parts: list[Part] = [*([Line(subject)] if subject else []), Listing([[line] for line in lines], "text")]
    if first.kind not in ("Run", "Config"):
        again: Words = []
        if first.kind == "Application" and plan.context.command:
            again = [" Reproduce: ", code(shlex.join([*plan.context.command, f"--app={first.name}"]))]
        whose = agree(len(alike), "Its", "Their")
        parts.append(Line([f"{whose} effect is unknown, and is not counted as a deletion.", *again]))
    return Section(parts, name=first.name)


def _wrapped(line: str) -> list[str]:
    """Go's tools chain their errors on one line, with the cause last, where a comment would scroll it out of sight."""
    first, *links = re.split(r"(?<=:) ", line)
    pieces = [first]
    for link in links:
        if len(pieces[-1]) + len(link) < _MESSAGE_WIDTH:
            pieces[-1] += f" {link}"
        else:
            pieces.append(f"  {link}")
    return pieces


def _finding_parts(plan: Plan) -> list[Part]:
    alike: dict[tuple[str, str], list[Finding]] = {}
    shown_above = _emptied_sets(plan)
    for item in (item for item in plan.findings if item not in shown_above):
        message = item.message.replace(item.application, "") if item.application else item.message
        alike.setdefault((item.rule, message), []).append(item)
    lines = []
    for first, *others in alike.values():
        apps = [item.application for item in (first, *others) if item.application]
        facts: list[Words] = [
            [prose(sentence(first.message))],
            ["in ", *codes(apps, 3)] if apps and (others or apps[0] not in first.message.split()) else [],
            [code(location(first.file, first.line))] if first.file else [],
            [code(first.rule)],
        ]
        lines.append(Line(joined(facts, " · "), "bullet"))
    return [Section([Line(["Findings"], "heading"), *_few(lines, "finding")], name="findings")] if lines else []


_WARNINGS = {
    Status.FAILED: " is broken at the base as well",
    Status.NOT_EVALUATED: " is not evaluated",
    Status.FIXED: " is broken at the base, and fixed here",
    Status.NOTICE: "",
}


def warning_parts(plan: Plan) -> list[Part]:
    """What a fixed or already broken app said is a click away: it is no news about this change."""
    parts: list[Part] = []
    for alike in _alike(plan.warnings):
        first = alike[0]
        state = _WARNINGS[first.status].replace(" is ", agree(len(alike), " is ", " are "))
        subject = [*_subject(alike), *([state] if state and first.kind not in ("Run", "Config") else [])]
        if first.status in (Status.FAILED, Status.FIXED):
            message = Listing([[clip(line, 1000)] for line in first.message.split("\n")[:_MESSAGE_LINES]], "text")
            parts.append(Section([message], subject or ["Broken at the base"], name=first.name))
        else:
            parts.append(Line(joined([subject, [prose(first.message)]], ": "), "bullet"))
    return [Section([Line(["Notes"], "heading"), *_few(parts, "note")], name="notes")] if parts else []


def _few(parts: Sequence[Part], noun: str) -> list[Part]:
    rest = parts[_OPEN_ROWS:]
    return [*parts[:_OPEN_ROWS], *([Section(rest, [count(len(rest), f"more {noun}")], rank=1)] if rest else [])]
