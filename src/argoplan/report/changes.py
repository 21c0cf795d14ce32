"""The part of a report that says what differs."""

from collections import Counter
from collections.abc import Iterator, Sequence

from argoplan.model.changes import Action, AppChange, Noise, RootChange
from argoplan.model.plan import Plan
from argoplan.report.document import (
    OPEN_ROWS,
    Line,
    Listing,
    Part,
    Section,
    Span,
    Table,
    Words,
    code,
    codes,
    joined,
    prose,
    strong,
)
from argoplan.report.entries import ALL_SERVED, Children, Entry, app_entries, resource_entries
from argoplan.report.grouping import Block, Group, generalised, group
from argoplan.report.hunks import pieces
from argoplan.report.links import app_url
from argoplan.report.text import agree, count, listed, plural, qualified

_INLINE_NAMES = 5
_OPEN_LINES = 90  # Of diffs that need no click, in all.
_OPEN_GROUP_LINES = 60
_OPEN_IMAGES = 2
_COMPARED_GROUPS = 50
_BESIDES = "besides the common change"
NOISE = {
    Noise.VERSION_LABEL: "version label",
    Noise.CHECKSUM: "checksum",
    Noise.GENERATED_NAME: "generated name",
    Noise.IGNORE_DIFFERENCES: "ignoreDifferences field",
    Noise.LARGE_CRD: "large CRD",
    Noise.RULE: "fold-rule field",
}


