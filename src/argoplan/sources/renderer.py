"""Picks the tool of each source, for an app's inputs, its resources, and the commands that would render it by hand."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from argoplan.argocd.apps import APP_KINDS, TOOL_SECTIONS, Application
from argoplan.argocd.metadata import SECRET_TYPE
from argoplan.argocd.settings import ArgoSettings
from argoplan.errors import Broken, NotEvaluated
from argoplan.git.side import Side
from argoplan.manifests.split import unwrap_lists
from argoplan.manifests.values import Document, Manifest, dig, dig_text, digest
from argoplan.model.evaluation import Inputs, Output
from argoplan.model.paths import KUSTOMIZATION_NAMES, child
from argoplan.sources import directory
from argoplan.sources.helm import template as helm
from argoplan.sources.helm.call import SMALLEST_BATCH, Call, Parallel
from argoplan.sources.kustomize import build as kustomize
from argoplan.sources.plugins import definition, running
from argoplan.sources.plugins.definition import HELMFILE, Plugin
from argoplan.sources.reader import Memo
from argoplan.sources.runner import Made, ToolRunner
from argoplan.sources.scope import Scope, Source
from argoplan.sources.tracking import tracked

if TYPE_CHECKING:
    from argoplan.git.snapshot import Snapshot
    from argoplan.remote.remotes import Remotes
    from argoplan.tools.cache import Cache
    from argoplan.tools.toolbox import Toolbox

_LISTERS = {"helm": helm.list_inputs, "kustomize": kustomize.list_inputs, "directory": directory.list_inputs}


class Begun(NamedTuple):
    """A render that lacks only its calls of helm. `finish` makes them, and raises Broken or NotEvaluated."""

    calls: list[Call]
    finish: Callable[[], Output]


class Renderer:
    """Thread-safe. `scratch` is a temporary folder that the caller removes; `plugins` is consent to run their code."""

    def __init__(self, *, toolbox: "Toolbox", remotes: "Remotes", cache: "Cache", scratch: Path, plugins: bool) -> None:
        self._remotes = remotes
        self._cache = cache
        self.has_read_private = False  # Whether any render so far is one that the cache may not hold.
        self._runner = ToolRunner(toolbox, cache, scratch, plugins=plugins)
        self._memo = Memo()

    def inputs(self, app: Application, side: Side, settings: ArgoSettings) -> Inputs:
        """Never raises, runs no tool and touches no network.

        They stay the same while no file in or below `paths | listed` changes, and no link starts to leave the
        repository (`Snapshot.escaping_symlink`), which fails every app.
        """
        scope = Scope(app, side, settings, self._memo)
        try:
            for spec in scope.specs():
                _list_source(scope, spec)
        except (Broken, NotEvaluated) as error:
            scope.fail(error)
        ours = scope.ours
        identity = (app.name, scope.instance_name, app.destination.namespace, app.project, scope.has_several)
        parts = (
            identity,
            app.sources,
            (settings.namespace, settings.tracking, settings.version),
            scope.facts,
            sorted(ours.found.items()),
        )
        return Inputs(
            digest(parts), frozenset(ours.found), frozenset(ours.listed), ours.opaque, frozenset(ours.included)
        )

    def render(
        self, app: Application, side: Side, settings: ArgoSettings, *, fresh: bool = False, repeatable: bool = False
    ) -> Output:
        """Raises Broken or NotEvaluated. `fresh` passes the cache of renders.

        A `repeatable` render has stand-ins for random values. It is for comparing with another, and never for showing.
        """
        return self.begin(app, side, settings, fresh=fresh, repeatable=repeatable).finish()

    def begin(
        self, app: Application, side: Side, settings: ArgoSettings, *, fresh: bool = False, repeatable: bool = False
    ) -> Begun:
        """As `render`, but it stops short of helm, so that `batch` can make many apps' calls at once."""
        scope = Scope(app, side, settings, self._memo, self._remotes)
        scope.repeatable = repeatable
        parts: list[Made | helm.Waiting | Broken | NotEvaluated] = []
        try:
            for spec in scope.specs():
                source = scope.source(spec)
                parts.append(self._render(source, fresh))
                scope.private |= source.files.private
        except (Broken, NotEvaluated) as error:
            parts.append(error)  # A fault of an earlier source comes first.
        calls = [part.call for part in parts if isinstance(part, helm.Waiting)]
        return Begun(calls, partial(self._finish, scope, parts))

    def batch(self, calls: Sequence[Call], parallel: Parallel, cores: int) -> None:
        if len(calls) >= SMALLEST_BATCH:
            from argoplan.sources.helm.batch.running import finish_together

            finish_together(calls, self._runner, parallel, cores)

    def files_of(self, app: Application, side: Side, settings: ArgoSettings, spec: Manifest) -> "Snapshot":
        """Fetches one of its sources, and runs no tool. Raises Broken or NotEvaluated."""
        reader = Scope(app, side, settings, self._memo, self._remotes).source(spec).reader
        assert reader
        return reader.snapshot

    def helm_sources(self, app: Application, side: Side, settings: ArgoSettings) -> tuple[list[Source], ToolRunner]:
        """Fetched, and with what runs helm on them. Raises Broken or NotEvaluated."""
        scope = Scope(app, side, settings, self._memo, self._remotes)
        sources = map(scope.source, scope.specs())
        return [source for source in sources if self._tool(source) == "helm"], self._runner

    def commands(self, app: Application, side: Side, settings: ArgoSettings) -> list[str]:
        """Shell lines, for the repository's root. What cannot be said as a command is said in a comment."""
        from argoplan.sources.commands import commands_of

        return commands_of(Scope(app, side, settings, self._memo, self._remotes), self._tool)

    def _finish(self, scope: Scope, parts: list[Made | helm.Waiting | Broken | NotEvaluated]) -> Output:
        documents: list[Document] = []
        volatile = salted = False
        absent: set[str] = set()
        for part in parts:
            if isinstance(part, Exception):
                raise part
            made = part.finish() if isinstance(part, helm.Waiting) else part
            documents += tracked(unwrap_lists(made.documents), scope)
            volatile |= made.volatile
            salted |= made.salted
            absent.update(made.assumed_absent)
        if scope.private:
            self.has_read_private = True
        if scope.private and any(_feeds_apps(document.value) for document in documents):
            self._cache.seal()
        return Output(tuple(documents), volatile, tuple(sorted(set(scope.unread))), tuple(sorted(absent)), salted)

    def _render(self, source: Source, fresh: bool) -> Made | helm.Waiting:
        tool = self._tool(source)
        if isinstance(tool, Plugin):
            source.scope.private = True  # Nothing from a plugin is kept in the cache.
            return running.render(source, tool, self._runner, fresh=fresh)
        if tool == "directory":
            return directory.render(source, self._runner)
        return (helm.begin if tool == "helm" else kustomize.render)(source, self._runner, fresh=fresh)

    def _tool(self, source: Source) -> str | Plugin:
        return _choose(source, lambda plugin: running.discover(source, plugin, self._runner))


