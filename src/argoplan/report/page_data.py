"""What the page's script draws: a row for all that the plan names, each found by its id and never by its name."""

from collections.abc import Iterable

from msgspec import Struct, field

from argoplan.manifests.identity import ARGO_GROUP
from argoplan.model.changes import Action, AppChange, ResourceChange, with_own_changes
from argoplan.model.gaps import Cause, Gap, Unknown
from argoplan.model.plan import Plan
from argoplan.model.risks import Deletion, Finding, Rule, When
from argoplan.report import wording
from argoplan.report.changes import NOISE
from argoplan.report.grouping import is_listed_app, listed_apps, resource_note
from argoplan.report.headings import app_url
from argoplan.report.hunks import hunks_of
from argoplan.report.problems import why_unknown
from argoplan.report.text import location, printable, qualified, sentence

_DELETED, _KEPT, _DATA, _FAILS, _FINDING = "deleted", "left behind", "holds data", "fails", "has a finding"
_NOUNS = {"Application": "app", "ApplicationSet": "set"}
_GAPS = {
    Cause.BROKEN: "fails to render",
    Cause.ALREADY_BROKEN: "broken before this change",
    Cause.NOT_EVALUATED: "not evaluated",
}
_SYNCS: dict[str, str] = {Rule.SYNC_FAILS: "sync will fail", Rule.LATER_SYNC_FAILS: "next sync will fail"}
_TONES = ("alarm", "held")  # The gravest first.

_Key = tuple[str, str, str, str]  # Group, kind, namespace and name.


class Row(Struct, kw_only=True):
    name: str
    action: str = ""
    tags: list[str] = field(default_factory=list)  # What the filter finds it by.
    badges: list[tuple[str, str]] = field(default_factory=list)  # Words and their tone, seen while it is closed.
    remarks: list[str] = field(default_factory=list)

    def flag(self, tag: str, badge: str, tone: str) -> None:
        self.tags += [tag] * (tag not in self.tags)
        self.badges += [(badge, tone)] * ((badge, tone) not in self.badges)


class ResourceRow(Row, kw_only=True):
    kind: str
    note: str = ""
    is_spec: bool = False  # The Application itself, which is not one of its resources.
    hunks: list[tuple[int, str]] = field(default_factory=list)  # The index of its text, and why it is folded.


class Node(Row, kw_only=True):
    """An app, a set, or the objects of a root."""

    id: str
    noun: str
    plain_name: str  # Without what tells it from its namesakes.
    cluster: str = ""
    url: str = ""
    trail: list[str] = field(default_factory=list)
    facts: str = ""
    messages: list[int] = field(default_factory=list)  # Why it is not rendered, by the index of each text.
    resources: list[ResourceRow] = field(default_factory=list)


class PageData(Struct, frozen=True):
    nodes: list[Node]
    texts: list[str]  # Each distinct hunk and message, once.


def page_data(plan: Plan) -> PageData:
    return _Builder(plan).build()


