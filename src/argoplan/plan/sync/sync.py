"""What one app does about the merge: whether a sync starts, how far it gets, and what it prunes."""

from collections.abc import Callable
from dataclasses import dataclass, field

from argoplan.argocd import ignore_differences
from argoplan.argocd.apps import ArgoObject
from argoplan.argocd.metadata import COMPARE_OPTIONS
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import dig_text
from argoplan.model.risks import When
from argoplan.model.tree import AppNode
from argoplan.plan.sync import options, prune
from argoplan.plan.sync.comparison import Comparison
from argoplan.plan.sync.fate import Disposition, later
from argoplan.plan.sync.faults import Trouble

_SUCCEEDED = Disposition(When.MERGE, "it is now a hook that is deleted once it succeeds", "remove HookSucceeded")


@dataclass(slots=True)
class Sync:
    base: AppNode | None
    state: Comparison
    trouble: Trouble
    delay: Disposition | None  # Why the app does not get this spec on merge.
    refusals: list[str]  # Why its spec is invalid.
    idle: Disposition | None = None  # Why no sync starts.
    stop: prune.Stop | None = None
    fails: bool = False  # A sync starts, and gets as far as a fault.
    failing: frozenset[ResourceKey] = frozenset()
    removals: dict[ResourceKey, Disposition] = field(default_factory=dict)

    @property
    def node(self) -> AppNode:
        return self.state.node

    @property
    def has_work(self) -> bool:
        """Whether the change gives anyone a reason to sync the app."""
        return self.idle is None or self.fails or bool(self.state.changed) or any(f.due for f in self.removals.values())

    def declaration(self, child: ResourceKey) -> Resource | None:
        """The resource that declares an app or a set, which may leave its namespace to Argo CD."""
        return self.state.target.get(child) or self.state.target.get(child._replace(namespace=""))

    def respecting(self, child: ArgoObject, key: ResourceKey) -> ArgoObject | None:
        """The child with the live values of the fields that the app ignores, if the sync applies it so."""
        target = self.declaration(key)
        live = target and self.state.live(target.key)
        applied = (
            ignore_differences.applied(self.node.app, self.node.settings, live, target) if live and target else None
        )
        return type(child)(applied, child.namespace) if target and applied and applied != target.manifest else None

    def hold(self, resource: Resource) -> Disposition | None:
        """Why this sync does not apply the resource."""
        if self.idle:
            return self.idle
        if self.stop and options.wave(resource) >= self.stop.wave:
            return self.stop.fate
        return _until_fixed(self.node) if resource.key in self.failing else None


def play(sync: Sync, lingers: Callable[[ResourceKey], bool]) -> None:
    """Fill in what happens. For a removed resource, the first reason found is the one that counts."""
    state, app = sync.state, sync.node.app
    sync.removals = {item.key: fate for item in state.gone if (fate := prune.overlooked(item, state.permits))}
    removed = [item for item in state.gone if item.key not in sync.removals]
    emptied = bool(removed) and all(item.is_hook for item in state.target.values())
    unattended = prune.unattended(app, emptied=emptied)
    refused = _until_fixed(sync.node) if sync.refusals or any(fault.early for fault in sync.trouble.faults) else None

    sync.idle = _idle(state, removed, emptied=emptied)
    sync.fails = sync.idle is None and refused is not None
    sync.failing = frozenset(fault.resource.key for fault in sync.trouble.faults)
    fates: dict[ResourceKey, Disposition] = {}
    if sync.idle is None and refused is None:
        first = min((options.wave(fault.resource) for fault in sync.trouble.faults), default=None)
        failure = None if first is None else prune.Stop(first + 1, _until_fixed(sync.node))
        fates, sync.stop = prune.run(removed, app, failure, lambda key: not unattended and lingers(key))
        sync.fails = first is not None and sync.stop is not None and (sync.stop is failure or first < sync.stop.wave)
    sync.idle = refused or sync.idle
    for item in removed:
        sync.removals[item.key] = prune.spared(item, app) or refused or unattended or sync.idle or fates[item.key]
    for hook in state.short_lived:
        if not sync.hold(hook) or any(old.key == hook.key for old in state.turned_into_hooks):
            sync.removals[hook.key] = _SUCCEEDED.after(sync.hold(hook))
    if not sync.has_work:
        sync.trouble.faults.clear()
        sync.trouble.recreated.clear()


def _idle(state: Comparison, removed: list[Resource], *, emptied: bool) -> Disposition | None:
    app = state.node.app
    prunes = options.automates(app, "prune")
    by_hand = f"a manual sync of {app.name}"
    if not app.automated or (prunes and emptied and not options.automates(app, "allowEmpty")):
        return later("the app does not sync by itself", by_hand, prune.REMEDY)
    if app.annotations.get("argocd.argoproj.io/skip-reconcile") == "true":
        return later("the app is annotated skip-reconcile", f"{app.name} to be reconciled again", prune.REMEDY)
    if any(_never_opens(window) for window in state.permits.windows()):
        return later(f"project {app.project} has a deny window that never ends", by_hand, prune.REMEDY)
    if not state.changed and not (prunes and any(map(_puts_out_of_sync, removed + state.turned_into_hooks))):
        return later("with IgnoreExtraneous, its removal starts no sync", f"the next sync of {app.name}", prune.REMEDY)
    return None


def _puts_out_of_sync(removed: Resource) -> bool:
    return "IgnoreExtraneous" not in options.listed(removed, COMPARE_OPTIONS)


def _never_opens(window: object) -> bool:
    return dig_text(window, "kind") == "deny" and dig_text(window, "schedule").split() == ["*"] * 5


def _until_fixed(node: AppNode) -> Disposition:
    return later("the app's sync fails first", f"a fix to the sync of {node.app.name}", prune.REMEDY)
