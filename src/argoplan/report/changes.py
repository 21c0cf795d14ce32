"""The part of a report that says what differs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from argoplan.model.changes import Action, AppChange, Noise, RootChange, VersionChange, with_own_changes
from argoplan.model.plan import Plan
from argoplan.model.risks import When
from argoplan.report.document import (
    OPEN_ROWS,
    Line,
    Listing,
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
from argoplan.report.grouping import Block, Entry, app_entries, group, listed_apps, resource_entries
from argoplan.report.headings import contents, heading, relation_of, remarks_on, removed_parts
from argoplan.report.hunks import pieces
from argoplan.report.text import agree, count, plural, qualified
from argoplan.report.topics import TITLES, Topic, overview

_OPEN_LINES = 90  # Of diffs that need no click, in all.
_OPEN_GROUP_LINES = 60
_OPEN_IMAGES = 2
_OPEN_VERSIONS = 10
_COMPARED_GROUPS = 50
_NUMBERED = re.compile(r"v?(\d{1,3}(?:\.\d{1,9}){1,3})(?![\d.])")  # Not a date or a commit.
_SIGNS = {Action.REMOVED: "-", Action.ADDED: "+", Action.CHANGED: "~"}
NOISE = {
    Noise.VERSION_LABEL: "version label",
    Noise.CHECKSUM: "checksum",
    Noise.GENERATED_NAME: "generated name",
    Noise.IGNORE_DIFFERENCES: "ignoreDifferences field",
    Noise.LARGE_CRD: "large CRD",
    Noise.LARGE_DATA: "large file",
    Noise.RULE: "fold-rule field",
}


class ChangeWriter:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._listed = listed_apps(plan)
        self._open_lines = _OPEN_LINES
        self._folded: Counter[Noise] = Counter()
        self._has_closed = False
        self._apps_shown = with_own_changes(plan.applications)
        self._is_bump = any(not _is_image(move) for app in plan.applications for move in app.versions)
        self._manual_parents = {(app.root, f"Application/{app.name}") for app in plan.applications if not app.automated}

    def lead(self) -> list[Part]:
        """The versions of a bump, which stand above all else."""
        return version_parts(self._plan.applications) if self._is_bump and not self._plan.context.names_only else []

    def parts(self, *, titled: bool) -> list[Part]:
        """`titled` sets them off from what stands above."""
        parts = self._names() if self._plan.context.names_only else self._diffs()
        if parts and self._plan.context.is_live:
            parts.insert(0, Line([code("-"), " is what the cluster has, and ", code("+"), " what git has."], "small"))
        return [Line(["Changes"], "heading"), *parts] if titled and parts else parts

    def _names(self) -> list[Part]:
        """A line for every app, however many there are."""
        apps = sorted(self._apps_shown, key=lambda app: list(_SIGNS).index(app.action))
        lines = [[f"{_SIGNS[app.action]} {app.title}"] for app in apps]
        return [*map(self._root, self._plan.roots), *([Listing(lines, "diff")] if lines else [])]

    def _diffs(self) -> list[Part]:
        apps = self._apps_shown
        edited = [app for app in apps if app.action is Action.CHANGED or app.previous]
        added = [app for app in apps if app.action is Action.ADDED and not app.previous]
        sections = [*map(self._root, self._plan.roots), *self._apps(edited), *self._new(added)]
        removed = removed_parts([app for app in apps if app.action is Action.REMOVED and not app.successor])
        versions = [] if self._is_bump else version_parts(apps)
        summed_up = overview(edited, whole=self._is_bump or self._has_closed)
        return [*versions, *summed_up, *sections, *removed, *self._noise()]

    def _unfolded(self, entries: list[Entry]) -> list[Entry]:
        self._folded.update(entry.noise for entry in entries if entry.noise)
        return [entry for entry in entries if not entry.noise]

    def _root(self, root: RootChange) -> Section:
        entries = self._unfolded([entry for resource in root.resources for entry in resource_entries(resource, None)])
        holder = [AppChange("", "", "", None, Action.CHANGED)]
        blocks = group(holder, [entries])[0].blocks
        return Section([Line([strong("Root"), " ", code(root.path)]), *self._body(blocks, holder)], name=root.path)

    def _apps(self, apps: list[AppChange]) -> Iterator[Section]:
        entries = [self._unfolded(app_entries(app, self._listed)) for app in apps]
        quiet = [app for app, own in zip(apps, entries, strict=True) if not own and not remarks_on([app])]
        kept = [index for index, app in enumerate(apps) if entries[index] or remarks_on([app])]
        apps = [apps[index] for index in kept]
        groups = group(apps, [entries[index] for index in kept])
        largest = [frozenset(item.apps) for item in groups[-_COMPARED_GROUPS:] if len(item.apps) > 1]
        # What most apps share is opened first, although it is printed last.
        bodies = [self._body(item.blocks, apps) for item in reversed(groups[-1:])]
        bodies = [*(self._body(item.blocks, apps) for item in groups[:-1]), *bodies]
        url = self._plan.context.argocd_url
        if quiet:
            why = Line(["Only folded fields differ."])
            yield Section([*heading(quiet, "", [], url), *self._waiting(quiet), why], name=quiet[0].name, rank=1)
        for item, body in zip(groups, bodies, strict=True):
            members = [apps[index] for index in item.apps]
            relation, lacking = relation_of(item, groups, largest)
            above = heading(members, relation, [apps[index].title for index in lacking], url)
            name = members[0].name + (f" and {len(members) - 1:,} more" if members[1:] else "")
            yield Section([*above, *self._waiting(members), *remarks_on(members), *body], name=name, rank=-len(members))

    def _waiting(self, apps: Sequence[AppChange]) -> list[Part]:
        """A parent has no section for its child's spec, so the child says that the merge alone will not apply it."""
        edited = (app for app in apps if app.diff and app.owner and (app.root, app.owner) in self._manual_parents)
        parents = list(dict.fromkeys(str(app.owner).partition("/")[2] for app in edited))
        return [Line(["The new spec waits for a manual sync of ", *codes(parents, 3), "."])] if parents else []

    def _new(self, apps: list[AppChange]) -> Iterator[Section]:
        """Every line of a new app is new, so it is named and its resources counted, with the rest a click away."""
        by_owner: dict[str | None, list[AppChange]] = {}
        for app in apps:
            by_owner.setdefault(app.owner, []).append(app)
        for members in by_owner.values() if len(by_owner) <= OPEN_ROWS else [apps]:
            manifests: list[Part] = []
            for item in reversed(group(members, [self._unfolded(app_entries(app, self._listed)) for app in members])):
                names = [members[index].title for index in item.apps]
                above = [Line([strong("In"), " ", *codes(names, 3)])] if members[1:] else []
                blocks = [_block(block, members)[0] for block in item.blocks]
                manifests.append(Section([*above, *blocks], name=names[0], rank=-len(names)))
            above_all = [*heading(members, "", [], self._plan.context.argocd_url), *remarks_on(members)]
            above_all += self._waiting(members)
            folded = Section(manifests, contents(members), name="their manifests", rank=2)
            yield Section([*above_all, folded], name=members[0].name, rank=-len(members))

    def _body(self, blocks: list[Block], apps: Sequence[AppChange]) -> list[Part]:
        """In the order of risk. Where that is long, each topic is closed by itself."""
        by_topic: dict[Topic, list[Block]] = {}
        for block in sorted(blocks, key=lambda block: (block.topic, bool(block.hunks))):
            by_topic.setdefault(block.topic, []).append(block)
        bodies = {topic: _topic_body(own, apps) for topic, own in by_topic.items()}
        room = max(min(self._open_lines, _OPEN_GROUP_LINES), 2)
        is_short = sum(lines for _, lines in bodies.values()) <= room
        parts: list[Part] = []
        for topic, (body, lines) in bodies.items():
            if is_short or (topic is Topic.APPLICATION and lines <= room):
                self._open_lines -= lines
                parts += body
            else:
                self._has_closed = True
                kinds = list(dict.fromkeys(block.kind for block in by_topic[topic]))
                summary: Words = [strong(TITLES[topic]), " · ", *codes(kinds, 4), f" · {count(lines, 'line')}"]
                if len(body) == 1 and isinstance(body[0], Section) and body[0].summary:  # One click is enough.
                    summary, body = [strong(TITLES[topic]), " · ", *body[0].summary], list(body[0].parts)
                parts.append(Section(body, summary, name=", ".join(kinds[:5]), rank=topic))
        return parts

    def _noise(self) -> list[Part]:
        counts = [count(self._folded[noise], noun) for noise, noun in NOISE.items() if self._folded[noise]]
        notes: list[Words] = [[f"Folded: {', '.join(counts)} (", code("--no-fold"), " shows them)"]] if counts else []
        if number := self._plan.stats.random_fields:
            notes.append(
                [f"Left out: {count(number, 'field')} that {agree(number, 'differs', 'differ')} on every render"]
            )
        if number := sum(item.superseded and item.when is not When.NEVER for item in self._plan.deletions):
            what = agree(number, "ConfigMap or Secret gives way to its", "ConfigMaps or Secrets give way to their")
            notes.append([f"{number:,} generated {what} {agree(number, 'successor', 'successors')}"])
        return [Line(joined(notes, " · "), "small")] if notes else []


