"""From the roots and a cluster to the two walks that a plan compares."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from argoplan.argocd.apps import Application
from argoplan.config.options import Guard
from argoplan.engine.comparing import unopened
from argoplan.engine.live import inventory
from argoplan.engine.live.base import BaseReader
from argoplan.engine.live.family import Family
from argoplan.engine.live.head import bootstrap_apps, equip, settled_head
from argoplan.engine.live.pairing import Pairing
from argoplan.engine.live.settings import LiveFinder
from argoplan.engine.live.site import Site
from argoplan.engine.machinery import Machinery
from argoplan.engine.rooting import Rooted
from argoplan.errors import RunError
from argoplan.manifests.identity import ResourceKey
from argoplan.manifests.values import dig, dig_text
from argoplan.model.plan import Problem, Status
from argoplan.model.tree import AppNode, AppTree, Change, Node
from argoplan.plan.index import key_of
from argoplan.plan.selection import select
from argoplan.report.text import count, listed
from argoplan.tree.builder import GivenSets
from argoplan.tree.traversal import deploys_to_own_cluster

_NAMES_SHOWN = 5


class LiveChange(NamedTuple):
    change: Change
    problems: Sequence[Problem]


def live_change(machinery: Machinery, rooted: Rooted, given: GivenSets | None) -> LiveChange:
    """With `given`, of those sets alone. Raises RunError: what cannot be read is never taken to be absent."""
    if machinery.request.foreign_head:
        raise RunError("--live does not take a fork's head, which could have any object of the cluster shown")
    config = machinery.config
    written = [dig_text(item.value, "metadata", "namespace") for item in (given.documents if given else ())]
    known = _at_home(rooted.base_walk)
    site = Site.connect(config, [*(node.settings.namespace for node in known), *filter(None, written)])
    finder = LiveFinder(config, site)
    namespaces = filter(None, written) if given else (key_of(node).namespace for node in known)
    family = Family(site, finder.live, site.installation.apps_and_sets(set(namespaces)))
    equip(machinery, site, finder, family)

    roots, extra = () if given else rooted.head, given
    if not given and not config.roots:
        extra = bootstrap_apps(machinery, family, machinery.walker.walk(roots, machinery.sides.head))
    scope = _Scope(machinery, site, finder, family, given)
    head = settled_head(machinery, roots, extra, site, finder, family, scope.to_open)
    pairing = scope.pairing(head)
    reader = BaseReader(machinery, site, family, pairing)
    change = reader.change(head.roots, scope.skipped(head, lambda: pairing))

    problems = [*scope.notices(change), *_on_chance(reader.random)]
    if config.clusters is not None and not given:
        problems += inventory.staleness(config.clusters, inventory.export(site).clusters, finder.in_git)
    return LiveChange(change, problems)


class _Scope(Struct, frozen=True):
    """Which apps are rendered and read."""

    machinery: Machinery
    site: Site
    finder: LiveFinder
    family: Family
    given: GivenSets | None

    @property
    def asks_for_names(self) -> bool:
        return bool(self.given) and self.machinery.config.names_only

    def pairing(self, head: AppTree) -> Pairing:
        whole = self.machinery.config.diff_strategy == "all"
        return Pairing(
            self.family, self.finder.live, head, whole=whole, replacing=self.given.path if self.given else ""
        )

    def to_open(self, head: AppTree) -> list[AppNode]:
        is_skipped = self.skipped(head, cache(lambda: self.pairing(head)))
        return [
            node
            for node in unopened(head)
            if self.family.is_local(node, head) and self._is_in_reach(node) and not is_skipped(node)
        ]

    def skipped(self, head: AppTree, pairing: Callable[[], Pairing]) -> Callable[[AppNode], bool]:
        """The apps that nobody asks about, and whose Application is as git has it. A guard asks about all."""
        config = self.machinery.config
        is_guarded = config.guard is not Guard.NONE or config.max_deleted_apps is not None or config.blocking_rules
        selection = None if is_guarded or config.strict else select(config, head)

        def is_skipped(node: AppNode) -> bool:
            name = node.place.id
            unasked = (self.asks_for_names and not is_guarded) or (selection is not None and name not in selection.ids)
            return unasked and pairing().is_unedited(name) and name not in pairing().has_children

        return is_skipped

    def notices(self, change: Change) -> Iterator[Problem]:
        if self.asks_for_names and unopened(change.head):
            yield _notice("names", "The resources of apps whose Application stays as it is were not compared.")
        strays = [] if self.given else [key.name for key in self.family.outsiders(change.base) if self._reads_us(key)]
        if strays:
            names = listed(sorted(strays), _NAMES_SHOWN)
            yield _notice(
                "strays", f"Not compared, for no root declares them, though they read this repository: {names}."
            )

    def _is_in_reach(self, node: AppNode) -> bool:
        """An app that is not live yet has nothing to be read."""
        live = self.family.objects.get(key_of(node))
        return live is None or bool(self.site.server_of(Application(live, "").destination, self.finder.live))

    def _reads_us(self, key: ResourceKey) -> bool:
        live = self.family.objects[key]
        sources = Application(dig(live, "spec", "template") or live, key.namespace).sources
        return any(self.machinery.sides.head.is_ours(dig_text(source, "repoURL")) for source in sources)


def _at_home(walk: AppTree) -> list[Node]:
    """Before the cluster is read, they say in which namespaces to look."""
    return [
        node
        for node in walk.nodes()
        if all(deploys_to_own_cluster(parent) for parent in walk.lineage(node) if isinstance(parent, AppNode))
    ]


def _on_chance(random: dict[str, int]) -> Iterator[Problem]:
    if random:
        fields, apps = count(sum(random.values()), "field"), listed(sorted(random), _NAMES_SHOWN)
        yield _notice("random fields", f"Not compared, for each render gives another value: {fields} of {apps}.")


def _notice(name: str, message: str) -> Problem:
    return Problem("Run", name, message, status=Status.NOTICE)