def _feeds_apps(manifest: Manifest) -> bool:
    """An app, a set, or a cluster's Secret, whose labels and annotations sets read."""
    is_cluster = dig(manifest, "metadata", "labels", SECRET_TYPE) == "cluster"
    return is_cluster or dig_text(manifest, "kind") in APP_KINDS


def _choose(source: Source, discover: definition.Discover) -> str | Plugin:
    """A plugin, or the name of a built-in tool: helm, kustomize or directory."""
    tool = _stated_tool(source)
    if tool == "plugin":
        return definition.required(source, discover)
    return tool or definition.discovered(source, discover) or _detected(source)


def _stated_tool(source: Source) -> str | None:
    stated = [tool for tool in TOOL_SECTIONS if source.spec.get(tool) is not None]
    if len(stated) > 1:
        raise Broken(f"a source can have only one tool, but this one has the sections {' and '.join(stated)}")
    if stated and stated[0] in ("helm", "kustomize") and not source.scope.is_enabled(stated[0]):
        return "directory"
    return stated[0] if stated else None


def _detected(source: Source) -> str | Plugin:
    """The last name in byte order decides, so a kustomization beats Chart.yaml."""
    if source.is_link:
        return "directory"
    snapshot = source.files.snapshot
    for name in reversed(snapshot.children(source.folder)):
        tool = "kustomize" if name in KUSTOMIZATION_NAMES else "helm" if name.endswith("Chart.yaml") else None
        if tool and source.scope.is_enabled(tool) and not snapshot.is_folder(child(source.folder, name)):
            return tool
    # As a plain directory it would render nothing, and each change to it would pass for no change.
    return HELMFILE if definition.has_helmfile(source) else "directory"


def _list_source(scope: Scope, spec: Manifest) -> None:
    try:
        source = scope.source(spec)
        if source.has_files:
            _list_local(source)
        else:
            _list_remote(source)
    except (Broken, NotEvaluated) as error:
        scope.fail(error)


def _list_local(source: Source) -> None:
    def might_claim(plugin: Plugin) -> bool:
        """We cannot run its command, so both answers are listed: this one here, and the other by going on."""
        source.scope.facts.append(plugin.digest)
        running.list_code_inputs(source)
        return False

    try:
        tool = _choose(source, might_claim)
    except (Broken, NotEvaluated):
        if source.spec.get("plugin") is not None:
            running.list_code_inputs(source)
        raise
    if isinstance(tool, Plugin):
        running.list_inputs(source, tool)
    else:
        source.scope.facts.append(tool)
        _LISTERS[tool](source)


def _list_remote(source: Source) -> None:
    """Its files are elsewhere, so each tool that they might call for counts."""
    scope, tool = source.scope, _stated_tool(source)
    scope.facts.append([scope.is_enabled(each) for each in ("helm", "kustomize", "jsonnet")])
    if tool in (None, "directory") and not source.spec.get("chart"):
        scope.facts.append(directory.size_limit(scope))
    if tool in (None, "helm"):
        helm.list_inputs(source)
    if tool == "kustomize" or (tool is None and not source.spec.get("chart")):
        kustomize.list_inputs(source)
    if tool in (None, "plugin"):
        name = source.section("plugin").get("name")
        asked = [
            plugin.digest
            for plugin in definition.declared(scope)
            if (plugin.name == name if name else plugin.file_rule or plugin.discovery_command)
        ]
        scope.facts.append(asked)
        if tool or asked:
            running.list_code_inputs(source)
    if source.reader and (source.section("kustomize") or source.section("directory").get("jsonnet")):
        source.reader.take("")  # From a submodule, its components, patches and libraries can be any of our files.
