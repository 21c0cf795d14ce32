"""Both walks in, what differs out."""

from collections.abc import Iterator

from argoplan.config.options import Config
from argoplan.model.changes import Changes
from argoplan.model.evaluation import Rendered, Skipped
from argoplan.model.tree import AppNode, Change, RootNode
from argoplan.plan.diff.conceal import Screen
from argoplan.plan.diff.delta import Delta
from argoplan.plan.diff.describe import Describer
from argoplan.plan.diff.renames import pair_renames
from argoplan.plan.diff.roots import root_changes
from argoplan.plan.secrets import Redactor


def compare(change: Change, config: Config, redactor: Redactor) -> Changes:
    """Teaches `redactor` every Secret on either side. Apps are in the order of their names."""
    for walk in (change.base, change.head):
        nodes: list[AppNode | RootNode] = [*walk.roots.values(), *walk.apps.values()]
        for node in nodes:
            teach(redactor, node)
    deltas = sorted(_deltas(change), key=lambda delta: (delta.node.app.name, delta.node.place.id))
    pair_renames(deltas)
    describer = Describer(change, config, Screen(redactor))
    applications = tuple(filter(None, map(describer.app, deltas)))
    return Changes(applications, root_changes(change, deltas, describer))


def teach(redactor: Redactor, node: AppNode | RootNode) -> None:
    if isinstance(node.resources, Rendered):
        resources = [*node.resources.resources.values(), *node.resources.excluded]
        redactor.learn(resource.manifest for resource in resources if resource.key.kind == "Secret")
        redactor.spare(name for resource in resources for name in resource.key[2:])
    if isinstance(node, AppNode) and not isinstance(node.resources, Skipped):
        redactor.spare((node.app.name, node.app.destination.namespace, node.cluster))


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
        (isinstance(base.resources, Skipped) or isinstance(head.resources, Skipped))
        and base.inputs.fingerprint == head.inputs.fingerprint
        and base.app.is_written_like(head.app)
    )
