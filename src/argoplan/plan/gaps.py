"""Failure belongs to the change: what could not be rendered, and whether the change touches it."""

from argoplan.model.evaluation import Failed, Unevaluated
from argoplan.model.gaps import Cause, Gap, Unknown
from argoplan.model.tree import AppNode, Node, RootNode, object_of


def unknown_deletions(holder: Node | RootNode, trouble: Failed | Unevaluated, *, cascades: bool = False) -> Gap:
    """For an app, set or root that may lose something, where `trouble` keeps us from saying what."""
    cause, setting = (
        (Cause.ALREADY_BROKEN, "") if isinstance(trouble, Failed) else (Cause.NOT_EVALUATED, trouble.setting)
    )
    if isinstance(holder, RootNode):
        kind, name, node_id, root = "Root", holder.path, "", holder.path
    else:
        kind = "Application" if isinstance(holder, AppNode) else "ApplicationSet"
        name, node_id, root = object_of(holder).name, holder.place.id, holder.place.root
    return Gap(Unknown.DELETIONS, cause, kind, name, "", True, setting, id=node_id, root=root, cascades=cascades)
