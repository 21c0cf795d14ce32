"""Argo CD never applies an excluded kind, so an edit to one is no change. Whoever made it should learn why."""

from argoplan.manifests.values import canonical
from argoplan.model.evaluation import Rendered
from argoplan.model.plan import Problem, Status
from argoplan.model.tree import AppNode, Change


def exclusion_notices(change: Change) -> list[Problem]:
    notices = []
    for key, node in change.head.apps.items():
        base = change.base.apps.get(key)
        if base and isinstance(base.resources, Rendered) and (edited := _excluded(node) - _excluded(base)):
            kinds = " or ".join(sorted({kind for kind, _ in edited}))
            message = f"the change edits its {kinds}, a kind that Argo CD excludes and does not apply"
            notices.append(Problem("Application", node.app.name, message, status=Status.NOTICE))
    return notices


def _excluded(node: AppNode) -> set[tuple[str, str]]:
    resources = node.resources.excluded if isinstance(node.resources, Rendered) else ()
    return {(item.key.kind, canonical(item.manifest)) for item in resources}
