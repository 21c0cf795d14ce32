"""Both walks in, what differs out."""

from collections.abc import Iterator

from argoplan.config.options import Config
from argoplan.model.changes import Changes
from argoplan.model.evaluation import Rendered, Unopened
from argoplan.model.walk import AppNode, Change, RootNode
from argoplan.plan.diffs.conceal import Screen
from argoplan.plan.diffs.delta import Delta
from argoplan.plan.diffs.describe import Describer
from argoplan.plan.diffs.renames import pair_renames
from argoplan.plan.diffs.roots import root_changes
from argoplan.plan.secrets import Masker


def compare(change: Change, config: Config, masker: Masker) -> Changes:
    """Teaches `masker` every Secret on either side. Apps are in the order of their names."""
    for walk in (change.base, change.head):
        nodes: list[AppNode | RootNode] = [*walk.roots.values(), *walk.apps.values()]
        for node in nodes:
            teach(masker, node)
    deltas = sorted(_deltas(change), key=lambda delta: (delta.node.app.name, delta.node.place.id))
    pair_renames(deltas)
    describer = Describer(change, config, Screen(masker))
    applications = tuple(filter(None, map(describer.app, deltas)))
    return Changes(applications, root_changes(change, deltas, describer))


def teach(masker: Masker, node: AppNode | RootNode) -> None:
    if isinstance(node.resources, Rendered):
        resources = [*node.resources.resources.values(), *node.resources.excluded]
        masker.learn(resource.manifest for resource in resources if resource.key.kind == "Secret")
        masker.spare(name for resource in resources for name in resource.key[2:])
    if isinstance(node, AppNode) and not isinstance(node.resources, Unopened):
        masker.spare((node.app.name, node.app.destination.namespace, node.cluster))


def _deltas(change: Change) -> Iterator[Delta]:
    for app_id, head in change.head.apps.items():
        base = change.base.apps.get(app_id)
        if base is None or not _untouched(base, head):
            yield Delta.between(head, base, head)
    for app_id, base in change.base.apps.items():
        if app_id not in change.head.apps:
            yield Delta.between(base, base, None)


def _untouched(base: AppNode, head: AppNode) -> bool:
    return (
        (isinstance(base.resources, Unopened) or isinstance(head.resources, Unopened))
        and base.inputs.fingerprint == head.inputs.fingerprint
        and base.app.is_written_like(head.app)
    )
