"""Both walks in, what differs out."""

from argoplan.config.options import Config
from argoplan.manifests.values import same
from argoplan.model.changes import Action, AppChange, Changes, ResourceChange
from argoplan.model.evaluation import Rendered
from argoplan.model.walk import Change, Evaluator
from argoplan.plan.secrets import Masker


def compare(change: Change, evaluator: Evaluator, config: Config, masker: Masker) -> Changes:
    apps = []
    for app_id in sorted({*change.base.apps, *change.head.apps}):
        base, head = change.base.apps.get(app_id), change.head.apps.get(app_id)
        old, new = (n.resources.resources if n and isinstance(n.resources, Rendered) else {} for n in (base, head))
        masker.learn(r.manifest for r in (*old.values(), *new.values()))
        if head and not isinstance(head.resources, Rendered):
            old = {}
        resources = tuple(
            ResourceChange(*key, _action(key in old, key in new))
            for key in sorted({*old, *new})
            if not (key in old and key in new and same(old[key].manifest, new[key].manifest))
        )
        if resources or not (base and head and base.app.content == head.app.content):
            walk = change.head if head else change.base
            node = walk.apps[app_id]
            action = _action(bool(base), bool(head))
            apps.append(AppChange(app_id, node.app.name, node.app.namespace, walk.owner(node), action, resources))
    return Changes(tuple(apps))


def _action(before: bool, after: bool) -> Action:
    return Action.CHANGED if before and after else Action.ADDED if after else Action.REMOVED