class _Builder:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._listed = listed_apps(plan)
        self._texts: dict[str, int] = {}
        self._nodes: dict[str, Node] = {}
        self._rows: dict[tuple[str, _Key], ResourceRow] = {}

    def build(self) -> PageData:
        plan = self._plan
        for root in plan.roots:
            self._add_resources(self._root(root.path), root.resources, None)
        for app in with_own_changes(plan.applications):
            self._add_app(app)
        for gap in plan.gaps:
            self._add_gap(gap)
        for deletion in plan.deletions:
            self._add_deletion(deletion)
        for finding in plan.findings:
            self._add_finding(finding)
        for node in self._nodes.values():
            node.resources.sort(key=_gravity)
        nodes = sorted(self._nodes.values(), key=lambda node: (_gravity(node), not (node.action or node.resources)))
        return PageData(nodes, ["\n".join(map(printable, text.split("\n"))) for text in self._texts])

    def _text(self, text: str) -> int:
        return self._texts.setdefault(text, len(self._texts))

    def _node(self, node_id: str, noun: str, name: str, trail: Iterable[str] = ()) -> Node:
        title = printable(self._plan.title_of(node_id, name))
        node_id = printable(node_id or f"{noun}:{name}")
        if node_id not in self._nodes:
            steps = [printable(step) for step in trail if step]
            self._nodes[node_id] = Node(id=node_id, noun=noun, name=title, plain_name=printable(name), trail=steps)
        return self._nodes[node_id]

    def _root(self, path: str) -> Node:
        return self._node("", "root", path, ["Root objects"])

    def _add_app(self, app: AppChange) -> None:
        facts = [
            "auto-sync" if app.automated else "manual sync",
            "" if app.base_known else "does not render at the base",
            "" if app.head_known else "not rendered, so the effect on resources is unknown",
            f"changed, unread: {', '.join(app.unread)}" if app.unread else "",
            f"from {', '.join(app.caused_by)}" if app.caused_by else "",
            f"and {app.more_causes:,} more files" if app.more_causes else "",
        ]
        node = self._node(app.id, "app", app.name, (app.root, *app.lineage))
        node.name, node.cluster = printable(app.title), printable(app.cluster)
        node.action, node.tags = app.action, [app.action]
        node.url = app_url(self._plan.context.argocd_url, app)
        node.facts = printable(" · ".join(filter(None, facts)))
        for word, other in (("from", app.previous), ("to", app.successor)):
            if other:
                node.badges.append((printable(f"renamed {word} {other.name}"), "calm"))
        action = Action.CHANGED if app.previous else app.action
        if app.diff:
            spec = ResourceChange(ARGO_GROUP, "Application", app.namespace, app.name, action, app.diff, app.folds)
            node.resources.append(self._row(spec, app))
            node.resources[-1].is_spec = True
        self._add_resources(node, (item for item in app.resources if not is_listed_app(item, self._listed)), app)

    def _add_resources(self, node: Node, resources: Iterable[ResourceChange], app: AppChange | None) -> None:
        for item in resources:
            row = self._rows[node.id, (item.group, item.kind, item.namespace, item.name)] = self._row(item, app)
            node.resources.append(row)

    def _row(self, resource: ResourceChange, app: AppChange | None) -> ResourceRow:
        note = resource_note(resource, app)
        return ResourceRow(
            kind=printable(resource.kind),
            name=printable(qualified(resource.namespace, resource.name)),
            action=resource.action,
            tags=[resource.action],
            note=printable(note.removeprefix(resource.action).removeprefix(", ")),
            hunks=[(self._text(hunk.text), NOISE[hunk.noise] if hunk.noise else "") for hunk in hunks_of(resource)],
        )

    def _add_gap(self, gap: Gap) -> None:
        if gap.unknown not in (Unknown.RESOURCES, Unknown.DELETIONS):
            return
        noun = _NOUNS.get(gap.kind)
        node = self._node(gap.id, noun, gap.name, [gap.root]) if noun else self._root(gap.name)
        if gap.unknown is Unknown.DELETIONS:
            node.flag("deletions unknown", "deletions unknown", "held")
            node.remarks.append(printable(f"What is deleted is unknown: {why_unknown(gap)}"))
            return
        node.flag(_FAILS if gap.fails else "not rendered", _GAPS[gap.cause], "alarm" if gap.fails else "calm")
        node.remarks += [printable(f"At {location(gap.file, gap.line)}:")] if gap.file else []
        node.messages.append(self._text(gap.detail.strip("\n")))

    def _add_deletion(self, item: Deletion) -> None:
        node = self._node(item.id, "app", item.application, [item.root]) if item.application else self._root(item.root)
        if item.application:
            node.cluster = node.cluster or printable(item.cluster)
        row: Row = node if item.is_app and item.name == item.application else self._row_of(node, item)
        is_kept = item.when is When.NEVER
        words = _disposition(item, is_live=self._plan.context.is_live)
        tone = "calm" if is_kept or item.superseded else "alarm" if item.stateful else "held"
        row.flag(_KEPT if is_kept else _DELETED, words, tone)
        row.remarks.append(printable(f"{words.capitalize()}: {wording.reason(item)}."))
        if item.stateful:
            row.flag(_DATA, _DATA, tone)
        if row is not node and tone != "calm":
            sums = ("deletes " if item.certain else "may delete ") + ("data" if item.stateful else "resources")
            node.badges += [(sums, tone)] * ((sums, tone) not in node.badges)

    def _row_of(self, node: Node, item: Deletion) -> ResourceRow:
        """What is taken along, such as a StatefulSet's claims, is in no diff and gets a row of its own."""
        key = node.id, (item.group, item.kind, item.namespace, item.name)
        if key not in self._rows:
            name = printable(qualified(item.namespace, item.name))
            self._rows[key] = ResourceRow(kind=printable(item.kind), name=name, tags=[Action.REMOVED])
            node.resources.append(self._rows[key])
        return self._rows[key]

    def _add_finding(self, item: Finding) -> None:
        if not item.application:
            return
        node = self._node(item.id, "set" if item.rule == Rule.SET_EMPTIED else "app", item.application)
        if item.rule in _SYNCS:
            node.flag(_FAILS, _SYNCS[item.rule], "alarm")
        node.flag(_FINDING, _SYNCS.get(item.rule) or printable(item.rule), "alarm" if item.rule in _SYNCS else "held")
        where = f" ({location(item.file, item.line)})" if item.file else ""
        node.remarks.append(printable(sentence(wording.words(item.what)) + where))


def _disposition(item: Deletion, *, is_live: bool) -> str:
    if item.when is When.NEVER:
        return _KEPT
    when = "later" if item.when is When.LATER else "by the next sync" if is_live else "on merge"
    return f"{'deleted' if item.certain else 'may be deleted'} {when}"


def _gravity(row: Row) -> int:
    return min((_TONES.index(tone) for _, tone in row.badges if tone in _TONES), default=len(_TONES))
