"""Walks the head with the facts of the cluster, and renders every app that there is something to compare with."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from argoplan.argocd.apps import Application
from argoplan.argocd.settings import CustomKind
from argoplan.cluster.tracking import live_key
from argoplan.discovery.roots import Root
from argoplan.engine.live.expanding import LiveExpander
from argoplan.engine.live.family import Family
from argoplan.engine.live.settings import LiveFinder
from argoplan.engine.live.site import Site
from argoplan.engine.machinery import Machinery
from argoplan.manifests.values import Document, dig_text
from argoplan.model.evaluation import Rendered
from argoplan.model.tree import AppNode, AppTree
from argoplan.plan.index import key_of
from argoplan.tree.builder import GivenSets

IN_THE_CLUSTER = "(in the cluster)"  # In place of a root's path.


def equip(machinery: Machinery, site: Site, finder: LiveFinder, family: Family) -> None:
    """From here on, the machinery evaluates with the cluster's settings, and with the scopes that its servers state."""
    kinds = list(machinery.finder.build(machinery.sides.head.snapshot, (), "").custom_kinds)
    for server in site.destinations.servers:
        kinds += (CustomKind(group, kind, False, ()) for group, kind in server.cluster_scoped_kinds())
    config = replace(machinery.config, argocd_namespace=site.installation.namespace)
    machinery.equip(finder, config, kinds, partial(LiveExpander, family))


def bootstrap_apps(machinery: Machinery, family: Family, head: AppTree) -> GivenSets | None:
    """The apps that apply this repository's roots and that git lacks, as when Terraform makes the first one."""
    declared = set(map(key_of, head.nodes()))
    holders = {family.owners.get(key_of(node)) for node in head.nodes() if node.place.is_root}
    documents = []
    for key in sorted(key for key in holders if key and key.kind == "Application" and key not in declared):
        sources = Application(family.written(key), key.namespace).sources
        if any(machinery.sides.head.is_ours(dig_text(source, "repoURL")) for source in sources):
            documents.append(Document(family.written(key)))
    return GivenSets(IN_THE_CLUSTER, tuple(documents)) if documents else None


def settled_head(
    machinery: Machinery,
    roots: Sequence[Root],
    given: GivenSets | None,
    site: Site,
    finder: LiveFinder,
    family: Family,
    to_open: Callable[[AppTree], list[AppNode]],
) -> AppTree:
    """An app that is opened may turn out to have children or settings, so this goes on until none is left to open."""
    head = machinery.walker.walk(roots, machinery.sides.head, None, given)
    while True:
        head = machinery.walker.walk(roots, machinery.sides.head, family.walk(head), given)
        if wanted := to_open(head):
            machinery.evaluations.open(wanted)
        elif pruned := _pruned_clusters(head, site, family) - finder.pruned:
            finder.pruned |= pruned
        else:
            return head


def _pruned_clusters(head: AppTree, site: Site, family: Family) -> set[str]:
    """The cluster Secrets that an app tracks, and that no app wants any more."""
    rendered = {
        key_of(node): node.resources.resources
        for node in head.apps.values()
        if isinstance(node.resources, Rendered) and not node.resources.unread
    }
    return {
        live_key(secret).name
        for _, secret in site.declared
        if family.holders.get(family.tracker.holder(secret)) in rendered
        and not any(live_key(secret) in resources for resources in rendered.values())
    }
