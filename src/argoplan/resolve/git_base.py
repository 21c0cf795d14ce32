"""Git as the provider of the base. It asks for exactly the renders that can differ."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from argoplan.argocd.apps import APP_KINDS, Destination
from argoplan.argocd.settings import ArgoSettings
from argoplan.discovery.roots import Root
from argoplan.discovery.settings import is_setting
from argoplan.git.repositories import GitSide
from argoplan.manifests.identity import is_argo
from argoplan.model.evaluation import Expansion, Failed, Output, Rendered, Skipped
from argoplan.model.facts import Need
from argoplan.model.randomness import RandomResources
from argoplan.model.tree import AppNode, AppTree, Baseline, Change, Holder, RootNode, SetNode, trouble_of
from argoplan.plan.diff.delta import differing
from argoplan.resolve.baseline import last_rendered
from argoplan.resolve.chart_versions import chart_versions
from argoplan.resolve.nondeterminism import Renders, random_resources, without_random_fields
from argoplan.resolve.store import Store
from argoplan.tree.builder import GivenSets, TreeBuilder
from argoplan.tree.impact import Reach
from argoplan.tree.pairing import paired_with
from argoplan.tree.parents import git_sources_elsewhere, owners_sources
from argoplan.tree.traversal import StandIns, stand_in_key
from argoplan.tree.unread import unread_notices


class Revision(Struct, frozen=True):
    """One side, where its tree starts, and what builds that."""

    side: GitSide
    builder: TreeBuilder
    roots: Sequence[Root]
    given: GivenSets | None = None
    tree: AppTree | None = None  # If discovery has built it already.


class OneRevision:
    """The head as its own base, for the commands that compare nothing."""

    def __init__(self, store: Store, revision: Revision) -> None:
        self._store, self._revision = store, revision
        self._tree = revision.tree

    def change(self) -> Change:
        revision = self._revision
        tree, rendered = self._store.refreshed_tree(self._tree) if self._tree else (None, [])
        if tree is None or any(map(_reshapes_tree, rendered)):
            tree = revision.builder.build(revision.roots, revision.side, given=revision.given)
        self._tree = tree
        return Change(tree, tree)


class GitBase:
    def __init__(
        self,
        store: Store,
        base: Revision,
        head: Revision,
        *,
        everything: bool,
        settings_files: frozenset[str],
        inactive: frozenset[str],
        with_baselines: bool = True,
    ) -> None:
        """`inactive` are the files and folders that look like roots, but that nothing seems to apply."""
        self._store, self._base, self._head = store, base, head
        self._everything = everything
        self._inactive = inactive
        self._with_baselines = with_baselines
        self._files = base.side.snapshot.changed_files(head.side.snapshot)
        self._reach = Reach(base.side, head.side, self._files, settings_files)
        self._base_tree, self._head_tree = base.tree, head.tree
        self._base_stand_ins: StandIns = {}  # What ran last, for what fails at the base.
        self._head_stand_ins: StandIns = {}  # Renders with the base's values in their random fields.
        self._baselines: dict[tuple[str, ...], Baseline | None] = {}
        self._random_fields: dict[tuple[str, ...], int] = {}
        self._random: dict[str, RandomResources] = {}

    def change(self) -> Change | Need:
        change = Change(*self._trees(), self._files)
        if renders := tuple(_skipped(change) if self._everything else _differing(change)):
            return Need("which apps differ", renders)
        volatile = [pair for pair in change.pairs() if self._may_differ_by_chance(*pair)]
        fingerprints = {_fingerprint(holder) for pair in volatile for holder in pair}
        if not fingerprints <= self._store.repeats.keys():
            return Need("which fields are random", repeats=tuple(sorted(fingerprints)))
        if self._leave_out_random_fields(volatile) or (self._with_baselines and self._find_baselines(change)):
            return self.change()
        if need := self._unseen_readers(change):
            return need
        baselines = ((holder.id, self._baselines.get(stand_in_key(holder))) for holder in change.base.holders())
        return replace(
            change,
            impact=self._reach.impact(change, self._head.builder.may_have_children(self._head.side)),
            baselines={key: found for key, found in baselines if found} if self._baselines else {},
            problems=tuple(unread_notices(change, self._reach, self._inactive, self._store.inputs)),
            chart_versions=chart_versions(self._files, self._base.side.snapshot, self._head.side.snapshot),
            random_fields=sum(self._random_fields.values()),
            random=self._random,
        )

    def _trees(self) -> tuple[AppTree, AppTree]:
        """An app that has just been rendered may turn out to have children or settings, or to have lost them."""
        base, head = self._base_tree, self._head_tree
        if base:
            base, rendered = self._store.refreshed_tree(base)
            base = None if any(map(_reshapes_tree, rendered)) else base
        if base and head:
            head, rendered = self._store.refreshed_tree(head)
            if any(_reshapes_tree(node) or (trouble_of(node) and base.children(node.id)) for node in rendered):
                head = None
        if base is None:
            base, head = (
                self._base.builder.build(self._base.roots, self._base.side, stand_ins=self._base_stand_ins),
                None,
            )
        if head is None:
            side = self._head
            head = paired_with(base, side.builder.build(side.roots, side.side, base, side.given, self._head_stand_ins))
        self._base_tree, self._head_tree = base, head
        return base, head

    def _may_differ_by_chance(self, before: Holder | None, after: Holder | None) -> bool:
        if not (isinstance(before, AppNode | RootNode) and isinstance(after, AppNode | RootNode)):
            return False
        old, new = before.resources, after.resources
        return (
            isinstance(old, Rendered)
            and isinstance(new, Rendered)
            and (old.volatile or new.volatile)
            and "" not in (_fingerprint(before), _fingerprint(after))
            and stand_in_key(after) not in self._random_fields
            and (
                _syncs_otherwise(before, after)
                if _fingerprint(before) == _fingerprint(after)
                else all(differing(old.resources, new.resources))
            )
        )

    def _leave_out_random_fields(self, pairs: Sequence[tuple[Holder | None, Holder | None]]) -> bool:
        """So that children, deletions and findings see only what the change does. True if there were any."""
        for before, after in pairs:
            assert isinstance(before, AppNode | RootNode)
            assert isinstance(after, AppNode | RootNode)
            key, old, new = stand_in_key(after), self._renders(before), self._renders(after)
            steady, self._random_fields[key] = without_random_fields(old, new) if old and new else (None, 0)
            if new and (found := random_resources(old, new)):
                self._random[after.id] = found
            if steady and self._random_fields[key]:
                self._head_stand_ins[key], self._head_tree = steady, None
        return self._head_tree is None

    def _renders(self, holder: AppNode | RootNode) -> Renders | None:
        where = (
            (holder.app.destination, holder.settings)
            if isinstance(holder, AppNode)
            else (Destination("", "", holder.namespace), ArgoSettings())
        )
        second, repeatable = (
            self._store.controller.admit(result, *where) if isinstance(result, Output) else None
            for result in self._store.repeats[_fingerprint(holder)]
        )
        return (
            Renders(holder.resources, second, repeatable) if second and isinstance(holder.resources, Rendered) else None
        )

    def _find_baselines(self, change: Change) -> bool:
        """For what fails at the base, and that the change fixes or removes. True if any was found."""
        wanted = [
            before
            for before, after in change.pairs()
            if before and isinstance(trouble_of(before), Failed) and not (after and trouble_of(after))
            if stand_in_key(before) not in self._baselines
        ]
        self._baselines |= dict.fromkeys(map(stand_in_key, wanted))
        for holder, commit, earlier in last_rendered(
            wanted, change.base, self._base.side, self._base.roots, self._store, self._base.builder
        ):
            key, failure = stand_in_key(holder), trouble_of(holder)
            made = earlier.expansion if isinstance(earlier, SetNode) else earlier.resources
            assert isinstance(failure, Failed)
            assert isinstance(made, Rendered | Expansion)
            self._baselines[key], self._base_stand_ins[key], self._base_tree = Baseline(commit, failure), made, None
        return self._base_tree is None

    def _unseen_readers(self, change: Change) -> Need | None:
        """An app whose files are elsewhere may make apps that read the changed files here."""
        remote = [node for node in _skipped(change) if node.inputs.remote] if self._files else []
        if remote and self._reach.strays(change):
            return Need("which app reads a changed file", tuple(remote))
        # A stranger's chart learns our URL from its values, which are searched. Any other source may hold it.
        side = self._head.side
        remote = [n for n in remote if git_sources_elsewhere(n.app, side) or owners_sources(n.app, n.inputs, side)]
        if not remote or not self._reach.changes_workloads(change):
            return None
        summaries = self._store.summaries
        if any(node.inputs.fingerprint not in summaries for node in remote):
            return Need("which apps make others", summaries=tuple(remote))
        return Need("which apps make others", tuple(n for n in remote if summaries[n.inputs.fingerprint].makes_apps))


def _skipped(change: Change) -> Iterator[AppNode]:
    nodes = (*change.base.apps.values(), *change.head.apps.values())
    return (node for node in nodes if isinstance(node.resources, Skipped))


def _differing(change: Change) -> Iterator[AppNode]:
    """The skipped apps that are on one side only, or whose manifest or inputs differ."""
    for one, other in ((change.base.apps, change.head.apps), (change.head.apps, change.base.apps)):
        for key, node in one.items():
            if isinstance(node.resources, Skipped) and not ((twin := other.get(key)) and node.is_like(twin)):
                yield node


def _syncs_otherwise(before: Holder, after: Holder) -> bool:
    """With the same render, a new sync policy may still let a random value reach the cluster."""
    if not (isinstance(before, AppNode) and isinstance(after, AppNode)):
        return False
    return any(before.app.spec.get(name) != after.app.spec.get(name) for name in ("syncPolicy", "ignoreDifferences"))


def _reshapes_tree(node: AppNode) -> bool:
    resources = node.resources.resources.values() if isinstance(node.resources, Rendered) else ()
    return any(is_argo(item.manifest, *APP_KINDS) or is_setting(item.manifest) for item in resources)


def _fingerprint(holder: Holder | None) -> str:
    return holder.inputs.fingerprint if isinstance(holder, AppNode) else getattr(holder, "fingerprint", "")
