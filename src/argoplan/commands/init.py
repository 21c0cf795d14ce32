"""What `init` learns about a repository."""

import posixpath
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from argoplan.argocd.versions import Installed
from argoplan.commands.listing import Listing, list_apps, list_revision
from argoplan.commands.request import Request
from argoplan.commands.services import start
from argoplan.errors import RunError
from argoplan.git.urls import without_credentials
from argoplan.model.tree import AppTree


class Adoption(Struct, frozen=True):
    top: Path
    branch: str
    revision: Listing
    roots: tuple[str, ...]
    roots_suffice: bool  # Naming them gives what discovery does, and is likely to as the repository grows.
    repo_urls: tuple[str, ...]  # Those that no remote shows.
    argocd: Installed


def study(request: Request) -> Adoption:
    """Raises ArgoplanError."""
    with start(request, compare=False) as services:
        repositories = services.repositories
        if repositories.local.top is None:
            raise RunError("init writes files, so it needs a work tree")
        remotes = len(repositories.urls)
        revision = list_apps(services)
        repo_urls = (*services.config.repo_urls, *repositories.urls[remotes:])
        is_named = bool(services.config.roots)
        roots = services.config.roots or _as_settings(revision.tree)
        top, branch = repositories.local.top, services.head.branch
    if not revision.apps and not revision.sets:
        raise RunError(revision.why_empty)
    # Where there are several, the next cluster or environment brings another, which a list would leave out.
    suffice = is_named or (len(roots) == 1 and _gives_the_same(request, roots, revision))
    roots, repo_urls = tuple(map(without_credentials, roots)), tuple(map(without_credentials, repo_urls))
    return Adoption(top, branch, revision, roots, suffice, repo_urls, services.argocd)


def _gives_the_same(request: Request, roots: tuple[str, ...], discovered: Listing) -> bool:
    named = list_revision(replace(request, flags={**request.flags, "roots": roots}))
    return _essence(named) == _essence(discovered)


def _as_settings(tree: AppTree) -> tuple[str, ...]:
    """Files that share their settings are named by their folder, which also takes in those that are added later."""
    groups: dict[str, list[str]] = {}
    for root in tree.roots.values():
        groups.setdefault(root.group, []).append(root.path)
    roots: list[str] = []
    for paths in groups.values():
        folder = posixpath.commonpath(paths) if len(paths) > 1 and not any(":" in path for path in paths) else ""
        roots += [folder] if folder else paths
    return tuple(dict.fromkeys(roots))


def _essence(revision: Listing) -> list[tuple[str, str]]:
    return sorted((node.app.content, node.settings.fingerprint) for node in revision.apps)
