"""Whether a change touches what could not be evaluated, and which apps it would touch if they followed it."""

import posixpath
from collections.abc import Iterator

from argoplan.appset.watch import watched_prefixes
from argoplan.argocd.apps import Application
from argoplan.git.mirror import is_network_url
from argoplan.git.side import Side
from argoplan.manifests.values import dig_text
from argoplan.model.tree import AppNode, SetNode
from argoplan.plan.unread import Miss, is_inert, touching
from argoplan.sources.literal import literal_paths
from argoplan.sources.reader import join
from argoplan.sources.renderer import Renderer


def touching_files(node: AppNode | SetNode, side: Side, changed_files: frozenset[str]) -> tuple[str, ...]:
    if isinstance(node, AppNode):
        paths = literal_paths(node.app, side) | frozenset(_beside_its_file(node))
        # The whole tree is a plugin's input only for want of knowing better.
        touched = set(touching(changed_files, (paths | node.inputs.paths) - {""}))
        anywhere = "" in paths
    else:
        prefixes = watched_prefixes(node.appset, side)
        touched = {file for file in changed_files if file.startswith(tuple(prefixes - {""}))}
        anywhere = "" in prefixes
    return tuple(sorted(touched | {file for file in changed_files if anywhere and not is_inert(file)}))


def _beside_its_file(node: AppNode) -> Iterator[str]:
    """A URL such as `cnoe://manifests` is for a tool that serves the folder of that name beside the Application."""
    for source in node.app.sources if node.place.file else ():
        scheme, _, rest = (url := dig_text(source, "repoURL")).partition("://")
        if rest and scheme != "oci" and not is_network_url(url):
            yield join(posixpath.dirname(node.place.file or ""), rest)


def missed_by(node: AppNode, side: Side, renderer: Renderer) -> Iterator[Miss]:
    app = node.app
    for source in app.sources:
        url, revision = dig_text(source, "repoURL"), dig_text(source, "targetRevision")
        # Every repository has a top folder, so that of another one says nothing about ours.
        is_telling = side.is_ours(url) or source.get("ref") or dig_text(source, "path").strip("./")
        if is_telling and not source.get("chart") and not side.follows(url, revision):
            following = source | {"repoURL": side.url, "targetRevision": side.branch}
            spec = app.spec | {"sources": [following if each is source else each for each in app.sources]}
            inputs = renderer.inputs(Application(app.manifest | {"spec": spec}, app.namespace), side, node.settings)
            paths = inputs.paths - node.inputs.paths - {""}
            yield Miss(paths, True, revision or "HEAD") if side.is_ours(url) else Miss(paths, False, url)
