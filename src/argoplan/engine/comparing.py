"""Walks both sides, and opens exactly the apps that can differ."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from argoplan.argocd.apps import APP_KINDS, Application, ApplicationSet
from argoplan.argocd.settings import ArgoSettings, Cluster
from argoplan.config.options import Config
from argoplan.discovery.settings.build import is_setting
from argoplan.discovery.survey import survey
from argoplan.engine.machinery import Machinery
from argoplan.engine.rooting import Rooted
from argoplan.engine.steadying import Steadier
from argoplan.manifests.identity import is_argo
from argoplan.manifests.values import canonical
from argoplan.model.evaluation import Rendered, RenderResult, Skipped
from argoplan.model.facts import Facts, Need, Summary
from argoplan.model.plan import Plan
from argoplan.model.tree import AppNode, AppTree, Change, Place, SetNode
from argoplan.plan.unread import unclaimed_files
from argoplan.tree.builder import GivenSets
from argoplan.tree.evaluations import Evaluations
from argoplan.tree.pairing import paired_with


def walk_both(machinery: Machinery, rooted: Rooted, given: GivenSets | None, base: AppTree) -> Change:
    head = machinery.walker.walk(rooted.head, machinery.sides.head, base, given)
    return Change(base, paired_with(base, head), machinery.changed_files)


def settled_change(machinery: Machinery, rooted: Rooted, given: GivenSets | None) -> tuple[Change, int]:
    """With the number of random fields that were taken out of the head.

    An app that is opened may turn out to have children, or settings; then both sides are walked again.
    """
    steadier = Steadier(machinery, rooted)
    evaluations, config = machinery.evaluations, machinery.config
    change = walk_both(machinery, rooted, given, rooted.base_walk)
    while True:
        wanted = to_open(change, config)
        if not wanted and steadier.steady(change):
            change = walk_both(machinery, rooted, given, change.base)
            continue
        if not wanted and unclaimed_files(change, rooted.inactive | machinery.sides.loaded.files):
            # Perhaps it belongs to a child of an app whose templates we cannot search.
            wanted = [node for node in unopened(change.base, change.head) if node.inputs.remote]
        if not wanted:
            return change, steadier.random_fields
        opened = evaluations.open(wanted)
        if any(map(reshapes_walk, opened)) or _a_parent_broke(change, wanted, opened):
            change = walk_both(machinery, rooted, given, machinery.walker.walk(rooted.base, machinery.sides.base))
        else:
            change = Change(refreshed(change.base, evaluations), refreshed(change.head, evaluations), change.files)


def to_open(change: Change, config: Config) -> list[AppNode]:
    return unopened(change.base, change.head) if config.all or config.strict else _differing(change)


def _differing(change: Change) -> list[AppNode]:
    """The unopened apps that are on one side only, or whose manifest or inputs differ."""
    nodes = []
    for one, other in ((change.base.apps, change.head.apps), (change.head.apps, change.base.apps)):
        for node_id, node in one.items():
            if isinstance(node.resources, Skipped):
                twin = other.get(node_id)
                if twin is None or not isinstance(twin.resources, Skipped) or not _alike(node, twin):
                    nodes.append(node)
    return nodes


def unopened(*walks: AppTree) -> list[AppNode]:
    return [node for walk in walks for node in walk.apps.values() if isinstance(node.resources, Skipped)]


def refreshed(walk: AppTree, evaluations: Evaluations) -> AppTree:
    return AppTree(walk.roots, {key: evaluations.refreshed(node) for key, node in walk.apps.items()}, walk.sets)


def reshapes_walk(opened: RenderResult) -> bool:
    manifests = (item.manifest for item in opened.resources.values()) if isinstance(opened, Rendered) else ()
    return any(is_argo(manifest, *APP_KINDS) or is_setting(manifest) for manifest in manifests)


def _alike(one: AppNode, other: AppNode) -> bool:
    return one.inputs.fingerprint == other.inputs.fingerprint and one.app.is_written_like(other.app)


def _a_parent_broke(change: Change, nodes: Sequence[AppNode], opened: Sequence[RenderResult]) -> bool:
    broken = (node for node, result in zip(nodes, opened, strict=True) if not isinstance(result, Rendered))
    return any(change.base.children(node.place.id) for node in broken)


class HeadEvaluator(Struct, frozen=True):
    """The Evaluator that `plan/` gets."""

    machinery: Machinery
    change: Change

    def open(self, nodes: Sequence[AppNode]) -> list[RenderResult]:
        return self.machinery.evaluations.open(nodes)

    def answer(self, rule: Callable[[Facts], Plan | Need]) -> Plan:
        facts, evaluations = Facts(self.change), self.machinery.evaluations
        while isinstance(need := rule(facts), Need):
            variants, summaries = dict(facts.variants), dict(facts.summaries)
            for each in need.variants:
                if isinstance(each.item, ApplicationSet):
                    variants[each.key] = self.set_on_head(each.item, each.place, each.clusters)
                elif isinstance(each.item, Application):
                    variants[each.key] = self.app_on_head(each.item, each.place)
            for node in need.summaries:
                texts = (canonical(node.app.sources).encode(errors="replace"), *self.texts(node))
                summaries[node.inputs.fingerprint] = Summary(texts, node.inputs.remote)
            evaluations.open(need.renders)
            variants = {k: evaluations.refreshed(v) if isinstance(v, AppNode) else v for k, v in variants.items()}
            base, head = (refreshed(tree, evaluations) for tree in (facts.change.base, facts.change.head))
            facts = Facts(replace(self.change, base=base, head=head), variants, summaries)
        return need

    def texts(self, node: AppNode) -> Iterable[bytes]:
        snapshot = self.machinery.sides.head.snapshot
        files = {file for path in node.inputs.paths for file in (path, *snapshot.files(path))}
        return (text for _, text in survey(snapshot).texts(files))

    def app_on_head(self, app: Application, place: Place) -> AppNode:
        return self.machinery.evaluations.app_node(app, place, self.machinery.sides.head, self._settings(place))

    def set_on_head(self, appset: ApplicationSet, place: Place, clusters: tuple[Cluster, ...] | None = None) -> SetNode:
        settings = self._settings(place) if clusters is None else replace(self._settings(place), clusters=clusters)
        return self.machinery.evaluations.set_node(appset, place, self.machinery.sides.head, settings)

    def _settings(self, place: Place) -> ArgoSettings:
        """Those of its installation at head; where the whole of that is gone, those that it had."""
        for walk in (self.change.head, self.change.base):
            if node := walk.node(place.id) or walk.node(place.parent):
                return node.settings
            if node := next((node for node in walk.nodes() if node.place.installation == place.installation), None):
                return node.settings
        return ArgoSettings()
