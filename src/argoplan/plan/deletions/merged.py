"""The third walk: what is live after the merge, from the roots down.

Each app and set is visited with the spec that is in force once nobody acts any more, always on the head's files. Where
that is not the head's spec, it is visited with that too, and all that follows from it waits for whatever holds it up.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

from argoplan.manifests.identity import Resource
from argoplan.model.evaluation import Failed, Rendered
from argoplan.model.risks import UnknownDeletions, When
from argoplan.model.walk import AppNode, SetNode
from argoplan.plan.deletions import options, races, roots, sets
from argoplan.plan.deletions.fate import Fate, later
from argoplan.plan.deletions.owners import Owners
from argoplan.plan.deletions.removals import Departure, Receiver, Removals
from argoplan.plan.deletions.sync import Sync
from argoplan.plan.deletions.syncer import Syncer
from argoplan.plan.deletions.world import Node, World, child_key, key_of, object_of
from argoplan.plan.generated import successors

_PROPAGATION = "PrunePropagationPolicy="


@dataclass(frozen=True, slots=True)
class Merged:
    syncs: list[Sync]
    departures: Collection[Departure]
    unknown: list[UnknownDeletions]
    emptied: list[tuple[AppNode, Departure]]  # Apps that lose resources with a Namespace.
    owners: Owners


class _Visit(NamedTuple):
    base: Node | None
    node: Node
    delay: Fate | None  # Why it does not get this spec on merge.


def merge(world: World) -> Merged:
    return _Merge(world).run()


class _Merge:
    def __init__(self, world: World) -> None:
        self._world = world
        self._removals = Removals(world)
        self._syncer = Syncer(world, self._removals.lingers)
        self._syncs: list[Sync] = []
        self._queue: list[_Visit] = []
        self._seen: set[tuple[str, str, When]] = set()
        self._running: set[str] = set()  # Visited with the spec that is in force.
        self._waiting: dict[str, Node] = {}  # Live, and may yet turn out to keep its base spec.

    def run(self) -> Merged:
        world, removals = self._world, self._removals
        self._start()
        self._drain()
        # Whatever is left over belongs to no app that prunes it.
        gone = [*(world.base.sets.keys() - world.head.sets.keys()), *(world.base.apps.keys() - world.head.apps.keys())]
        for node in filter(None, map(world.base.node, sorted(gone))):
            if node.place.id not in removals.departures:
                removals.pending.append(removals.of_node(node, roots.BY_HAND))
                self._drain()
        unknown = [*removals.unknown.values(), *roots.unknown(world)]
        return Merged(self._syncs, removals.departures.values(), unknown, removals.emptied, self._syncer.owners)

    def _start(self) -> None:
        """An edit to a root object counts as applied on merge."""
        world, removals = self._world, self._removals
        for node in _tops(world, head=True):
            if not world.is_idle(node):
                self._hand_down(None, node, None, None)
        for node in _tops(world, head=False):
            if world.head.node(node.place.id) is None:
                if node.place.parent is None:
                    removals.pending.append(removals.of_node(node, roots.BY_HAND))
                self._waiting[node.place.id] = node
        removals.pending += roots.departures(world, self._syncer.owners)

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
            for departure in self._removals.resolve():
                self._outlive(departure)
            self._wake()

    def _outlive(self, departure: Departure) -> None:
        """A removed app or set acts for as long as it is there, which may be a moment or for ever."""
        node, removals = departure.node, self._removals
        assert node is not None
        if departure.fate.when is not When.MERGE:
            self._waiting[node.place.id] = node
        elif isinstance(node, SetNode):
            removals.pending += (removals.of_node(*drop) for drop in races.stale_drops(node, self._world))
        elif not options.cascades(node.app) and self._world.head.node(node.place.id) is None:
            resources = self._world.rendered(node) or {}
            prunes = races.stale_prunes(node, self._world, self._syncer, "its deletion")
            removals.pending += (removals.of_resource(node, resources[key], fate) for key, fate in prunes)

    def _wake(self) -> None:
        """Let those that nothing has updated or deleted go on with their base spec, parents first."""
        base = self._world.base
        waiting = self._waiting
        ready = [node for node in waiting.values() if not any(up.place.id in waiting for up in base.lineage(node))]
        for node in ready or list(waiting.values()):
            del waiting[node.place.id]
            departure = self._removals.departures.get(node.place.id)
            if node.place.id not in self._running and not (departure and departure.fate.when is When.MERGE):
                self._keep(node, None)

    def _keep(self, base: Node, delay: Fate | None) -> None:
        self._push(_Visit(base, self._world.on_head(object_of(base), base.place), delay))

    def _hand_down(self, parent: Node | None, wanted: Node, hold: Fate | None, delay: Fate | None) -> None:
        """`parent` wants the child to be as `wanted`; `hold` is why it does not make it so."""
        base = self._world.base.node(wanted.place.id)
        if base and base.place.parent != (parent and parent.place.id):
            receiver = Receiver(
                object_of(parent).name if parent else wanted.place.root, bool(parent and not hold and not delay)
            )
            self._receive(base.place.id, receiver)
        if base and hold and object_of(base).content == object_of(wanted).content:
            hold = None
        self._push(_Visit(base, wanted, hold.after(delay) if hold else delay))

    def _push(self, visit: _Visit) -> None:
        base, node, delay = visit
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
            self._queue.append(visit)

    def _receive(self, identity: object, receiver: Receiver) -> None:
        if receiver.on_merge or identity not in self._removals.receivers:
            self._removals.receivers[identity] = receiver

    def _visit_app(self, base: AppNode | None, node: AppNode, delay: Fate | None) -> None:
        world = self._world
        edited = base is not None and world.project_edited(base, node)
        if base and not edited and world.opened(base) is world.opened(node) and base.app.content == node.app.content:
            self._visit_children(node, None, delay)
            return
        if base:
            self._note_unknown(base, node)
        sync = self._syncer.sync(base, node, delay)
        if sync:
            races.settle_prunes(sync, world, self._syncer)
            self._record(sync)
        self._visit_children(node, sync, delay)
        if base and edited and not delay and (wait := world.project_wait(base, node.app, node.settings)):
            self._queue.append(_Visit(base, node, later("its project is edited", wait)))

    def _note_unknown(self, base: AppNode, node: AppNode) -> None:
        before, after = self._world.opened(base), self._world.opened(node)
        if isinstance(after, Failed) or base.inputs.fingerprint == node.inputs.fingerprint:
            return
        if not isinstance(before, Rendered):
            self._removals.note_unknown(base, "it does not render at the base")
        elif not isinstance(after, Rendered):
            self._removals.note_unknown(base, "it is not evaluated at the head")

    def _record(self, sync: Sync) -> None:
        self._syncs.append(sync)
        removals, base, delay, state = self._removals, sync.base, sync.delay, sync.state
        site = self._world.site(sync.node)
        for item in state.gained:
            self._receive((site, item.key), Receiver(sync.node.app.name, not delay and not sync.hold(item)))
        if base is None:
            return
        before = self._world.rendered(base) or {}
        superseded = successors(sync.removals, (item.key for item in state.gained))
        policies = [str(option) for option in sync.node.app.sync_options]
        propagation = next(
            (name for name in ("background", "foreground", "orphan") if _PROPAGATION + name in policies), "foreground"
        )
        for key, fate in sync.removals.items():
            departure = removals.of_resource(base, before[key], fate.after(delay))
            removals.pending.append(
                replace(departure, released=not delay, superseded=key in superseded, propagation=propagation)
            )
        for key, how in sync.trouble.recreated.items():
            if key in before:
                fate = Fate(When.MERGE, f"it is deleted and created anew: {how.why}", how.remedy)
                departure = removals.of_resource(
                    base, before[key], fate.after(sync.hold(state.target[key])).after(delay)
                )
                removals.pending.append(replace(departure, adoptable=False, recreated=True))

    def _visit_children(self, node: AppNode, sync: Sync | None, delay: Fate | None) -> None:
        """With no sync, the app either is as it was or does not render: its children keep their specs."""
        world, name = self._world, node.place.id
        if node is world.head.apps.get(name):
            children = [child for child in world.head.children(name) if not world.is_idle(child)]
            declared = _declarations(sync) if children else {}
            for child in children:
                resource = declared.get(key_of(child))
                self._hand_down(node, child, sync.hold(resource) if sync and resource else None, delay)
        elif sync is None:
            for child in world.base.children(name):
                self._keep(child, delay)
        else:
            declared = _declarations(sync)
            for key, child in {
                key_of(item): item for item in (*world.head.children(name), *world.base.children(name))
            }.items():
                if resource := declared.get(key):
                    wanted = type(object_of(child))(resource.manifest, key.namespace)
                    self._hand_down(node, world.on_head(wanted, child.place), sync.hold(resource), delay)

    def _visit_set(self, base: SetNode | None, node: SetNode, delay: Fate | None) -> None:
        world, frozen = self._world, sets.on_update(node)
        for wanted in self._generated(node):
            live = world.base.apps.get(wanted.place.id)
            if (
                live
                and isinstance(wanted, AppNode)
                and (app := sets.updated(node, live.app, wanted.app)) is not wanted.app
            ):
                self._hand_down(node, wanted, sets.IGNORED, delay)
                wanted = world.on_head(app, wanted.place)
            self._hand_down(node, wanted, frozen if live else None, delay)
        if base:
            self._drop(base, node, delay)

    def _generated(self, node: SetNode) -> list[Node]:
        world, name = self._world, node.place.id
        if node is world.head.sets.get(name):
            return [child for child in world.head.children(name) if not world.is_idle(child)]
        specs = {app.name: app for app in node.expansion.applications}
        children = {object_of(child).name: child for child in (*world.head.children(name), *world.base.children(name))}
        base = world.base.sets.get(name)
        dropped = {child.place.id for child in sets.dropped(world.base.children(name), base, node)} if base else set()
        return [
            world.on_head(specs.get(app) or object_of(child), child.place)
            for app, child in children.items()
            if app in specs or (child.place.id in world.base.apps and child.place.id not in dropped)
        ]

    def _drop(self, base: SetNode, node: SetNode, delay: Fate | None) -> None:
        world, removals = self._world, self._removals
        edited = base.appset.content != node.appset.content
        problems = base.expansion.problem, node.expansion.problem
        if any(problems) and not isinstance(problems[1], Failed) and (edited or problems[0] != problems[1]):
            removals.note_unknown(base, f"its apps are not all known at the {'base' if problems[0] else 'head'}")
        fate = sets.on_drop(node).after(delay)
        for child in sets.dropped(world.base.children(base.place.id), base, node):
            departure = removals.of_node(child, fate)
            removals.pending.append(replace(departure, file=node.place.file, line=node.place.line, released=not delay))
            if sets.CONTROLLER_POLICY not in node.settings.params:
                world.assumptions.add(sets.DEFAULT_POLICY)
        if edited and not delay:
            removals.pending += (removals.of_node(*drop) for drop in races.stale_drops(base, world))


def _declarations(sync: Sync | None) -> dict[object, Resource]:
    return {wanted: item for key, item in sync.state.target.items() if (wanted := child_key(key))} if sync else {}


def _tops(world: World, *, head: bool) -> list[Node]:
    """Root objects that no other app manages, and those that manage themselves or each other."""
    walk = world.head if head else world.base
    nodes: list[Node] = [*walk.sets.values(), *walk.apps.values()]
    return [
        node
        for node in nodes
        if node.place.parent is None
        or (node.place.is_root and [node, *walk.lineage(node)][-1].place.parent == node.place.id)
    ]
