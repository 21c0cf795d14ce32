"""The part of a report that says what is deleted, and what the guard makes of it."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from argoplan.model.notes import Note
from argoplan.model.plan import Plan
from argoplan.model.risks import Deletion, Finding, Rule, When
from argoplan.report import wording
from argoplan.report.document import (
    OPEN_ROWS,
    Line,
    Part,
    Section,
    Table,
    Words,
    code,
    codes,
    joined,
    prose,
    strong,
)
from argoplan.report.problems import unknown_deletion_parts
from argoplan.report.text import agree, count, location, plural, qualified
from argoplan.report.verdict import apps_and_resources

_MOST_CAUSES = 3
_TITLES = {When.MERGE: "Deleted on merge", When.LATER: "Deleted later", When.NEVER: "Left behind"}
_LIVE_TITLES = _TITLES | {When.MERGE: "Deleted by the next sync"}


def deletion_parts(plan: Plan) -> list[Part]:
    parts: list[Part] = []
    for when, title in (_LIVE_TITLES if plan.context.is_live else _TITLES).items():
        items = [item for item in plan.deletions if item.when is when and not item.superseded]
        if items:
            items.sort(key=lambda item: (not item.stateful, not item.is_app, item.application, item.kind, item.name))
            heading = Line([f"{title}: {apps_and_resources(items)}"], "heading")
            cause = [] if parts else [_emptied_line(item) for item in emptied_sets(plan)]
            parts.append(Section([heading, *cause, *_deletions(items, plan)], name=title))
    parts += unknown_deletion_parts(plan)
    parts += _blocks(plan)
    if plan.assumptions:
        assumed = joined(([prose(wording.phrase(each))] for each in plan.assumptions[:OPEN_ROWS]), " ")
        parts.append(Line(["Not visible in git, so assumed: ", *assumed], "small"))
    return parts


def emptied_sets(plan: Plan) -> list[Finding]:
    """The likeliest cause of a mass deletion, which therefore stands above it and not among the findings."""
    is_listed = any(not item.superseded for item in plan.deletions)
    return [item for item in plan.findings if item.rule == Rule.SET_EMPTIED and is_listed][:_MOST_CAUSES]


def _emptied_line(item: Finding) -> Line:
    where: Words = [" at ", code(location(item.file, item.line))] if item.file else []
    return Line([strong("Finding:"), " ", prose(wording.words(item.what)), *where, "."])


def _deletions(items: list[Deletion], plan: Plan) -> Iterator[Part]:
    if len(items) <= OPEN_ROWS:
        yield _each(items, plan)
    else:
        yield _by_cluster(items)
        yield from _reasons(items)
    dearest = [item for item in items if item.stateful] or [item for item in items if not item.is_app] or items
    remedies = Counter(wording.phrase(item.keep_by, many=len(dearest) > 1) for item in dearest if item.keep_by)
    if remedies:
        kept = "the data" if items[0].stateful else agree(len(items), "it", "them")
        yield Line([f"To keep {kept}: ", *joined(([prose(text)] for text, _ in remedies.most_common(2)), "; "), "."])
    if len(items) > OPEN_ROWS:
        yield Section(_by_app(items, plan), [f"All {apps_and_resources(items)}"], name="the list of them", rank=1)


def _each(items: list[Deletion], plan: Plan) -> Table:
    rows: list[list[Words]] = [
        [
            joined([[prose(item.kind)], [code(_name(item))], [strong("holds data")] if item.stateful else []], " "),
            [code(plan.title_of(item.id, item.application), item.id)] if item.application else [],
            [code(item.cluster)] if item.cluster else [],
            _reason(item),
        ]
        for item in items
    ]
    return Table([["What"], ["App"], ["Cluster"], ["Why"]], rows)


def _name(item: Deletion) -> str:
    return item.name if item.is_app else qualified(item.namespace, item.name)


def _reason(item: Deletion, *, many: bool = False) -> Words:
    text = prose(wording.reason(item, many=many))
    return [text] if item.certain else [strong("May be deleted:"), " ", text]


def _by_cluster(items: list[Deletion]) -> Table:
    with_data = [kind for kind, _ in Counter(item.kind for item in items if item.stateful).most_common(3)]
    columns = ["Application"] * any(item.is_app for item in items) + with_data
    counts: dict[str, Counter[str | None]] = {}
    for item in items:
        column = item.kind if item.is_app or item.kind in with_data else None
        counts.setdefault(item.cluster, Counter())[column] += 1
    clusters = sorted(counts, key=lambda name: (-counts[name].total(), name))
    labelled: list[tuple[Words, Counter[str | None]]] = [([code(name)], counts[name]) for name in clusters]
    if len(labelled) > OPEN_ROWS:
        rest = labelled[OPEN_ROWS - 1 :]
        labelled[OPEN_ROWS - 1 :] = [([f"{len(rest):,} more"], sum((kinds for _, kinds in rest), Counter()))]
    rows: list[list[Words]] = [
        [label, *([strong(f"{kinds[k]:,}") if k in with_data else f"{kinds[k]:,}"] for k in (*columns, None))]
        for label, kinds in labelled
    ]
    head: list[Words] = [["Apps" if kind == "Application" else prose(plural(kind))] for kind in columns]
    return Table([["Cluster"], *head, ["Other"]], rows)


def _reasons(items: list[Deletion]) -> Iterator[Line]:
    alike: dict[object, list[Deletion]] = {}
    for item in items:
        general = _of_any_app(item)
        alike.setdefault((item.certain, general.why, general.waits_for), []).append(item)
    ordered = sorted(alike.values(), key=lambda these: (not these[0].is_app, -len(these)))
    for these in ordered[:4]:
        shown = these[0] if len({(item.why, item.waits_for) for item in these}) == 1 else _of_any_app(these[0])
        yield Line([f"{apps_and_resources(these)}: ", *_reason(shown, many=len(these) > 1)], "bullet")
    if rest := [item for these in ordered[4:] for item in these]:
        yield Line([f"{apps_and_resources(rest)}: other reasons"], "bullet")


def _of_any_app(item: Deletion) -> Deletion:
    def general(each: Note) -> Note:
        return Note(each.code, tuple("each app" if arg == item.application else arg for arg in each.args))

    return replace(item, why=tuple(map(general, item.why)), waits_for=item.waits_for and general(item.waits_for))


def _by_app(items: list[Deletion], plan: Plan) -> list[Part]:
    """A line for each app, that names what holds data."""
    apps: dict[tuple[str, str, str], list[Deletion]] = {}
    for item in items:
        apps.setdefault((item.application, item.cluster, item.id), []).append(item)
    lines: list[Part] = []
    for (app, _, app_id), these in apps.items():
        resources = [item for item in these if not (item.is_app and item.name == app)]
        named = [item for item in resources if item.stateful or len(apps) <= OPEN_ROWS][:100]
        words: list[Words] = [[prose(item.kind), " ", code(_name(item))] for item in named]
        if rest := len(resources) - len(named):
            words.append([f"{rest:,} more" if named else count(rest, "resource")])
        owner: Words = [code(plan.title_of(app_id, app), app_id)] if app else ["Root objects"]
        lines.append(Line(joined([owner, joined(words, ", ")], ": "), "bullet"))
    return lines


def _blocks(plan: Plan) -> list[Part]:
    parts: list[Part] = []
    for approved in (False, True):
        if blocks := [block for block in plan.blocks if block.approved is approved]:
            reasons = codes(list(dict.fromkeys(block.reason for block in blocks)), 3)
            subjects = codes([wording.words(block.what) for block in blocks], 2)
            approver: Words = [" by ", code(plan.context.approved_by)] if plan.context.approved_by else []
            lead: Words = [strong("Approved"), *approver, " under "] if approved else [strong("Blocked"), " by "]
            parts.append(Line([*lead, *reasons, ": ", *subjects, "."]))
    return parts
