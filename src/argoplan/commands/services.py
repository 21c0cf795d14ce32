"""From a request to the two sides that it compares, the settings that judge them, and the parts that render them."""

import dataclasses
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cache, cached_property
from pathlib import Path

from msgspec.structs import replace

from argoplan import limits
from argoplan.appset.expander import Expander
from argoplan.appset.given import GivenParameters
from argoplan.argocd.settings import CustomKind
from argoplan.argocd.versions import RELEASES, Installed
from argoplan.commands.argocd_version import settle
from argoplan.commands.request import Request
from argoplan.config.merge import load
from argoplan.discovery.find import repositories_of
from argoplan.discovery.settings import SettingsFinder
from argoplan.discovery.survey import survey
from argoplan.errors import RunError
from argoplan.git import urls
from argoplan.git.repositories import Access, GitSide, Repositories, followed_revisions
from argoplan.git.revisions import History
from argoplan.remote.credentials import Credentials
from argoplan.remote.remotes import Remotes
from argoplan.resolve.store import Store
from argoplan.resolve.workers import Workers
from argoplan.sources.renderer import Renderer
from argoplan.tools.cache import Cache, default_cache_dir
from argoplan.tools.scratch import scratch_folder
from argoplan.tools.toolbox import Toolbox
from argoplan.tree.builder import TreeBuilder
from argoplan.tree.controller import Controller


@contextmanager
def start(request: Request, *, compare: bool) -> Iterator["Services"]:
    with (
        scratch_folder() as scratch,
        closing(Repositories(request.directory, scratch, request.repo_urls, request.git_config)) as repositories,
    ):
        services = Services(request, repositories, scratch, compare=compare)
        yield services
        services.cache.trim()


class Services:
    """Built once for each run. For one revision alone, `base` is `head`."""

    def __init__(self, request: Request, repositories: Repositories, scratch: Path, *, compare: bool) -> None:
        self.request, self.repositories, self._scratch = request, repositories, scratch
        local = repositories.local
        history = History(local, repositories.origin)
        default = request.default_branch or history.default_branch()
        named = request.flags.get("target_branch") or request.event_target
        target = (named and local.branch_named(named)) or named or (request.base and local.branch_named(request.base))
        target = target or default
        if not compare:
            self.revisions = history.alone(request.head)
        elif base_name := request.base or (target and history.tip_of(target)):
            self.revisions = history.between(base_name, request.head, direct=request.direct)
        else:
            raise RunError(
                "this repository has no origin/HEAD, main or master to compare with; name the base with --base"
            )
        tip = self.revisions.tip
        base, head = repositories.snapshot(self.revisions.base), repositories.snapshot(self.revisions.head)
        read_head = head.read
        read_base = repositories.snapshot(tip).read if compare else read_head

        def is_uncommitted(files: Collection[str]) -> bool:
            work, commit = (repositories.snapshot(history.alone(name).head) for name in (None, "HEAD"))
            return not commit.changed_files(work).isdisjoint(files)

        self.loaded = load(
            request.flags,
            read_base,
            read_head,
            request.trust,
            check_parameters=GivenParameters,
            is_uncommitted=is_uncommitted if request.head is None else None,
        )
        self.config = config = self.loaded.config
        repositories.claim(config.repo_urls)
        # With no branch to go by, the usual names follow: an app wrongly taken for pinned would hide its changes.
        guesses = () if target else ("main", "master")
        branch = (target or local.current_branch or "main").removeprefix("refs/heads/")
        followed = followed_revisions(branch, default, (*config.follows, *guesses))
        self.head = GitSide(repositories, head, branch, followed, tip, self.revisions.base)
        self.base = self.head if base is head else replace(self.head, snapshot=base)

        folder = Path(config.cache_dir).resolve() if config.cache_dir else default_cache_dir()
        self.cache = Cache(None if config.no_cache else folder, config.cache_size * limits.MIB)
        self.toolbox = Toolbox(
            {"helm": config.helm, "kustomize": config.kustomize, "helmfile": config.helmfile}, folder
        )
        self.workers = Workers(config.jobs, request.progress)
        self._may_authenticate = self._credential_rule()
        login = Credentials(os.environ, self._may_authenticate).for_git
        repositories.access = Access(self._may_authenticate, login, config.checkouts)

        is_input = request.trust.in_workflow and "argocd_version" in request.flags
        elsewhere = repositories_of(config.roots, self.base)
        argocd, self.version_notices = settle(config.argocd_version, base, head, elsewhere, is_input=is_input)
        self.answer_for(argocd)
        self.finder = self._finder_for(argocd)

    def answer_for(self, argocd: Installed) -> None:
        self.argocd = argocd
        self.toolbox.pin_near(RELEASES[argocd.version].tools)

    @cached_property
    def renderer(self) -> Renderer:
        remotes = Remotes(self.cache, may_authenticate=self._may_authenticate, environ=os.environ)
        (scratch := self._scratch / "renders").mkdir()
        plugins = self.config.plugins
        return Renderer(toolbox=self.toolbox, remotes=remotes, cache=self.cache, scratch=scratch, plugins=plugins)

    def new_store(
        self,
        finder: SettingsFinder | None = None,
        expander: Expander | None = None,
        kinds: Iterable[CustomKind] = (),
        namespace: str = "",
    ) -> tuple[Store, TreeBuilder]:
        """An empty store, and the builder that fills it. The arguments are what a live cluster knows better."""
        base, head = self.base, self.head
        declared = self.finder.scopes(base.snapshot, head.snapshot)
        expander = expander or Expander(self.loaded.parameters, self.cache.seal)
        store = Store(self.renderer, expander, Controller([*declared, *kinds]), self.workers)
        store.share_between(base, head, base.snapshot.changed_files(head.snapshot))
        config = dataclasses.replace(self.config, argocd_namespace=namespace or self.config.argocd_namespace)
        return store, TreeBuilder(store, finder or self.finder, config)

    def builder_for(self, store: Store, argocd: Installed) -> TreeBuilder:
        """For the trees as another version of Argo CD makes them."""
        return TreeBuilder(store, self._finder_for(argocd), self.config)

    def _finder_for(self, argocd: Installed) -> SettingsFinder:
        is_unproven = self.loaded.inventory is not None and self.loaded.inventory.is_unproven
        return SettingsFinder(self.config, self.loaded.added_clusters, is_complete=not is_unproven, installed=argocd)

    def _credential_rule(self) -> Callable[[str], bool]:
        """A pull request must not point the workflow's credentials at a private source of its own choice."""
        trust = self.request.trust
        if trust.from_fork or not trust.in_workflow:
            return lambda url: not trust.from_fork
        base = self.repositories.snapshot(self.revisions.tip)

        @cache
        def named_by_base(url: str) -> bool:
            name = urls.identity(url).rstrip("/")
            spellings: tuple[str, ...] = (name, name.replace("/", ":", 1))
            if port := re.match(r"ssh://[^/]*(:[0-9]+/)", url):  # Which is no part of the identity.
                spellings += (name.replace("/", port[1], 1),)
            either = "|".join(map(re.escape, spellings))
            whole = re.compile(rf"(?<![\w.-])({either})(\.git)?(?!/?[\w.~%+-])".encode(), re.IGNORECASE)
            return any(whole.search(base.read(path) or b"") for path in survey(base).files_naming(spellings))

        return named_by_base
