"""From the roots and a cluster to the two trees that a plan compares."""

from collections.abc import Callable, Iterator
from functools import cache

from msgspec.structs import replace

from argoplan.argocd.apps import Application
from argoplan.cluster.ownership import live_key
from argoplan.config.options import Config, Guard
from argoplan.manifests.identity import ResourceKey
from argoplan.manifests.values import Document, dig, dig_text
from argoplan.model.evaluation import Rendered, Skipped
from argoplan.model.facts import Need
from argoplan.model.plan import Problem, Status
from argoplan.model.tree import AppNode, AppTree, Change
from argoplan.plan.index import key_of
from argoplan.plan.selection import select
from argoplan.report.text import count, listed
from argoplan.resolve.git_base import Revision
from argoplan.resolve.live import inventory
from argoplan.resolve.live.argocd import LiveFinder
from argoplan.resolve.live.base import BaseReader
from argoplan.resolve.live.family import Family
from argoplan.resolve.live.pairing import Pairing
from argoplan.resolve.store import Store
from argoplan.tree.builder import GivenSets, TreeBuilder

_IN_THE_CLUSTER = "(in the cluster)"  # In place of a root's path.
_NAMES_SHOWN = 5


class LiveBase:
    """With given sets, it compares those alone."""

    def __init__(
        self, store: Store, builder: TreeBuilder, head: Revision, config: Config, finder: LiveFinder, family: Family
    ) -> None:
        self._store, self._builder, self._config = store, builder, config
        self._argo, self._finder, self._family = family.argo, finder, family
        self._side, self._given = head.side, head.given
        self._roots, self._extra = () if head.given else head.roots, head.given
        if not head.given and not config.roots:
            self._extra = self._bootstrap_apps(builder.build(self._roots, head.side))
        self._head = builder.build(self._roots, head.side, None, self._extra)
        self._reader: BaseReader | None = None
        self._change: Change | None = None

    def change(self) -> Change | Need:
        if self._change:  # The cluster is read once. An app that a rule asks about is as git has it, on both sides.
            base, head = (self._store.refreshed_tree(tree)[0] for tree in (self._change.base, self._change.head))
            return replace(self._change, base=base, head=head)
        if self._reader is None:
            head = self._head = self._builder.build(self._roots, self._side, self._family.tree(self._head), self._extra)
            pairing = cache(lambda: self._pairing(head))
            is_skipped = self._skipped(head, pairing)
            if renders := tuple(node for node in self._comparable(head) if not is_skipped(node)):
                return Need("what git wants in the cluster", renders)
            if pruned := self._pruned_clusters(head) - self._finder.pruned:
                self._finder.pruned |= pruned
                return self.change()
            self._reader = BaseReader(self._config, self._family, pairing(), head.roots, is_skipped)
        doubtful = tuple(node.inputs.fingerprint for node in self._reader.volatile)
        if not self._store.repeats.keys() >= set(doubtful):
            return Need("which fields are random", repeats=doubtful)
        change, random = self._reader.change(self._store)
        self._change = replace(change, problems=tuple(self._notices(change, random)))
        return self._change

    def _bootstrap_apps(self, head: AppTree) -> GivenSets | None:
        """The apps that apply this repository's roots and that git lacks, as when Terraform makes the first one."""
        family, declared = self._family, set(map(key_of, head.nodes()))
        holders = {family.owners.get(key_of(node)) for node in head.nodes() if node.place.is_root}
        keys = sorted(key for key in holders if key and key.kind == "Application" and key not in declared)
        documents = tuple(Document(family.written(key)) for key in keys if self._reads_us(key))
        return GivenSets(_IN_THE_CLUSTER, documents) if documents else None

    def _pairing(self, head: AppTree) -> Pairing:
        whole, replacing = self._config.diff_strategy == "all", self._given.path if self._given else ""
        return Pairing(self._family, self._finder.live, head, whole=whole, replacing=replacing)

    def _comparable(self, head: AppTree) -> Iterator[AppNode]:
        """The skipped apps of this Argo CD, but for those that are live on a cluster out of our reach."""
        for node in head.apps.values():
            if isinstance(node.resources, Skipped) and self._family.is_local(node, head):
                live = self._family.objects.get(key_of(node))
                if live is None or self._argo.server_of(Application(live, "").destination, self._finder.live):
                    yield node

    def _skipped(self, head: AppTree, pairing: Callable[[], Pairing]) -> Callable[[AppNode], bool]:
        """The apps that nobody asks about, and whose Application is as git has it. A guard asks about all."""
        config = self._config
        is_guarded = config.guard is not Guard.NONE or config.max_deleted_apps is not None or config.blocking_rules
        selection = None if is_guarded or config.strict else select(config, head)
        names_only = self._given and config.names_only and not is_guarded

        def is_skipped(node: AppNode) -> bool:
            unasked = names_only or (selection is not None and node.id not in selection.ids)
            return bool(unasked) and pairing().is_unedited(node.id) and node.id not in pairing().has_children

        return is_skipped

    def _pruned_clusters(self, head: AppTree) -> set[str]:
        """The cluster Secrets that an app tracks, and that no app wants any more."""
        rendered = {
            key_of(node): node.resources.resources
            for node in head.apps.values()
            if isinstance(node.resources, Rendered) and not node.resources.unread
        }
        return {
            live_key(secret).name
            for _, secret in self._argo.declared
            if self._family.holders.get(self._family.tracker.holder(secret)) in rendered
            and not any(live_key(secret) in resources for resources in rendered.values())
        }

    def _notices(self, change: Change, random: dict[str, int]) -> Iterator[Problem]:
        config, given = self._config, self._given
        if given and config.names_only and any(isinstance(n.resources, Skipped) for n in change.head.apps.values()):
            yield _notice("names", "The resources of apps whose Application stays as it is were not compared.")
        if strays := [] if given else [key.name for key in self._family.outsiders(change.base) if self._reads_us(key)]:
            names = listed(sorted(strays), _NAMES_SHOWN)
            yield _notice(
                "strays", f"Not compared, for no root declares them, though they read this repository: {names}."
            )
        if random:
            fields, apps = count(sum(random.values()), "field"), listed(sorted(random), _NAMES_SHOWN)
            yield _notice("random fields", f"Not compared, for each render gives another value: {fields} of {apps}.")
        if config.clusters is not None and not given:
            yield from inventory.staleness(config.clusters, inventory.export(self._argo).clusters, self._finder.in_git)

    def _reads_us(self, key: ResourceKey) -> bool:
        live = self._family.objects[key]
        sources = Application(dig(live, "spec", "template") or live, key.namespace).sources
        return any(self._side.is_ours(dig_text(source, "repoURL")) for source in sources)


def _notice(name: str, message: str) -> Problem:
    return Problem("Run", name, message, status=Status.NOTICE)
