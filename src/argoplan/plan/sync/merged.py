"""The third walk: what is live after the merge, from the roots down.

Each app and set is visited with the spec that is in force while nobody acts, always on the head's files. Where that is
not the head's spec, it is visited with that one too, and all that follows from it waits for whatever holds it up.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from msgspec import Struct

from argoplan.model.gaps import Gap
from argoplan.model.risks import When
from argoplan.model.tree import AppNode, Node, SetNode, object_of
from argoplan.plan.index import PlanIndex, key_of
from argoplan.plan.sync import outcomes, races, roots, sets
from argoplan.plan.sync.clusters import Clusters
from argoplan.plan.sync.departure import Departure, of_node
from argoplan.plan.sync.fate import Disposition, later, left
from argoplan.plan.sync.owners import Owners
from argoplan.plan.sync.removals import Receiver, Removals
from argoplan.plan.sync.sync import Sync
from argoplan.plan.sync.syncer import Syncer

_IGNORED = left("its parent has ignoreDifferences and RespectIgnoreDifferences=true, so it keeps those fields")


class Merged(Struct, frozen=True):
    syncs: list[Sync]
    departures: Collection[Departure]
    unknown: list[Gap]
    emptied: list[tuple[AppNode, Departure]]  # Apps that lose resources with a Namespace.
    owners: Owners


class _Visit(NamedTuple):
    base: Node | None
    node: Node
    delay: Disposition | None  # Why it does not get this spec on merge.


def merge(world: PlanIndex) -> Merged:
    return _Merge(world).run()


class _Merge:
    def __init__(self, world: PlanIndex) -> None:
        self._world = world
        self._removals = Removals(world)
        self._syncer = Syncer(world, self._removals.deleted_apps.lingers)
        self._clusters = Clusters(world)
        self._syncs: list[Sync] = []
        self._queue: list[_Visit] = []
        self._seen: set[tuple[str, str, When]] = set()
        self._running: set[str] = set()  # Visited with the spec that is in force.
        self._waiting: dict[str, Node] = {}  # Live, and may yet turn out to keep its base spec.

    def run(self) -> Merged:
        world, removals = self._world, self._removals
        for node in filter(world.head.is_top, world.head.nodes()):
            if not world.is_idle(node):
                self._hand_down(None, node, None, None)  # An edit to a root object counts as applied on merge.
        gone = world.removed_nodes()
        removals.pending += roots.departures(world, self._syncer.owners)
        removals.pending += (of_node(world, node, roots.BY_HAND) for node in gone if node.place.parent is None)
        self._waiting |= {node.place.id: node for node in gone if node.place.is_root}
        self._drain()
        for node in gone:
            if node.place.id not in removals.departures:  # Such as one that manages itself, and no longer renders.
                removals.pending.append(of_node(world, node, roots.BY_HAND))
                self._drain()
        unknown = [*removals.unknown.values(), *roots.unknown(world)]
        return Merged(self._syncs, removals.departures.values(), unknown, removals.emptied, self._syncer.owners)

    def _drain(self) -> None:
        while self._queue or self._removals.pending or self._waiting:
            while self._queue:
                level, self._queue = self._queue, []
                self._world.open(node for visit in level for node in (visit.base, visit.node))
                for base, node, delay in level:
                    if isinstance(node, AppNode):
                        self._visit_app(base if isinstance(base, AppNode) else None, node, delay)
                    else:
                        self._visit_set(base if isinstance(base, SetNode) else None, node, delay)
            for node, fate in self._removals.resolve():
                if fate.when is When.MERGE:
                    self._removals.pending += races.last_acts(node, self._world, self._syncer)
                else:
                    self._waiting[node.place.id] = node
            self._wake()

    def _wake(self) -> None:
        """Let those that nothing has updated or deleted go on with their base spec, parents first."""
        base, waiting = self._world.base, self._waiting
        ready = [node for node in waiting.values() if not any(up.place.id in waiting for up in base.lineage(node))]
        for node in ready or list(waiting.values()):
            del waiting[node.place.id]
            departure = self._removals.departures.get(node.place.id)
            if node.place.id not in self._running and not (departure and departure.fate.when is When.MERGE):
                self._keep(node, None)

    def _keep(self, base: Node, delay: Disposition | None) -> None:
        self._push(base, self._world.on_head(object_of(base), base.place), delay)

    def _hand_down(
        self, parent: Node | None, wanted: Node, hold: Disposition | None, delay: Disposition | None
    ) -> None:
        """`parent` wants the child to be as `wanted`; `hold` is why it does not make it so."""
        base = self._world.base.node(wanted.place.id)
        moves = base is not None and base.place.parent != (parent.place.id if parent else None)
        if moves:
            name = object_of(parent).name if parent else wanted.place.root
            self._removals.note_receiver(wanted.place.id, Receiver(name, bool(parent and not hold and not delay)))
        elif base and hold and not delay:
            self._keep(base, None)
        self._push(base, wanted, hold.after(delay) if hold else delay)

    def _push(self, base: Node | None, node: Node, delay: Disposition | None) -> None:
        name, content = node.place.id, object_of(node).content
        when = delay.when if delay else When.MERGE
        if (name, content, When.MERGE) in self._seen or (name, content, when) in self._seen:
            return
        self._seen.add((name, content, when))
        if delay is None:
            self._running.add(name)
        elif base:
            self._waiting[name] = base
        if not (node is self._world.head.node(name) and self._world.is_idle(node)):
            self._queue.append(_Visit(base, node, delay))

    def _visit_app(self, base: AppNode | None, node: AppNode, delay: Disposition | None) -> None:
        world = self._world
        project_edited = base is not None and world.project_edited(base, node)
        alike = base and world.opened(base) is world.opened(node) and base.app.is_written_like(node.app)
        sync = None if alike and not project_edited else self._sync(base, node, delay)
        for wanted, hold in self._declared(node, sync):
            if sync and (applied := sync.respecting(object_of(wanted), key_of(wanted))):
                self._hand_down(node, world.on_head(applied, wanted.place), hold, delay)
                self._push(world.base.node(wanted.place.id), wanted, _IGNORED)
            else:
                self._hand_down(node, wanted, hold, delay)
        if base and project_edited and not delay and (wait := world.project_wait(base, node.app, node.settings)):
            self._queue.append(_Visit(base, node, later("its project is edited", wait)))

    def _sync(self, base: AppNode | None, node: AppNode, delay: Disposition | None) -> Sync | None:
        world, removals = self._world, self._removals
        if base and (reason := outcomes.unknown_of_app(world, base, node)):
            removals.note_unknown(base, reason)
        sync = self._syncer.sync(base, node, delay)
        if sync is None:
            return None
        races.settle_prunes(sync, world, self._syncer)
        self._syncs.append(sync)
        site = world.site(node)
        for item in sync.state.gained:
            removals.note_receiver((site, item.key), Receiver(node.app.name, not delay and not sync.hold(item)))
        if base:
            removals.pending += outcomes.of_sync(world, base, sync)
        return sync

    def _declared(self, node: AppNode, sync: Sync | None) -> Iterator[tuple[Node, Disposition | None]]:
        """Each child as the app wants it, and why the app does not apply that.

        With no sync, the app either is as it was or does not render, and its children keep their specs.
        """
        world, name = self._world, node.place.id
        if node is world.head.apps.get(name):
            for child in world.head.children(name):
                if not world.is_idle(child):
                    resource = sync and sync.declaration(key_of(child))
                    yield child, sync.hold(resource) if sync and resource else None
        elif sync is None:
            yield from ((world.on_head(object_of(child), child.place), None) for child in world.base.children(name))
        else:
            for key, child in world.children_of_either(name).items():
                if resource := sync.declaration(key):
                    wanted = type(object_of(child))(resource.manifest, key.namespace)
                    yield world.on_head(wanted, child.place), sync.hold(resource)

    def _visit_set(self, base: SetNode | None, node: SetNode, delay: Disposition | None) -> None:
        if base and not delay and (lagging := self._clusters.lagging(base, node)):
            in_force, delay = lagging
            self._reconcile(base, in_force, None)
        self._reconcile(base, node, delay)

    def _reconcile(self, base: SetNode | None, node: SetNode, delay: Disposition | None) -> None:
        world, removals, frozen = self._world, self._removals, sets.on_update(node)
        for wanted in self._generated(base, node):
            live = world.base.apps.get(wanted.place.id)
            if live and isinstance(wanted, AppNode) and (app := sets.updated(node, live.app, wanted.app)):
                self._hand_down(node, world.on_head(app, wanted.place), frozen, delay)
                self._push(live, wanted, sets.IGNORED)
            else:
                self._hand_down(node, wanted, frozen if live else None, delay)
        if base is None:
            return
        if reason := outcomes.unknown_of_set(base, node):
            removals.note_unknown(base, reason)
        removals.pending += outcomes.of_set(world, base, node, delay)
        if not delay and base.appset.content != node.appset.content:
            removals.pending += races.stale_drops(base, world)

    def _generated(self, base: SetNode | None, node: SetNode) -> list[Node]:
        """The set's apps as it wants them. One that it halts on or rejects stays as it is."""
        world, name = self._world, node.place.id
        if base is None or node is world.head.sets.get(name):
            return [child for child in world.head.children(name) if not world.is_idle(child)]
        specs = {app.name: app for app in node.expansion.applications}
        live = world.base.children(name)
        staying = {child.place.id for child in live} - {child.place.id for child in sets.dropped(live, base, node)}
        return [
            world.on_head(specs.get(key.name) or object_of(child), child.place)
            for key, child in world.children_of_either(name).items()
            if key.name in specs or child.place.id in staying
        ]