def _topic_body(blocks: list[Block], apps: Sequence[AppChange]) -> tuple[list[Part], int]:
    """With the number of its lines."""
    images = [block for block in blocks if block.only_images]
    has_many = len(images) > _OPEN_IMAGES
    shown = [_block(it, apps) for it in blocks if not it.is_compatible_crd and not (has_many and it.only_images)]
    parts = [part for part, _ in shown]
    if has_many:
        summary = [f"{len(images):,} workloads change only their images, as in the table"]
        parts.append(Section([_block(block, apps)[0] for block in images], summary, name="images"))
    parts += _definitions([block for block in blocks if block.is_compatible_crd], apps)
    return parts, sum(lines for _, lines in shown) + len(parts) - len(shown)


def _block(block: Block, apps: Sequence[AppChange]) -> tuple[Part, int]:
    """With its number of lines."""
    label = _label(block, apps)
    shown = list(pieces(block.hunks))
    name = f"{block.kind} {block.spots[0].name}"
    part = Section([Line(label), Listing(shown, "diff")], name=name) if shown else Line(label, "bullet")
    return part, 1 + sum(map(len, shown))


def _label(block: Block, apps: Sequence[AppChange]) -> Words:
    places = {(spot.namespace, spot.name) for spot in block.spots}
    names = [qualified(*places.pop())] if len(places) == 1 else list(dict.fromkeys(spot.name for spot in block.spots))
    kind = block.kind if len(names) == 1 else plural(block.kind)
    facts: list[Words] = [
        [prose(kind), " ", *codes(names, 3)],
        [prose(block.note)] if block.note else [],
        ["as in ", code(apps[block.spots[0].app].title), ", each with its own names"] if block.varies else [],
    ]
    return joined(facts, " · ")


