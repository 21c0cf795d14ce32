"""Changed files that no app reads. They are the likeliest cause of a wrong "no changes", so the plan names them."""

from collections.abc import Callable

from argoplan.manifests.values import dig_list, dig_text
from argoplan.model.evaluation import Rendered
from argoplan.model.paths import with_folders, within
from argoplan.model.plan import Problem, Status
from argoplan.model.walk import Change

_MANIFEST_SUFFIXES = (".yaml", ".yml", ".json", ".jsonnet", ".libsonnet", ".tpl", ".gotmpl")
_INERT_SUFFIXES = (".md", ".rst", ".adoc", ".png", ".jpg", ".svg", ".gif")
_INERT_NAMES = ("LICENSE", "CODEOWNERS", "OWNERS", "renovate.json", "package.json", "package-lock.json", "mkdocs.yml")
_SHOWN = 5


def is_inert(file: str) -> bool:
    """Documentation, and the settings of CI and other tools, which no manifest is expected to come from."""
    hidden = file.startswith(".") and not file.startswith(".argocd")
    return hidden or file.endswith(_INERT_SUFFIXES) or file.rpartition("/")[2] in _INERT_NAMES


def unclaimed_files(change: Change, accounted_for: frozenset[str]) -> tuple[str, ...]:
    """The changed manifests and values files that belong to no root, set or app on either side."""
    files = {file for file in change.files if file.endswith(_MANIFEST_SUFFIXES) and not is_inert(file)}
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


def unclaimed_notices(change: Change, files: tuple[str, ...], is_ours: Callable[[str], bool]) -> list[Problem]:
    """One for each revision whose apps would read these files if they followed the target, and one for the rest."""
    pinned: dict[str, dict[str, tuple[str, ...]]] = {}
    folders = with_folders(files)
    for node in change.head.apps.values() if files else ():
        ours = (
            [source for source in node.app.sources if is_ours(dig_text(source, "repoURL"))]
            if node.inputs.remote
            else ()
        )
        for source in ours:
            folder = dig_text(source, "path").removeprefix("./").strip("/")
            paths = frozenset({folder, *_referenced(node.app.sources, dig_text(source, "ref"))} - {""})
            if paths & folders and not paths & node.inputs.paths and not node.inputs.paths & with_folders(paths) - {""}:
                revision = dig_text(source, "targetRevision") or "HEAD"
                pinned.setdefault(revision, {})[node.app.name] = within(files, paths)
    notices = []
    for revision, apps in sorted(pinned.items()):
        message = (
            f"The edits to the files of {_some(list(apps))} do not reach them: they track {revision}, not the target "
            "branch. --follow plans them as if they did."
        )
        notices.append(Problem("Run", "pinned apps", message, status=Status.NOTICE))
    explained = {file for apps in pinned.values() for reached in apps.values() for file in reached}
    if rest := tuple(file for file in files if file not in explained):
        message = f"No app that was evaluated reads {_some(list(rest))}."
        notices.append(Problem("Run", "unread files", message, status=Status.NOTICE, caused_by=rest))
    return notices


def _referenced(sources: list[dict[str, object]], ref: str) -> list[str]:
    names = (name for source in sources for name in dig_list(source, "helm", "valueFiles"))
    return [name.partition("/")[2] for name in names if ref and isinstance(name, str) and name.startswith(f"${ref}/")]


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else ""
    return ", ".join(names[:_SHOWN]) + more
