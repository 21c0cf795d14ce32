"""Changed files that no app reads. They are the likeliest cause of a wrong "no changes", so the plan names them."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from argoplan.model.evaluation import Rendered
from argoplan.model.paths import with_folders, within
from argoplan.model.plan import Problem, Status
from argoplan.model.tree import AppNode, Change

_MANIFEST_SUFFIXES = (".yaml", ".yml", ".json", ".jsonnet", ".libsonnet", ".tpl", ".gotmpl")
_GENERATOR_SUFFIXES = (".env", ".properties", ".ini", ".conf")  # What Kustomize makes ConfigMaps of.
# Other hidden folders, such as .k8s and .helm, may hold manifests.
_TOOL_FOLDERS = (
    *(".github", ".gitlab", ".gitea", ".forgejo", ".circleci", ".buildkite", ".woodpecker", ".ci"),
    *(".devcontainer", ".vscode", ".idea", ".husky", ".changeset", ".renovate", ".taskfiles", ".config"),
)
_INERT_SUFFIXES = (".md", ".rst", ".adoc", ".png", ".jpg", ".svg", ".gif")
_INERT_NAMES = ("LICENSE", "CODEOWNERS", "OWNERS", "renovate.json", "package.json", "package-lock.json", "mkdocs.yml")
_ABOUT_FOLDER = re.compile(r"(?:^|/)(?:README|CHANGELOG|LICENSE|OWNERS|CODEOWNERS)(?:\.md)?$")
_SHOWN = 5


class Miss(NamedTuple):
    """What an app would read here, if one of its sources followed the change."""

    paths: frozenset[str]
    is_pinned: bool  # Else it names another repository.
    instead: str  # The revision, or the URL.


def is_inert(file: str) -> bool:
    """Documentation, and the settings of CI and other tools, which no manifest is expected to come from."""
    top, _, below = file.partition("/")
    hidden = top in _TOOL_FOLDERS if below else top.startswith(".") and not top.startswith(".argocd")
    return hidden or file.endswith(_INERT_SUFFIXES) or file.rpartition("/")[2] in _INERT_NAMES


def touching(files: frozenset[str], paths: frozenset[str]) -> tuple[str, ...]:
    """The files among `paths` or below one. A folder's README and its like count only where they are named."""
    return tuple(file for file in within(files, paths) if file in paths or not _ABOUT_FOLDER.search(file))


def unclaimed_files(change: Change, accounted_for: frozenset[str]) -> tuple[str, ...]:
    """The changed manifests and values files that belong to no root, set or app on either side."""
    suffixes = _MANIFEST_SUFFIXES + _GENERATOR_SUFFIXES
    files = {file for file in change.files if file.endswith(suffixes) and not is_inert(file)}
    if not files:
        return ()
    changed = with_folders(files)
    claimed = set(accounted_for)
    for walk in (change.base, change.head):
        claimed.update(*(root.paths for root in walk.roots.values()))
        claimed.update(*(origin for node in walk.sets.values() for origin in node.expansion.origins))
        for node in walk.apps.values():
            if not changed.isdisjoint(paths := node.inputs.paths):
                claimed |= paths if isinstance(node.resources, Rendered) else paths - {""}
    return tuple(sorted(files.difference(within(files, frozenset(claimed)))))


def unread_notices(
    change: Change, files: tuple[str, ...], missed_by: Callable[[AppNode], Iterable[Miss]]
) -> list[Problem]:
    """One for each revision or repository from which apps read the namesakes of these files, and one for the rest."""
    missed: dict[tuple[bool, str], dict[str, tuple[str, ...]]] = {}
    for node in change.head.apps.values() if files else ():
        for miss in missed_by(node) if node.inputs.remote else ():
            if reached := within(files, miss.paths):
                apps = missed.setdefault((miss.is_pinned, miss.instead), {})
                apps[node.app.name] = apps.get(node.app.name, ()) + reached
    notices = [_missed(list(apps), *cause) for cause, apps in sorted(missed.items())]
    explained = {file for apps in missed.values() for reached in apps.values() for file in reached}
    if rest := tuple(file for file in files if file not in explained):
        message = f"No app that was evaluated reads {_some(list(rest))}."
        notices.append(Problem("Run", "unread files", message, status=Status.NOTICE, caused_by=rest))
    return notices


def _missed(apps: list[str], is_pinned: bool, instead: str) -> Problem:
    name, cause = "other repository", f"they read {instead}. If that is this repository, say so with --repo-url"
    if is_pinned:
        name, cause = "pinned apps", f"they track {instead}, not the target branch. --follow plans them as if they did"
    message = f"The edits do not reach these apps: {_some(apps)}, as {cause}."
    return Problem("Run", name, message, status=Status.NOTICE)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else ""
    return ", ".join(names[:_SHOWN]) + more
