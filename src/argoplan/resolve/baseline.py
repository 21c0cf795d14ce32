"""What fails at the base still runs as it last rendered. This finds that commit."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from argoplan import limits
from argoplan.discovery.roots import Root
from argoplan.git.repositories import GitSide
from argoplan.model.paths import with_folders
from argoplan.model.tree import AppNode, AppTree, Holder, RootNode, trouble_of
from argoplan.resolve.store import Store
from argoplan.tree.builder import TreeBuilder
from argoplan.tree.impact import paths_of
from argoplan.tree.pairing import paired_with


def last_rendered(
    broken: Sequence[Holder], tree: AppTree, side: GitSide, roots: Sequence[Root], store: Store, builder: TreeBuilder
) -> Iterator[tuple[Holder, str, Holder]]:
    """Each of `broken` that has such a commit, with the commit and with itself as it was then."""
    waiting = {holder.id: holder for holder in broken}
    paths = {holder.id: _depends_on(holder, tree, side) for holder in broken}
    tries = 0
    for commit, files, objects in (
        side.repositories.earlier_commits(side.commit, limits.BASELINE_COMMITS) if broken else ()
    ):
        if not waiting or tries == limits.BASELINE_TRIES:
            return
        edited = with_folders(files)
        if not (affected := [key for key in waiting if not edited.isdisjoint(paths[key])]):
            continue
        tries += 1
        then = replace(side, snapshot=objects.snapshot(commit), commit=commit)
        earlier = {holder.id: holder for holder in paired_with(tree, builder.build(roots, then)).holders()}
        found = [earlier[key] for key in affected if key in earlier]
        store.render(holder for holder in found if isinstance(holder, AppNode))
        for holder in (store.refreshed(each) if isinstance(each, AppNode) else each for each in found):
            if not trouble_of(holder):
                yield waiting.pop(holder.id), commit, holder


def _depends_on(holder: Holder, tree: AppTree, side: GitSide) -> frozenset[str]:
    """What it reads, and what its spec comes from. A lister stops at a fault, so a failed one may read any file."""
    if isinstance(holder, RootNode):
        return frozenset({""})
    lineage = [holder, *tree.lineage(holder)]
    root = tree.roots[lineage[-1].place.root]
    folders = (
        path.rpartition("/")[0] if path.endswith("/") or not side.snapshot.entry(path) else path
        for node in lineage
        for path in paths_of(node, side)
    )
    return frozenset((*folders, *root.paths))