class ChangeWriter:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._open_lines = _OPEN_LINES
        self._folded: Counter[Noise] = Counter()

    def parts(self, *, titled: bool) -> list[Part]:
        """`titled` sets them off from what stands above."""
        children = Children(self._plan)
        apps = self._plan.applications
        edited = [app for app in apps if app.action is Action.CHANGED or app.previous]
        added = [app for app in apps if app.action is Action.ADDED and not app.previous]
        sections = [*map(self._root, self._plan.roots), *self._apps(edited, children), *self._apps(added, children)]
        removed = _removed([app for app in apps if app.action is Action.REMOVED and not app.successor])
        parts = [*version_parts(apps), *sections, *removed, *self._noise()]
        if parts and self._plan.context.is_live:
            parts.insert(0, Line([code("-"), " is what the cluster has, and ", code("+"), " what git has."], "small"))
        return [Line(["Changes"], "heading"), *parts] if titled and parts else parts

    def _unfolded(self, entries: list[Entry]) -> list[Entry]:
        self._folded.update(entry.noise for entry in entries if entry.noise)
        return [entry for entry in entries if not entry.noise]

    def _root(self, root: RootChange) -> Section:
        entries = self._unfolded([entry for resource in root.resources for entry in resource_entries(resource, None)])
        holder = [AppChange("", "", "", None, Action.CHANGED)]
        blocks = group(holder, [entries])[0].blocks
        return Section([Line([strong("Root"), " ", code(root.path)]), *self._body(blocks, holder)], name=root.path)

    def _apps(self, apps: list[AppChange], children: Children) -> Iterator[Section]:
        entries = [self._unfolded(app_entries(app, children)) for app in apps]
        quiet = [app for app, own in zip(apps, entries, strict=True) if not own and not _remarks([app])]
        kept = [index for index, app in enumerate(apps) if entries[index] or _remarks([app])]
        apps = [apps[index] for index in kept]
        groups = group(apps, [entries[index] for index in kept])
        largest = [frozenset(item.apps) for item in groups[-_COMPARED_GROUPS:] if len(item.apps) > 1]
        # What most apps share is opened first, although it is printed last.
        bodies = [self._body(item.blocks, apps) for item in reversed(groups[-1:])]
        bodies = [*(self._body(item.blocks, apps) for item in groups[:-1]), *bodies]
        if quiet:
            why = [] if self._plan.context.names_only else [Line(["Only child apps or folded fields differ."])]
            yield Section([*self._heading(quiet, "", []), *why], name=quiet[0].name, rank=1)
        for item, body in zip(groups, bodies, strict=True):
            members = [apps[index] for index in item.apps]
            relation, lacking = _relation(item, groups, largest)
            heading = self._heading(members, relation, [apps[index].title for index in lacking])
            name = members[0].name + (f" and {len(members) - 1:,} more" if members[1:] else "")
            yield Section([*heading, *_remarks(members), *body], name=name, rank=-len(members))

    def _heading(self, apps: Sequence[AppChange], relation: str, lacking: list[str]) -> list[Part]:
        first = apps[0]
        new = "new " if first.action is Action.ADDED and not first.previous else ""
        names = [app.title for app in apps]
        listing: list[Part] = []
        subject: Words
        if len(apps) == 1:
            subject = joined([[strong("New app")] if new else [], [self._name(first)]], " ")
        elif len(apps) <= _INLINE_NAMES:
            subject = [
                strong(count(len(apps), f"{new}app")),
                ": ",
                *joined(([self._name(app)._replace(style="code")] for app in apps), ", "),
            ]
        else:
            subject = [strong(count(len(apps), f"{new}app")), *([", all but ", *codes(lacking, 4)] if lacking else [])]
            listing = [Section([Line(codes(names, 100))], codes(names, 3), rank=1, optional=True)]
        causes = list(dict.fromkeys(file for app in apps for file in app.caused_by))
        facts: list[Words] = [
            subject,
            [relation] if relation else [],
            *([] if relation == _BESIDES else [_owner(apps), _clusters(apps), _sync(apps)]),
            ["from ", *codes(causes, 2, max(app.more_causes for app in apps))] if causes else [],
        ]
        return [Line(joined(facts, " · ")), *listing]

    def _name(self, app: AppChange) -> Span:
        return Span(app.title, "name", app_url(self._plan.context.argocd_url, app))

    def _body(self, blocks: list[Block], apps: Sequence[AppChange]) -> list[Part]:
        parts: list[Part] = []
        lines = 0
        definitions = [block for block in blocks if block.note.endswith(ALL_SERVED)]
        images = [block for block in blocks if _is_in_version_table(block, apps)]
        images = images if len(images) > _OPEN_IMAGES else []
        others = [block for block in blocks if not block.note.endswith(ALL_SERVED) and block not in images]
        for block in sorted(others, key=lambda block: bool(block.hunks)):
            part, length = _block(block, apps)
            parts.append(part)
            lines += length
        if images:
            summary = [f"{len(images):,} workloads change only their images, as in the table"]
            parts.append(Section([_block(block, apps)[0] for block in images], summary, name="images"))
        parts += _definitions(definitions, apps)
        if lines <= max(min(self._open_lines, _OPEN_GROUP_LINES), 2):
            self._open_lines -= lines
            return parts
        kinds = list(dict.fromkeys(block.kind for block in blocks))
        return [Section(parts, [*codes(kinds, 5), f" · {count(lines, 'line')}"], name=", ".join(kinds[:5]))]

    def _noise(self) -> list[Part]:
        counts = [count(self._folded[noise], noun) for noise, noun in NOISE.items() if self._folded[noise]]
        notes: list[Words] = [[f"Folded: {', '.join(counts)} (", code("--no-fold"), " shows them)"]] if counts else []
        if number := self._plan.stats.random_fields:
            notes.append(
                [f"Left out: {count(number, 'field')} that {agree(number, 'differs', 'differ')} on every render"]
            )
        return [Line(joined(notes, " · "), "small")] if notes else []


def _relation(item: Group, groups: list[Group], largest: list[frozenset[int]]) -> tuple[str, list[int]]:
    """How a group stands to one that holds all its apps and more, and the few of those that it lacks."""
    wider = next(
        (apps for apps in reversed(largest) if len(apps) > len(item.apps) and apps.issuperset(item.apps)), None
    )
    if wider:
        lacking = sorted(wider.difference(item.apps)) if len(wider) < 2 * len(item.apps) else []
        return _BESIDES, lacking
    members = frozenset(item.apps) if len(item.apps) > 1 and item is groups[-1] else frozenset()
    return "common to all" if any(members.issuperset(other.apps) for other in groups[:-1] if members) else "", []


def _block(block: Block, apps: Sequence[AppChange]) -> tuple[Part, int]:
    """With its number of lines."""
    label = _label(block, apps)
    shown = list(pieces(block.hunks, narrow=True))
    name = f"{block.kind} {block.spots[0].name}"
    part = Section([Line(label), Listing(shown, "diff")], name=name) if shown else Line(label, "bullet")
    return part, 1 + sum(map(len, shown))


