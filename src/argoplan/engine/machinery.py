"""Builds the parts that evaluate apps, once for each run, and hands each the ones below it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from argoplan import limits
from argoplan.appset.expander import Expander
from argoplan.argocd.settings import CustomKind
from argoplan.config.options import Config
from argoplan.discovery.settings.build import SettingsFinder
from argoplan.discovery.survey import survey
from argoplan.engine.parallel import Workers
from argoplan.engine.request import Request
from argoplan.engine.sides import Sides, open_sides
from argoplan.git import urls
from argoplan.git.repositories import Access
from argoplan.remote.credentials import Credentials
from argoplan.remote.remotes import Remotes
from argoplan.sources.renderer import Renderer
from argoplan.tools.cache import Cache, default_cache_dir
from argoplan.tools.toolbox import Toolbox
from argoplan.tree.builder import TreeBuilder
from argoplan.tree.controller import Controller
from argoplan.tree.evaluations import Evaluations

_MakeExpander = Callable[[Mapping[str, Any], Callable[[], None]], Expander]


class Machinery:
    evaluations: Evaluations
    walker: TreeBuilder

    def __init__(self, request: Request, sides: Sides) -> None:
        self.request = request
        self.sides = sides
        self.config: Config = sides.loaded.config
        self.changed_files = sides.base.snapshot.changed_files(sides.head.snapshot)
        config = self.config
        folder = Path(config.cache_dir).resolve() if config.cache_dir else default_cache_dir()
        self.cache = Cache(None if config.no_cache else folder, config.cache_size * limits.MIB)
        self.toolbox = Toolbox(
            {"helm": config.helm, "kustomize": config.kustomize, "helmfile": config.helmfile}, folder
        )
        may_authenticate = _credential_rule(request, sides)
        login = Credentials(os.environ, may_authenticate).for_url
        sides.repositories.access = Access(may_authenticate, login, config.checkouts)
        remotes = Remotes(self.cache, may_authenticate=may_authenticate, environ=os.environ)
        (scratch := sides.scratch / "renders").mkdir()
        self.renderer = Renderer(
            toolbox=self.toolbox, remotes=remotes, cache=self.cache, scratch=scratch, plugins=config.plugins
        )
        self.finder = SettingsFinder(config)
        self.workers = Workers(config.jobs, request.progress)
        self._equip_from_git()

    def claim(self, url: str) -> None:
        """Take `url` for this repository. That changes what apps read, so all that is known of them is dropped."""
        self.sides.repositories.claim([url])
        self._equip_from_git()

    def equip(
        self, finder: SettingsFinder, config: Config, kinds: Iterable[CustomKind], make_expander: _MakeExpander
    ) -> None:
        """From here on, apps are evaluated with these parts. All that is known of them is dropped."""
        expander = make_expander(self.sides.loaded.parameters, self.cache.seal)
        self.evaluations = Evaluations(self.renderer, expander, Controller(kinds), self.workers)
        self.walker = TreeBuilder(self.evaluations, finder, config, self.sides.repositories.urls)

    def _equip_from_git(self) -> None:
        base, head = self.sides.base, self.sides.head
        kinds = [kind for side in (base, head) for kind in self.finder.build(side.snapshot, (), "").custom_kinds]
        self.equip(self.finder, self.config, kinds, Expander)
        self.evaluations.share_between(base, head, self.changed_files)


@contextmanager
def start(request: Request, *, compare: bool) -> Iterator[Machinery]:
    with open_sides(request, compare=compare) as sides:
        machinery = Machinery(request, sides)
        yield machinery
        machinery.cache.trim()


def _credential_rule(request: Request, sides: Sides) -> Callable[[str], bool]:
    """On GitHub, a pull request must not point the workflow's credentials at a private source of its own choice."""
    if request.foreign_head or not request.on_github:
        return lambda url: not request.foreign_head
    base = sides.repositories.snapshot(sides.revisions.tip)

    @cache
    def named_by_base(url: str) -> bool:
        name = urls.identity(url).rstrip("/")
        spellings = (name, name.replace("/", ":", 1))
        whole = re.compile(rf"(?<![\w.-])({'|'.join(map(re.escape, spellings))})(\.git)?(?!/?[\w.~%+-])".encode(), re.I)
        return any(whole.search(base.read(path) or b"") for path in survey(base).files_naming(spellings))

    return named_by_base
