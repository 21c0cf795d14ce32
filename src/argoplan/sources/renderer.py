"""An app's inputs, its resources, and the commands that would render it by hand."""

from pathlib import Path
from typing import TYPE_CHECKING

from argoplan.argocd.apps import APP_KINDS, Application
from argoplan.argocd.metadata import SECRET_TYPE
from argoplan.argocd.settings import ArgoSettings
from argoplan.git.side import Side
from argoplan.manifests.split import unwrap_lists
from argoplan.manifests.values import Document, Manifest, dig, dig_text
from argoplan.model.evaluation import Inputs, Output
from argoplan.sources import directory
from argoplan.sources.choice import choose
from argoplan.sources.helm import template as helm
from argoplan.sources.kustomize import build as kustomize
from argoplan.sources.listing import inputs_of
from argoplan.sources.plugins import running
from argoplan.sources.plugins.definition import Plugin
from argoplan.sources.printed import Made
from argoplan.sources.reader import Memo
from argoplan.sources.runner import ToolRunner
from argoplan.sources.scope import Scope, Source
from argoplan.sources.tracking import tracked

if TYPE_CHECKING:
    from argoplan.remote.remotes import Remotes
    from argoplan.tools.cache import Cache
    from argoplan.tools.toolbox import Toolbox


class Renderer:
    """Thread-safe. `scratch` is a temporary folder that the caller removes; `plugins` is consent to run their code."""

    def __init__(self, *, toolbox: "Toolbox", remotes: "Remotes", cache: "Cache", scratch: Path, plugins: bool) -> None:
        self._remotes = remotes
        self._cache = cache
        self._runner = ToolRunner(toolbox, cache, scratch, plugins=plugins)
        self._memo = Memo()

    def inputs(self, app: Application, side: Side, settings: ArgoSettings) -> Inputs:
        """Never raises, runs no tool and touches no network.

        They stay the same while no file in or below `paths | listed` changes, and no link starts to leave the
        repository (`Snapshot.escaping_symlink`), which fails every app.
        """
        return inputs_of(Scope(app, side, settings, self._memo))

    def render(
        self, app: Application, side: Side, settings: ArgoSettings, *, fresh: bool = False, repeatable: bool = False
    ) -> Output:
        """Raises Broken or NotEvaluated. `fresh` passes the cache of renders.

        A `repeatable` render has stand-ins for random values. It is for comparing with another, and never for showing.
        """
        scope = Scope(app, side, settings, self._memo, self._remotes)
        scope.repeatable = repeatable
        documents: list[Document] = []
        volatile = salted = False
        absent: set[str] = set()
        for spec in scope.specs():
            source = scope.source(spec)
            made = self._render(source, fresh)
            scope.private |= source.files.private
            documents += tracked(unwrap_lists(made.documents), scope)
            volatile |= made.volatile
            salted |= made.salted
            absent.update(made.assumed_absent)
        if scope.private and any(_feeds_apps(document.value) for document in documents):
            self._cache.seal()
        return Output(tuple(documents), volatile, tuple(sorted(set(scope.unread))), tuple(sorted(absent)), salted)

    def commands(self, app: Application, side: Side, settings: ArgoSettings) -> list[str]:
        """Shell lines, for the repository's root. What cannot be said as a command is said in a comment."""
        from argoplan.sources.commands import commands_of

        return commands_of(Scope(app, side, settings, self._memo, self._remotes), self._tool)

    def _render(self, source: Source, fresh: bool) -> Made:
        tool = self._tool(source)
        if isinstance(tool, Plugin):
            source.scope.private = True  # Nothing from a plugin is kept in the cache.
            return running.render(source, tool, self._runner, fresh=fresh)
        if tool == "directory":
            return directory.render(source, self._runner)
        return (helm.render if tool == "helm" else kustomize.render)(source, self._runner, fresh=fresh)

    def _tool(self, source: Source) -> str | Plugin:
        return choose(source, lambda plugin: running.discover(source, plugin, self._runner))


def _feeds_apps(manifest: Manifest) -> bool:
    """An app, a set, or a cluster's Secret, whose labels and annotations sets read."""
    is_cluster = dig(manifest, "metadata", "labels", SECRET_TYPE) == "cluster"
    return is_cluster or dig_text(manifest, "kind") in APP_KINDS