def _is_in_version_table(block: Block, apps: Sequence[AppChange]) -> bool:
    moves = [move for move in apps[block.spots[0].app].versions if move.kind == "image"]
    edits = {f"-image: {move.name}:{move.old}\n+image: {move.name}:{move.new}" for move in moves}
    return bool(block.hunks) and not block.note and all(hunk.partition("\n")[2] in edits for hunk in block.hunks)


def _label(block: Block, apps: Sequence[AppChange]) -> Words:
    places = {(spot.namespace, spot.name) for spot in block.spots}
    if len(places) == 1:
        names = [qualified(*places.pop())]
    else:
        literal = list(dict.fromkeys(spot.name for spot in block.spots))
        general = list(dict.fromkeys(generalised(spot.name, apps[spot.app]) for spot in block.spots))
        names = min(literal, general, key=len)
    kind = block.kind if len(names) == 1 else plural(block.kind)
    return joined([[prose(kind), " ", *codes(names, 3)], [prose(block.note)] if block.note else []], " · ")


def _owner(apps: Sequence[AppChange]) -> Words:
    owner = apps[0].owner
    if not owner or any(app.owner != owner for app in apps):
        return []
    kind, _, name = owner.partition("/")
    return ["set " if kind == "ApplicationSet" else "under ", code(name)]


def _definitions(blocks: list[Block], apps: Sequence[AppChange]) -> list[Part]:
    lines = [Line(_label(block, apps), "bullet") for block in blocks]
    return [Section(lines, [f"{len(lines):,} large CRDs change, {ALL_SERVED}"], name="CRDs")] if lines[1:] else [*lines]


def _clusters(apps: Sequence[AppChange]) -> Words:
    clusters = list(dict.fromkeys(app.cluster for app in apps if app.cluster))
    if len(clusters) > 1:
        return [count(len(clusters), "cluster")]
    return ["on ", code(clusters[0])] if clusters else []


def _sync(apps: Sequence[AppChange]) -> Words:
    manual = sum(not app.automated for app in apps)
    return ["auto-sync" if not manual else "manual sync" if manual == len(apps) else f"{manual:,} with manual sync"]


def _remarks(apps: Sequence[AppChange]) -> list[Part]:
    unread = sorted({path for app in apps for path in app.unread})
    remarks: list[Words] = [
        [strong("Fixed:"), " does not render at the base, so there is nothing to compare with."]
        if all(app.head_known and not app.base_known for app in apps)
        else [],
        ["Not rendered, so the effect on resources is unknown."] if not any(app.head_known for app in apps) else [],
        [strong("Changed, unread:"), " ", *codes(unread, 5), " (encrypted, so the effect is unknown)."]
        if unread
        else [],
    ]
    return [Line(words) for words in remarks if words]


def _removed(apps: list[AppChange]) -> list[Part]:
    if not apps:
        return []
    number = sum(len(app.resources) for app in apps)
    unknown = "" if all(app.base_known for app in apps) else "others unknown" if number else "resources unknown"
    causes = list(dict.fromkeys(file for app in apps for file in app.caused_by))
    facts: list[Words] = [
        [strong(f"{count(len(apps), 'app')} removed"), ": ", *codes([app.title for app in apps], _INLINE_NAMES)],
        [listed([count(number, "resource") if number or not unknown else "", unknown])],
        ["from ", *codes(causes, 2)] if causes else [],
    ]
    return [Line(joined(facts, " · "))]


def version_parts(apps: Sequence[AppChange]) -> list[Part]:
    """A lone image bump is plain from its diff."""
    users: dict[tuple[str, str, str, str], list[str]] = {}
    for app in apps:
        for move in app.versions:
            users.setdefault((move.kind, move.name, move.old, move.new), []).append(app.title)
    if not users or (len(users) == len(apps) == 1 and next(iter(users))[0] == "image"):
        return []
    rows: list[list[Words]] = [
        [
            [prose(kind), " ", code(name)],
            [code(old)],
            [code(new)],
            [code(names[0])] if len(names) == 1 else [f"{len(names):,}"],
        ]
        for (kind, name, old, new), names in sorted(users.items())
    ]
    table = Table([["Version of"], ["From"], ["To"], ["Apps"]], rows)
    summary = [f"{len(rows):,} versions change"] if len(rows) > OPEN_ROWS else []
    return [Section([table], summary, name="versions")]
