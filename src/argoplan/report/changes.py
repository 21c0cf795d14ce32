"""The part of a report that says what differs."""

from collections import Counter
from collections.abc import Iterator, Sequence

from argoplan.model.changes import Action, AppChange, Noise, RootChange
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
from argoplan.report.grouping import Block, Entry, app_entries, generalised, group, listed_apps, resource_entries
from argoplan.report.headings import contents, heading, relation_of, remarks_on, removed_parts
from argoplan.report.hunks import pieces
from argoplan.report.text import agree, count, plural, qualified

_OPEN_LINES = 90  # Of diffs that need no click, in all.
_OPEN_GROUP_LINES = 60
_OPEN_IMAGES = 2
_COMPARED_GROUPS = 50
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

    def parts(self, *, titled: bool) -> list[Part]:
        """`titled` sets them off from what stands above."""
        parts = self._names() if self._plan.context.names_only else self._diffs()
        if parts and self._plan.context.is_live:
            parts.insert(0, Line([code("-"), " is what the cluster has, and ", code("+"), " what git has."], "small"))
        return [Line(["Changes"], "heading"), *parts] if titled and parts else parts

    def _names(self) -> list[Part]:
        """A line for every app, however many there are."""
        apps = sorted(self._plan.applications, key=lambda app: list(_SIGNS).index(app.action))
        lines = [[f"{_SIGNS[app.action]} {app.title}"] for app in apps]
        return [*map(self._root, self._plan.roots), *([Listing(lines, "diff")] if lines else [])]

    def _diffs(self) -> list[Part]:
        apps = self._plan.applications
        edited = [app for app in apps if app.action is Action.CHANGED or app.previous]
        added = [app for app in apps if app.action is Action.ADDED and not app.previous]
        sections = [*map(self._root, self._plan.roots), *self._apps(edited), *self._new(added)]
        removed = removed_parts([app for app in apps if app.action is Action.REMOVED and not app.successor])
        return [*version_parts(apps), *sections, *removed, *self._noise()]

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
            why = Line(["Only child apps or folded fields differ."])
            yield Section([*heading(quiet, "", [], url), why], name=quiet[0].name, rank=1)
        for item, body in zip(groups, bodies, strict=True):
            members = [apps[index] for index in item.apps]
            relation, lacking = relation_of(item, groups, largest)
            above = heading(members, relation, [apps[index].title for index in lacking], url)
            name = members[0].name + (f" and {len(members) - 1:,} more" if members[1:] else "")
            yield Section([*above, *remarks_on(members), *body], name=name, rank=-len(members))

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
            folded = Section(manifests, contents(members), name="their manifests", rank=2)
            yield Section([*above_all, folded], name=members[0].name, rank=-len(members))

    def _body(self, blocks: list[Block], apps: Sequence[AppChange]) -> list[Part]:
        parts: list[Part] = []
        lines = 0
        definitions = [block for block in blocks if block.is_compatible_crd]
        images = [block for block in blocks if block.only_images]
        images = images if len(images) > _OPEN_IMAGES else []
        others = [block for block in blocks if not block.is_compatible_crd and block not in images]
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
        if number := sum(item.superseded and item.when is not When.NEVER for item in self._plan.deletions):
            what = agree(number, "ConfigMap or Secret gives way to its", "ConfigMaps or Secrets give way to their")
            notes.append([f"{number:,} generated {what} {agree(number, 'successor', 'successors')}"])
        return [Line(joined(notes, " · "), "small")] if notes else []


def _block(block: Block, apps: Sequence[AppChange]) -> tuple[Part, int]:
    """With its number of lines."""
    label = _label(block, apps)
    shown = list(pieces(block.hunks))
    name = f"{block.kind} {block.spots[0].name}"
    part = Section([Line(label), Listing(shown, "diff")], name=name) if shown else Line(label, "bullet")
    return part, 1 + sum(map(len, shown))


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


def _definitions(blocks: list[Block], apps: Sequence[AppChange]) -> list[Part]:
    lines = [Line(_label(block, apps), "bullet") for block in blocks]
    return (
        [Section(lines, [f"{len(lines):,} large CRDs change, no version removed"], name="CRDs")]
        if lines[1:]
        else [*lines]
    )


def version_parts(apps: Sequence[AppChange]) -> list[Part]:
    """The table of the charts, images and revisions that move. A lone image bump is plain from its diff."""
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
