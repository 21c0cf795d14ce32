"""Connects `diff --live` to its cluster."""

from argoplan.argocd.settings import CustomKind
from argoplan.argocd.versions import Installed
from argoplan.commands.roots import Roots
from argoplan.commands.services import Services
from argoplan.errors import RunError
from argoplan.manifests.values import dig_text
from argoplan.model.tree import AppNode, object_of
from argoplan.resolve.live.argocd import LiveArgo, LiveFinder
from argoplan.resolve.live.family import Family, LiveExpander
from argoplan.resolve.live.provider import LiveBase
from argoplan.resolve.store import Store
from argoplan.tree.traversal import deploys_to_own_cluster


def live_base(services: Services, roots: Roots) -> tuple[LiveBase, Store]:
    """Raises RunError: what cannot be read is never taken to be absent."""
    if services.request.trust.from_fork:
        raise RunError("--live does not take a fork's head, which could have any object of the cluster shown")
    given, tree = roots.head.given, roots.base.tree
    assert tree
    # Before the cluster is read, the objects that git has for it say in which namespaces to look.
    at_home = [
        node
        for node in tree.nodes()
        if all(deploys_to_own_cluster(parent) for parent in tree.lineage(node) if isinstance(parent, AppNode))
    ]
    written = [
        name for item in (given.documents if given else ()) if (name := dig_text(item.value, "metadata", "namespace"))
    ]
    argo = LiveArgo.connect(services.config, [*(node.settings.namespace for node in at_home), *written])
    if "argocd_version" not in services.request.flags and any(running := argo.installation.versions()):
        services.answer_for(Installed.among(running))
    finder = LiveFinder(services.config, argo, services.argocd)
    namespaces = set(written) if given else {object_of(node).namespace for node in at_home}
    family = Family(argo, finder.live, argo.installation.apps_and_sets(namespaces))
    scoped = (kind for server in argo.destinations.servers for kind in server.cluster_scoped_kinds())
    store, builder = services.new_store(
        finder,
        LiveExpander(family, services.loaded.parameters, services.cache.seal),
        [CustomKind(group, kind, False, ()) for group, kind in scoped],
        argo.installation.namespace,
    )
    return LiveBase(store, builder, roots.head, services.config, finder, family), store
