"""A Renderer with the real tools, on trees that are held in memory."""

import itertools
from dataclasses import dataclass, field
from typing import NamedTuple

import pytest
from support.programs import require

from argoplan.argocd.apps import Application
from argoplan.argocd.settings import ArgoSettings
from argoplan.errors import NotEvaluated
from argoplan.git.side import Checkout
from argoplan.git.snapshot import Mode, Snapshot, snapshot_of
from argoplan.remote.remotes import Remotes
from argoplan.sources.renderer import Renderer
from argoplan.tools.cache import Cache
from argoplan.tools.toolbox import Toolbox

URL = "https://git.example.com/acme/gitops.git"


@dataclass
class Side:
    snapshot: Snapshot
    others: dict = field(default_factory=dict)
    url = URL
    branch = "main"

    def is_ours(self, url):
        return url == URL

    def follows(self, url, revision):
        return url == URL and revision in ("", "HEAD", "main")

    def checkout(self, url, revision):
        if self.follows(url, revision):
            return Checkout(self.snapshot, "0" * 40)
        if url not in self.others:
            raise NotEvaluated(f"cannot reach {url}")
        return self.others[url]


def tree(files):
    """A text that starts with `-> ` is a link's target."""
    links = {path: Mode.SYMLINK for path, text in files.items() if text[:3] == "-> "}
    texts = {path: text.removeprefix("-> ") if path in links else text for path, text in files.items()}
    return snapshot_of({path: text.encode() if isinstance(text, str) else text for path, text in texts.items()}, links)


class Asked(NamedTuple):
    renderer: Renderer
    app: Application
    side: Side
    settings: ArgoSettings

    def inputs(self):
        return self.renderer.inputs(*self[1:])

    def output(self, **options):
        return self.renderer.render(*self[1:], **options)

    def manifests(self):
        return [document.value for document in self.output().documents]

    def data(self):
        (manifest,) = self.manifests()
        return manifest["data"]

    def commands(self):
        return self.renderer.commands(*self[1:])


@pytest.fixture(scope="session")
def toolbox(tmp_path_factory):
    require("helm")
    require("kustomize")
    return Toolbox({}, tmp_path_factory.mktemp("tools"))


@pytest.fixture
def cached_renders(tmp_path):
    return lambda: len(list(tmp_path.glob("cache/entries/*")))


@pytest.fixture
def ask(toolbox, tmp_path):
    """The app `shop`, with `path: shop` unless its source says otherwise. Each call has a Renderer of its own."""
    numbers = itertools.count()

    def ask(files, source=None, *, consent=False, annotations=None, others=None, tools=toolbox, **settings):
        ours = {"repoURL": URL, "targetRevision": "HEAD"}
        if isinstance(source, list):
            spec = {"sources": [ours | each for each in source]}
        else:
            spec = {"source": ours | {"path": "shop"} | (source or {})}
        spec["destination"] = {"server": "https://kubernetes.default.svc", "namespace": "sales"}
        app = Application({"metadata": {"name": "shop", "annotations": annotations or {}}, "spec": spec}, "argocd")
        renderer = Renderer(
            toolbox=tools,
            remotes=Remotes(Cache(None, 0), may_authenticate=lambda _: True, environ={}),
            cache=Cache(tmp_path / "cache", 1 << 24),
            scratch=tmp_path / f"scratch-{next(numbers)}",
            plugins=consent,
        )
        checkouts = {url: Checkout(tree(each), "1" * 40, "private" in url) for url, each in (others or {}).items()}
        return Asked(renderer, app, Side(tree(files), checkouts), ArgoSettings(**settings))

    return ask
