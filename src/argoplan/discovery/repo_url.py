"""Guesses the URL by which apps name this repository, for a fork, a mirror in the cluster or a placeholder."""

from collections.abc import Iterator

from argoplan.argocd.apps import Application, generators_of_kind
from argoplan.discovery.claims import literal_folder, source_folder
from argoplan.git.side import Side
from argoplan.git.urls import identity
from argoplan.manifests.values import dig_list, dig_text
from argoplan.model.tree import AppTree


def guess_repo_url(tree: AppTree, side: Side) -> str | None:
    """Only if no app names this repository, and there is exactly one URL whose paths all exist here."""
    spellings: dict[str, str] = {}
    folders: dict[str, set[str]] = {}
    for url, folder in _uses(tree):
        if side.is_ours(url):
            return None
        # Every repository has a top folder, so that proves nothing.
        if folder and url and "{{" not in url:
            key = identity(url)
            spellings.setdefault(key, url)
            folders.setdefault(key, set()).add(folder)
    fitting = [key for key, named in folders.items() if all(map(side.snapshot.entry, named))]
    return spellings[fitting[0]] if len(fitting) == 1 else None


def _uses(tree: AppTree) -> Iterator[tuple[str, str]]:
    """The URL and the folder of each source and git generator."""
    apps = [node.app for node in tree.apps.values()]
    apps += (Application(node.appset.template, "") for node in tree.sets.values())
    for app in apps:
        for source in app.sources:
            yield dig_text(source, "repoURL"), literal_folder(source_folder(source) or "")
    for node in tree.sets.values():
        for git in generators_of_kind(node.appset, "git"):
            for entry in (*dig_list(git, "directories"), *dig_list(git, "files")):
                if isinstance(entry, dict) and not entry.get("exclude"):
                    yield dig_text(git, "repoURL"), literal_folder(dig_text(entry, "path").removeprefix("./"))
