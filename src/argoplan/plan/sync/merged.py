"""The third tree: what is live after the merge, from the roots down.

Each app and set is visited with the spec that is in force while nobody acts, always on the head's files. Where that is
not the head's spec, it is visited with that one too, and all that follows from it waits for whatever holds it up.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from argoplan.model.evaluation import Failed, Unevaluated
from argoplan.model.notes import Code, note
from argoplan.model.risks import When
from argoplan.model.tree import AppNode, Node, SetNode, object_of, trouble_of
from argoplan.plan.index import PlanIndex, key_of
from argoplan.plan.sync import projects, sets
from argoplan.plan.sync.cascade import Cascades
from argoplan.plan.sync.crds import MarkedCrds
from argoplan.plan.sync.disposition import Disposition, later, left, of_node
from argoplan.plan.sync.removals import BY_HAND, Receiver, Removals
from argoplan.plan.sync.simulate import Simulator, Sync


class _Visit(NamedTuple):
    base: Node | None
    node: Node
    delay: Disposition | None  # Why it does not get this spec on merge.


class Merge:
    """After `run`, it has the merge's `syncs` and `removals`."""

    def __init__(self, index: PlanIndex) -> None:
        cascades = Cascades(index)
        self.removals = Removals(index, cascades)
        self.simulator = Simulator(index, cascades)
        self.syncs: list[Sync] = []
        self._index = index
        self._crds = MarkedCrds(index)
        self._queue: deque[_Visit] = deque()
        self._seen: set[tuple[str, str, When]] = set()
        self._running: set[str] = set()  # Visited with the spec that is in force.
        self._waiting: dict[str, Node] = {}  # Live, and may yet turn out to keep its base spec.

    def run(self) -> None:
        index, removals = self._index, self.removals
        for node in filter(index.head.is_top, index.head.nodes()):
            if not self._is_idle(node):
                self._hand_down(None, node, None, None)  # An edit to a root object counts as applied on merge.
        gone = index.removed_nodes()
        removals.note_root_objects()
        removals.pending += (of_node(index, node, BY_HAND) for node in gone if node.place.parent is None)
        self._waiting |= {node.id: node for node in gone if node.place.is_root}
        self._drain()
        for node in gone:
            if node.id not in removals.departures:  # Such as one that manages itself, and no longer renders.
                removals.pending.append(of_node(index, node, BY_HAND))
                self._drain()

    def _is_idle(self, node: Node) -> bool:
        """Whether it is an app of the head that the change does not touch, and that leads to no other."""
        index = self._index
        if not isinstance(node, AppNode) or node is not index.head.apps.get(node.id) or index.head.children(node.id):
            return False
        return index.is_untouched(node.id) and not projects.is_edited(index.base.apps[node.id], node)

    def _drain(self) -> None:
        while self._queue or self.removals.pending or self._waiting:
            while self._queue:
                base, node, delay = self._queue.popleft()
                if isinstance(node, AppNode):
                    self._visit_app(base if isinstance(base, AppNode) else None, node, delay)
                else:
                    self._visit_set(base if isinstance(base, SetNode) else None, node, delay)
            for node, disposition in self.removals.resolve():
                if not disposition.on_merge:
                    self._waiting[node.id] = node
                elif isinstance(node, AppNode):
                    self.removals.pending += self.simulator.last_prunes(node)
                else:
                    self.removals.pending += sets.stale_drops(self._index, node)
            self._wake()

    def _wake(self) -> None:
        """Let those that nothing has updated or deleted go on with their base spec, parents first."""
        base, waiting = self._index.base, self._waiting
        ready = [node for node in waiting.values() if not any(up.id in waiting for up in base.lineage(node))]
        for node in ready or list(waiting.values()):
            del waiting[node.id]
            departure = self.removals.departures.get(node.id)
            if node.id not in self._running and not (departure and departure.disposition.on_merge):
                self._keep(node)

    def _keep(self, base: Node) -> None:
        self._push(base, self._index.on_head(object_of(base), base.place), None)

    def _hand_down(
        self, parent: Node | None, wanted: Node, hold: Disposition | None, delay: Disposition | None
    ) -> None:
        """`parent` wants the child to be as `wanted`; `hold` is why it does not make it so."""
        base = self._index.base.node(wanted.id)
        if base and base.place.parent != (parent.id if parent else None):
            name = object_of(parent).name if parent else wanted.place.root
            self.removals.note_receiver(wanted.id, Receiver(name, bool(parent and not hold and not delay)))
        elif base and hold and not delay:
            self._keep(base)
        self._push(base, wanted, hold.after(delay) if hold else delay)

    def _push(self, base: Node | None, node: Node, delay: Disposition | None) -> None:
        content, when = object_of(node).content, delay.when if delay else When.MERGE
        if (node.id, content, When.MERGE) in self._seen or (node.id, content, when) in self._seen:
            return
        self._seen.add((node.id, content, when))
        if delay is None:
            self._running.add(node.id)
        elif base:
            self._waiting[node.id] = base
        if not self._is_idle(node):
            self._queue.append(_Visit(base, node, delay))

    def _visit_app(self, base: AppNode | None, node: AppNode, delay: Disposition | None) -> None:
        index = self._index
        project_edited = base is not None and projects.is_edited(base, node)
        sync = None if base and base.is_like(node) and not project_edited else self._sync(base, node, delay)
        for wanted, hold in self._declared(node, sync):
            if sync and (applied := sync.respecting(object_of(wanted), key_of(wanted))):
                self._hand_down(node, index.on_head(applied, wanted.place), hold, delay)
                self._push(index.base.node(wanted.id), wanted, left(Code.PARENT_IGNORES))
            else:
                self._hand_down(node, wanted, hold, delay)
        if base and not delay and (wait := projects.awaited(index, base, node.app.project, node.settings)):
            self._queue.append(_Visit(base, node, later(note(Code.PROJECT_EDITED), wait)))

    def _sync(self, base: AppNode | None, node: AppNode, delay: Disposition | None) -> Sync | None:
        removals = self.removals
        # What fails at the head deletes nothing.
        if base and base.inputs.fingerprint != node.inputs.fingerprint and not isinstance(node.resources, Failed):
            removals.note_unknown(base, trouble_of(base) or trouble_of(node))
        if sync := self.simulator.simulate_sync(base, node, delay):
            self.syncs.append(sync)
            for item in sync.state.gained:
                receiver = Receiver(node.app.name, not delay and not sync.hold(item))
                removals.note_gain(node, item.key, receiver)
            removals.pending += self.simulator.departures(base, sync) if base else ()
            removals.pending += self._crds.departures(sync)
        return sync

    def _declared(self, node: AppNode, sync: Sync | None) -> Iterator[tuple[Node, Disposition | None]]:
        """Each child as the app wants it, and why the app does not apply that.

        With no sync, the app either is as it was or does not render, and its children keep their specs.
        """
        index = self._index
        if node is index.head.apps.get(node.id):
            for child in index.head.children(node.id):
                if not self._is_idle(child):
                    resource = sync and sync.declaration(key_of(child))
                    yield child, sync.hold(resource) if sync and resource else None
        elif sync is None:
            yield from ((index.on_head(object_of(child), child.place), None) for child in index.base.children(node.id))
        else:
            for key, child in index.children_of_either(node.id).items():
                if resource := sync.declaration(key):
                    wanted = type(object_of(child))(resource.manifest, key.namespace)
                    yield index.on_head(wanted, child.place), sync.hold(resource)

    def _visit_set(self, base: SetNode | None, node: SetNode, delay: Disposition | None) -> None:
        if base and not delay and (lagging := sets.lagging(self._index, base, node)):
            in_force, delay = lagging
            self._reconcile(base, in_force, None)
        self._reconcile(base, node, delay)

    def _reconcile(self, base: SetNode | None, node: SetNode, delay: Disposition | None) -> None:
        index, removals, frozen = self._index, self.removals, sets.on_update(self._index, node)
        for wanted in self._generated(base, node):
            live = index.base.apps.get(wanted.id)
            if live and isinstance(wanted, AppNode) and (app := sets.updated(node, live.app, wanted.app)):
                self._hand_down(node, index.on_head(app, wanted.place), frozen, delay)
                self._push(live, wanted, left(Code.SET_IGNORES))
            else:
                self._hand_down(node, wanted, frozen if live else None, delay)
        if base is None:
            return
        if not isinstance(node.expansion.problem, Failed):
            removals.note_unknown(base, base.expansion.problem or node.expansion.problem)
        if sets.may_lose_unknown_cluster(base, node):
            removals.note_unknown(base, Unevaluated("", "clusters"), cascades=True)
        removals.pending += sets.drops(index, base, node, delay)
        if not delay and not base.appset.is_written_like(node.appset):
            removals.pending += sets.stale_drops(index, base)

    def _generated(self, base: SetNode | None, node: SetNode) -> list[Node]:
        """The set's apps as it wants them. One that it halts on or rejects stays as it is."""
        index = self._index
        if base is None or node is index.head.sets.get(node.id):
            return [child for child in index.head.children(node.id) if not self._is_idle(child)]
        specs = {app.name: app for app in node.expansion.applications}
        staying = {app.id for app in index.base.children(node.id)} - {app.id for app in sets.dropped(index, base, node)}
        return [
            index.on_head(specs.get(key.name) or object_of(child), child.place)
            for key, child in index.children_of_either(node.id).items()
            if key.name in specs or child.id in staying
        ]
