"""What becomes of one live object and why, and how the Plan lists that."""

from collections.abc import Collection, Hashable

from msgspec import Struct
from msgspec.structs import replace

from argoplan.argocd.settings import IN_CLUSTER
from argoplan.argocd.sync_options import Propagation
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import Manifest
from argoplan.model.notes import Code, Note, Notes, note
from argoplan.model.risks import Deletion, When
from argoplan.model.tree import AppNode, Node, RootNode
from argoplan.plan.index import ClusterId, PlanIndex, key_of, known
from argoplan.plan.sync.stateful import is_stateful

_URGENCY = {When.NEVER: 0, When.LATER: 1, When.MERGE: 2}


class Disposition(Struct, frozen=True):
    when: When
    why: Notes
    remedy: Note | None = None
    certain: bool = True
    waits_for: Note | None = None  # What has to happen first, if it is LATER.

    @property
    def due(self) -> bool:
        return self.when is not When.NEVER

    @property
    def on_merge(self) -> bool:
        return self.when is When.MERGE

    @property
    def rank(self) -> tuple[int, bool]:
        """Where several things befall one object, the highest is the one to report."""
        return _URGENCY[self.when], self.certain

    def after(self, cause: "Disposition | None") -> "Disposition":
        """This, where it follows from `cause`: no sooner and no surer than that."""
        if cause is None or not self.due:
            return self
        if not cause.due:
            return cause
        certain = self.certain and cause.certain
        if cause.when is When.LATER:
            return replace(self, when=When.LATER, certain=certain, waits_for=cause.waits_for)
        return self if certain == self.certain else replace(self, certain=certain)

    def also(self, code: Code, *args: str) -> "Disposition":
        return replace(self, why=(*self.why, note(code, *args)))

    def maybe(self, doubt: Code, *args: str) -> "Disposition":
        return replace(self.also(doubt, *args), certain=False) if self.due else self


def deleted(why: Note, remedy: Note) -> Disposition:
    return Disposition(When.MERGE, (why,), remedy)


def later(why: Note, waits_for: Note, remedy: Note | None = None) -> Disposition:
    return Disposition(When.LATER, (why,), remedy, waits_for=waits_for)


def left(code: Code, *args: str) -> Disposition:
    return Disposition(When.NEVER, (note(code, *args),))


class Departure(Struct, frozen=True):
    """A live object that leaves git or is taken along."""

    key: ResourceKey
    cluster: ClusterId
    disposition: Disposition
    app: AppNode | None  # The one that manages it; for an app, itself.
    root: str
    file: str | None
    line: int | None
    node: Node | None = None  # If it is an app or a set.
    line_at_head: bool = False
    propagation: Propagation = Propagation.FOREGROUND
    released: bool = False  # Its owner no longer wants it, so it stays with whoever adopts it.
    adoptable: bool = True  # False: it goes whoever owns it.
    superseded: bool = False
    manifest: Manifest | None = None  # The base's; none for an app or a set, or what git never held.
    old_propagation: Propagation | None = None  # If its owner may still prune it under the base's sync options.

    @property
    def identity(self) -> Hashable:
        return self.node.id if self.node else (self.cluster, self.key)


def of_resource(index: PlanIndex, owner: AppNode, resource: Resource, disposition: Disposition) -> Departure:
    if child := index.child(owner, resource.key):
        return of_node(index, child, disposition)
    where = resource if resource.file else owner.place
    key, cluster, root = resource.key, index.cluster(owner), owner.place.root
    return Departure(key, cluster, disposition, owner, root, where.file, where.line, manifest=resource.manifest)


def of_node(index: PlanIndex, node: Node, disposition: Disposition) -> Departure:
    place = node.place
    app = node if isinstance(node, AppNode) else index.base.apps.get(place.parent or "")
    return Departure(key_of(node), index.home(node), disposition, app, place.root, place.file, place.line, node)


def of_root_object(index: PlanIndex, root: RootNode, item: Resource, disposition: Disposition) -> Departure:
    cluster = index.root_cluster(root)
    return Departure(item.key, cluster, disposition, None, root.path, item.file, item.line, manifest=item.manifest)


def of_claim(owner: Departure, key: ResourceKey, disposition: Disposition) -> Departure:
    """A claim that a StatefulSet made. It goes whoever else may want it."""
    return replace(owner, key=key, disposition=disposition.after(owner.disposition), manifest=None, adoptable=False)


def list_deletions(departures: Collection[Departure], index: PlanIndex) -> tuple[Deletion, ...]:
    """The soonest first."""
    edited = _edited_files(index) if departures else frozenset()
    return tuple(
        Deletion(
            kind=item.key.kind,
            namespace=item.key.namespace,
            name=item.key.name,
            cluster=item.app.cluster if item.app else IN_CLUSTER.name,
            application=item.app.app.name if item.app else "",
            stateful=is_stateful(item.key.group, item.key.kind, index.config.stateful_kinds),
            certain=item.disposition.certain,
            why=item.disposition.why,
            when=item.disposition.when,
            group=item.key.group,
            waits_for=item.disposition.waits_for,
            keep_by=item.disposition.remedy,
            superseded=item.superseded,
            file=item.file,
            line=None if item.file in edited and not item.line_at_head else item.line,
            root=item.root,
            id=item.app.id if item.app else "",
        )
        for item in sorted(departures, key=_order)
    )


def _edited_files(index: PlanIndex) -> frozenset[str]:
    """Those that still hold manifests, so that a line of the base would point at another one."""
    touched = (app for app in index.head.apps.values() if not index.is_untouched(app.id))
    held = [*map(known, index.head.roots.values()), *map(known, touched)]
    return index.change.files.intersection(item.file for resources in held for item in resources.values())


def _order(item: Departure) -> tuple[object, ...]:
    app = (item.app.cluster, item.app.app.name) if item.app else (IN_CLUSTER.name, "")
    return -item.disposition.rank[0], app, item.node is None, item.key, item.root
