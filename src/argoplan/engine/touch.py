"""Whether a change touches something that could not be evaluated, which makes that a failure instead of a warning."""

from argoplan.appset.watch import watched_prefixes
from argoplan.git.side import Side
from argoplan.model.walk import AppNode, SetNode
from argoplan.plan.claims import is_inert, touching
from argoplan.sources.literal import literal_paths


def touching_files(node: AppNode | SetNode, side: Side, changed_files: frozenset[str]) -> tuple[str, ...]:
    if isinstance(node, AppNode):
        paths = literal_paths(node.app, side)
        # The whole tree is a plugin's input only for want of knowing better.
        touched = set(touching(changed_files, (paths | node.inputs.paths) - {""}))
        anywhere = "" in paths
    else:
        prefixes = watched_prefixes(node.appset, side)
        touched = {file for file in changed_files if file.startswith(tuple(prefixes - {""}))}
        anywhere = "" in prefixes
    return tuple(sorted(touched | {file for file in changed_files if anywhere and not is_inert(file)}))