def _definitions(blocks: list[Block], apps: Sequence[AppChange]) -> list[Part]:
    lines = [Line(_label(block, apps), "bullet") for block in blocks]
    return (
        [Section(lines, [f"{len(lines):,} large CRDs change, no version removed"], name="CRDs")]
        if lines[1:]
        else [*lines]
    )


def version_parts(apps: Sequence[AppChange]) -> list[Part]:
    """The table of the charts, revisions and images that move. A lone image bump is plain from its diff."""
    users: dict[VersionChange, list[str]] = {}
    for app in apps:
        for move in app.versions:
            users.setdefault(move, []).append(app.title)
    moving = sum(bool(app.versions) for app in apps)
    if not users or (len(users) == moving == 1 and _is_image(next(iter(users))) and len(with_own_changes(apps)) == 1):
        return []
    together: dict[tuple[str, str, str, tuple[str, ...]], list[str]] = {}
    for move in sorted(users, key=lambda move: (_is_image(move), move.kind == "image")):
        together.setdefault((move.kind, move.old, move.new, tuple(users[move])), []).append(move.name)
    head: list[Words] = [["Version of"], ["From"], ["To"], ["Apps"]]
    columns = 3 if len(with_own_changes(apps)) == 1 else 4
    rows: list[list[Words]] = [
        [
            ["image, from another repository"]
            if kind == "image-repository"
            else [prose(agree(len(names), kind, plural(kind))), " ", *codes(names, 3)],
            [code(old)],
            [code(new), *_step(old, new)],
            [code(titles[0])] if len(titles) == 1 else [f"{len(titles):,}"],
        ]
        for (kind, old, new, titles), names in together.items()
    ]
    rows = [row[:columns] for row in rows]
    shown, rest = (rows, []) if len(rows) <= _OPEN_VERSIONS + 2 else (rows[:_OPEN_VERSIONS], rows[_OPEN_VERSIONS:])
    more = [Section([Table(head[:columns], rest)], [count(len(rest), "more version")], rank=1)] if rest else []
    return [Section([Table(head[:columns], shown), *more], name="versions")]


def _is_image(move: VersionChange) -> bool:
    return move.kind in ("image", "image-repository")


def _step(old: str, new: str) -> Words:
    before, after = _NUMBERED.match(old), _NUMBERED.match(new)
    if not (before and after):
        return []
    was, now = ([int(part) for part in found[1].split(".")] for found in (before, after))
    if now[: len(was)] < was[: len(now)]:
        return [" ", strong("downgrade")]
    return [" ", strong("major")] if now[0] > was[0] else []
