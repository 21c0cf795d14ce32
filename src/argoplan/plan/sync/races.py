"""Apps and sets notice a merge independently of their parent, so an old spec may act on the new files first."""

from collections.abc import Iterator

from msgspec.structs import replace

from argoplan.manifests.identity import ResourceKey
from argoplan.manifests.values import dig
from argoplan.model.risks import When
from argoplan.model.tree import AppNode, Node, SetNode
from argoplan.plan.index import PlanIndex
from argoplan.plan.sync import options, sets
from argoplan.plan.sync.departure import Departure, of_node, of_resource
from argoplan.plan.sync.fate import Disposition
from argoplan.plan.sync.sync import Sync
from argoplan.plan.sync.syncer import Syncer


def settle_prunes(sync: Sync, world: PlanIndex, syncer: Syncer) -> None:
    """Where the change also edits the app's sync policy."""
    base, app = sync.base, sync.node.app
    if base is None or sync.delay or dig(base.app.spec, "syncPolicy") == dig(app.spec, "syncPolicy"):
        return
    spends_revision = base.app.automated and not options.automates(base.app, "prune") and bool(sync.state.changed)
    if spends_revision and base.app.sources == app.sources and not options.automates(app, "selfHeal"):
        doubt = "if the app syncs before it gets prune: true, it goes with the next commit"
        sync.removals |= {key: fate.maybe(doubt) for key, fate in sync.removals.items() if fate.when is When.MERGE}
    if saved := {key for key, fate in sync.removals.items() if fate.when is not When.MERGE}:
        for key, fate in _stale_prunes(base, world, syncer):
            if key in saved:
                fate = fate.maybe("it may sync before its new sync policy reaches it")
                sync.removals[key] = replace(fate, remedy="change the sync policy in an earlier merge")


def last_acts(node: Node, world: PlanIndex, syncer: Syncer) -> Iterator[Departure]:
    """What an app or set that is deleted on merge may delete first, even if its own deletion would spare it."""
    if isinstance(node, SetNode):
        yield from stale_drops(node, world)
    elif not options.cascades(node.app) and node.place.id not in world.head.apps:
        resources = world.rendered(node) or {}
        for key, fate in _stale_prunes(node, world, syncer):
            yield of_resource(world, node, resources[key], fate.maybe("it may sync once more before it is deleted"))


def stale_drops(base: SetNode, world: PlanIndex) -> Iterator[Departure]:
    """The apps that the set deletes if it generates once more as it is. Only a git generator sees the merge."""
    if not world.change.files or not sets.uses(base, "git"):
        return
    stale = world.on_head(base.appset, base.place)
    assert isinstance(stale, SetNode)
    fate = sets.on_drop(stale).maybe("the set may see the new files before its own change reaches it")
    fate = fate.after(sets.stall(stale, world))
    if fate.due:
        fate = replace(fate, remedy="change the set and its files in separate merges")
        yield from (of_node(world, app, fate) for app in sets.dropped(world.base.children(base.place.id), base, stale))


def _stale_prunes(base: AppNode, world: PlanIndex, syncer: Syncer) -> Iterator[tuple[ResourceKey, Disposition]]:
    """What the app prunes if it syncs once more as it is."""
    if not options.automates(base.app, "prune"):
        return
    stale = world.on_head(base.app, base.place)
    assert isinstance(stale, AppNode)
    if stale.inputs.fingerprint != base.inputs.fingerprint and (sync := syncer.sync(base, stale, None)):
        yield from ((key, fate) for key, fate in sync.removals.items() if fate.when is When.MERGE)
