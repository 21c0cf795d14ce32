"""Settles where the trees start, and which URL stands for this repository."""

import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from msgspec import Struct

from argoplan import limits
from argoplan.commands.services import Services
from argoplan.discovery.find import find_roots, is_elsewhere
from argoplan.discovery.repo_url import guess_repo_url
from argoplan.discovery.roots import Root
from argoplan.errors import Broken, ConfigError
from argoplan.git.side import Side
from argoplan.manifests.identity import is_argo
from argoplan.manifests.split import iter_manifests, unwrap_lists
from argoplan.manifests.values import Document
from argoplan.model.plan import Problem, Status
from argoplan.model.tree import AppTree
from argoplan.resolve.git_base import Revision
from argoplan.resolve.store import Store
from argoplan.tree.builder import GivenSets


class Roots(Struct, frozen=True):
    """With the store that the search has begun to fill."""

    store: Store
    base: Revision
    head: Revision
    notes: tuple[Problem, ...]
    inactive: frozenset[str]  # Files and folders that look like roots, but that nothing applies.


def find(services: Services) -> Roots:
    given = _read_given(services.request.files)
    roots = _find(services, given, ())
    tree, side = roots.base.tree, services.base
    if not (tree and tree.nodes()):
        tree, side = roots.head.builder.build(roots.head.roots, services.head), services.head
    if services.config.repo_urls or not (url := guess_repo_url(tree, side)):
        return roots
    services.repositories.claim([url])  # That changes what apps read, so all that is known of them is dropped.
    message = f"No app names a remote of this repository, so {url} is taken for it. Set repo-urls to settle that."
    return _find(services, given, (Problem("Config", "repo-urls", message, status=Status.NOTICE, standing=True),))


def _find(services: Services, given: GivenSets | None, notes: tuple[Problem, ...]) -> Roots:
    store, builder = services.new_store()
    if any(map(is_elsewhere, (*services.config.roots, *services.loaded.added_roots))):
        services.cache.seal()  # Its repository may be private, and its values would reach the renders.
    build = cache(builder.build)

    def tree_of(roots: Sequence[Root], side: Side) -> AppTree:
        return build(tuple(roots), side)

    found = find_roots(services.config.roots, services.base, services.head, tree_of)
    base, head = found.base, found.head
    if services.loaded.added_roots:
        more = find_roots(services.loaded.added_roots, services.base, services.head, tree_of)
        base, head = _joined(base, more.base), _joined(head, more.head)
    tree = tree_of(base, services.base)
    is_alone = services.head is services.base and not given
    before = Revision(services.base, builder, base, None, tree)
    after = Revision(services.head, builder, head, given, tree if is_alone else None)
    return Roots(store, before, after, (*notes, *found.notes), found.inactive)


def _joined(discovered: Sequence[Root], named: Sequence[Root]) -> tuple[Root, ...]:
    return tuple({root.path: root for root in (*discovered, *named)}.values())


def _read_given(files: Sequence[Path]) -> GivenSets | None:
    """The ApplicationSets that `--file` names, which need not be in the repository."""
    if not files:
        return None
    return GivenSets(f"--file {', '.join(map(str, files))}", tuple(item for file in files for item in _sets_in(file)))


def _sets_in(file: Path) -> list[Document]:
    name = str(file)
    try:
        with open(sys.stdin.fileno(), "rb", closefd=False) if name == "-" else file.open("rb") as stream:
            data = stream.read(limits.FILE_BYTES + 1)
        if len(data) > limits.FILE_BYTES:
            raise Broken(f"{name} is larger than the limit of {limits.FILE_BYTES // limits.MIB} MiB")
        documents = unwrap_lists(iter_manifests(data, file=name))
    except OSError as error:
        raise ConfigError(f"--file: cannot read {name}: {error.strerror}", file=name) from None
    except Broken as error:
        raise ConfigError(error.message, file=name, line=error.line) from None
    if sets := [document for document in documents if is_argo(document.value, "ApplicationSet")]:
        return sets
    raise ConfigError(f"--file: {name} holds no ApplicationSet", file=name)
