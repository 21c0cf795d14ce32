"""Edits that reach no cluster. They are the likeliest cause of a surprising "no changes", so the plan says why."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from argoplan.argocd.apps import Application, helm_files
from argoplan.errors import Broken, NotEvaluated
from argoplan.git.side import Side
from argoplan.git.snapshot import known_content
from argoplan.manifests.values import canonical, dig_text, same
from argoplan.model.evaluation import Rendered
from argoplan.model.paths import MANIFEST_SUFFIXES, child, within
from argoplan.model.plan import Problem, Status, problem_of
from argoplan.model.tree import AppNode, Change, Holder, RootNode, SetNode
from argoplan.tree.impact import Reach, is_manifest
from argoplan.tree.parents import ListInputs

_SHOWN = 5


class _Miss(NamedTuple):
    """Why an app does not read the files here that it names."""

    is_pinned: bool  # Else it names another repository.
    instead: str  # The revision, or the URL.


def unread_notices(change: Change, reach: Reach, inactive: frozenset[str], inputs: ListInputs) -> Iterator[Problem]:
    """One for each revision or repository from which apps read the namesakes of changed files, and one for the rest."""
    unread = set(filter(is_manifest, reach.unread(change)))
    files = sorted(unread.difference(within(unread, inactive)))
    missed: dict[_Miss, dict[str, None]] = {}
    explained: set[str] = set()
    for node in change.head.apps.values() if files else ():
        for miss, paths in _misses(node, reach.head, inputs) if node.inputs.remote else ():
            if reached := within(files, paths):
                missed.setdefault(miss, {})[node.app.name] = None
                explained.update(reached)
    yield from (_missed(list(apps), miss) for miss, apps in sorted(missed.items()))
    if rest := [file for file in files if file not in explained]:
        message = f"No app that was evaluated reads {_some(rest)}."
        yield Problem("Run", "unread files", message, status=Status.NOTICE, caused_by=tuple(rest))
    yield from _idle_values(change, reach.head)
    yield from _exclusions(change)
    yield from _unreadable([file for file in files if file.endswith((".yaml", ".yml"))], change, reach.head)


def _idle_values(change: Change, side: Side) -> Iterator[Problem]:
    """The edited values files whose readers all render as before."""
    edited = {file for file in change.files if file.endswith(MANIFEST_SUFFIXES) and side.snapshot.entry(file)}
    idle: set[str] = set()
    effective: set[str] = set()
    for before, after in change.pairs() if edited else ():
        if isinstance(after, SetNode):
            if isinstance(before, SetNode) and before.expansion.applications != after.expansion.applications:
                effective.update(file for files in after.expansion.origins for file in files)
        elif after and not (isinstance(before, AppNode) and isinstance(after, AppNode) and before.is_like(after)):
            files = edited.intersection(_value_files(after, side))
            (idle if files and _renders_alike(before, after) else effective).update(files)
    if files_named := sorted(idle - effective):
        message = f"The edit to {_some(files_named)} changes no manifest."
        yield Problem("Run", "values", message, status=Status.NOTICE, caused_by=tuple(files_named))


def _value_files(holder: AppNode | RootNode, side: Side) -> Iterator[str]:
    """A chart's own, and those that are given to it. Kustomize's are known only by their names."""
    paths = holder.inputs.paths if isinstance(holder, AppNode) else holder.paths
    is_helm = isinstance(holder, AppNode) and any(map(helm_files, holder.app.sources))
    for path in paths:
        if is_helm or "values" in path:
            yield path
        if side.snapshot.entry(child(path, "Chart.yaml")):
            yield child(path, "values.yaml")


def _renders_alike(before: Holder | None, after: AppNode | RootNode) -> bool:
    old, new = (holder.resources if isinstance(holder, AppNode | RootNode) else None for holder in (before, after))
    if not (isinstance(old, Rendered) and isinstance(new, Rendered)) or old.unread != new.unread:
        return False
    return old.resources.keys() == new.resources.keys() and all(
        same(item.manifest, new.resources[key].manifest) for key, item in old.resources.items()
    )


def _unreadable(files: list[str], change: Change, side: Side) -> Iterator[Problem]:
    """Discovery passes over a file that is too large, and over an LFS pointer. Beside a root, that may be one too."""
    folders = {posixpath.dirname(path) for path in change.head.roots if side.snapshot.entry(path)}
    try:
        for file, content in zip(files, side.snapshot.read_many(files), strict=True):
            if posixpath.dirname(file) in folders:
                known_content(file, content)
    except (Broken, NotEvaluated) as error:
        yield problem_of(error)


def _misses(node: AppNode, side: Side, inputs: ListInputs) -> Iterator[tuple[_Miss, frozenset[str]]]:
    """What the app would read here, if one of its sources followed the change."""
    app = node.app
    for source in app.sources:
        url, revision = dig_text(source, "repoURL"), dig_text(source, "targetRevision")
        # Every repository has a top folder, so that of another one says nothing about ours.
        is_telling = side.is_ours(url) or source.get("ref") or dig_text(source, "path").strip("./")
        if is_telling and not source.get("chart") and not side.follows(url, revision):
            following = source | {"repoURL": side.url, "targetRevision": side.branch}
            spec = app.spec | {"sources": [following if each is source else each for each in app.sources]}
            paths = inputs(Application(app.manifest | {"spec": spec}, app.namespace), side, node.settings).paths
            yield (
                _Miss(True, revision or "HEAD") if side.is_ours(url) else _Miss(False, url),
                paths - node.inputs.paths - {""},
            )


def _missed(apps: list[str], miss: _Miss) -> Problem:
    name, cause = "other repository", f"they read {miss.instead}. If that is this repository, say so with --repo-url"
    if miss.is_pinned:
        name = "pinned apps"
        cause = f"they track {miss.instead}, not the target branch. --follow plans them as if they did"
    return Problem("Run", name, f"The edits do not reach these apps: {_some(apps)}, as {cause}.", status=Status.NOTICE)


def _exclusions(change: Change) -> Iterator[Problem]:
    for key, node in change.head.apps.items():
        base = change.base.apps.get(key)
        if base and isinstance(base.resources, Rendered) and (edited := _excluded(node) - _excluded(base)):
            kinds = " or ".join(sorted({kind for kind, _ in edited}))
            message = f"the change edits its {kinds}, a kind that Argo CD excludes and does not apply"
            yield Problem("Application", node.app.name, message, status=Status.NOTICE, id=key)


def _excluded(node: AppNode) -> set[tuple[str, str]]:
    resources = node.resources.excluded if isinstance(node.resources, Rendered) else ()
    return {(item.key.kind, canonical(item.manifest)) for item in resources}


def _some(names: list[str]) -> str:
    return ", ".join(names[:_SHOWN]) + (f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else "")
