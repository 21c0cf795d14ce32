"""The store of renders. No app is listed or rendered twice, on one side or across the two."""

import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from argoplan.appset.expander import Expander
from argoplan.appset.validation import check_name
from argoplan.argocd.apps import Application, ApplicationSet
from argoplan.argocd.schema import check_application
from argoplan.argocd.settings import ArgoSettings
from argoplan.errors import Broken, NotEvaluated
from argoplan.git.side import Side
from argoplan.git.snapshot import Mode
from argoplan.manifests.values import digest
from argoplan.model.evaluation import Failed, Inputs, Output, RenderResult, Skipped, Unevaluated
from argoplan.model.facts import Summary
from argoplan.model.paths import with_folders
from argoplan.model.tree import AppNode, AppTree, Place, SetNode
from argoplan.resolve.workers import Workers
from argoplan.sources.renderer import Begun, Renderer
from argoplan.sources.runner import ToolRunner
from argoplan.sources.scope import Source
from argoplan.tree.controller import Controller, filter_settings
from argoplan.tree.parents import summary_of

Result = Output | Failed | Unevaluated
_SKIPPED = Skipped()


class _Job(NamedTuple):
    app: Application
    side: Side
    settings: ArgoSettings


class Repeat(NamedTuple):
    """The further renders that tell which fields are random."""

    second: Result  # Past every cache, and in a later second of the clock.
    repeatable: Result | None  # With stand-ins for the functions that salt a value, if the chart has any.


class Store:
    """All is kept by fingerprint, and nothing that is kept ever changes."""

    def __init__(self, renderer: Renderer, expander: Expander, controller: Controller, workers: Workers) -> None:
        self.controller = controller
        self.workers = workers
        self.summaries: dict[str, Summary] = {}
        self.repeats: dict[str, Repeat] = {}
        self._renderer = renderer
        self._expander = expander
        self._inputs: dict[tuple[Application, Side, str], Inputs] = {}
        self._jobs: dict[str, _Job] = {}
        self._results: dict[str, Result] = {}
        self._admitted: dict[Hashable, RenderResult] = {}
        self._twins: dict[Side, Side] = {}
        self._changed: frozenset[str] = frozenset()
        self._last_render = 0.0

    @property
    def size(self) -> int:
        return len(self._results) + len(self.repeats) + len(self.summaries)

    def share_between(self, base: Side, head: Side, changed_files: frozenset[str]) -> None:
        """From now on, inputs that hold no changed file are listed on one side only."""
        entries = (side.snapshot.entry(path) for path in changed_files for side in (base, head))
        # A link or a submodule alters what paths below it mean, and an escaping link breaks every app.
        if not any(entry and entry.mode in (Mode.SYMLINK, Mode.SUBMODULE) for entry in entries):
            self._twins = {head: base, base: head}
            self._changed = with_folders(changed_files)

    def app_node(self, app: Application, place: Place, side: Side, settings: ArgoSettings) -> AppNode:
        app = app.read_by(settings.version)
        return self.refreshed(AppNode(place, app, settings, self.inputs(app, side, settings), _SKIPPED))

    def set_node(self, appset: ApplicationSet, place: Place, side: Side, settings: ArgoSettings) -> SetNode:
        return SetNode(place, appset, settings, self._expander.expand(appset, side, settings))

    def inputs(self, app: Application, side: Side, settings: ArgoSettings) -> Inputs:
        key = (app, side, settings.fingerprint)
        inputs = self._inputs.get(key)
        if inputs is None:
            inputs = self._inputs.get((app, self._twins.get(side, side), settings.fingerprint))
            if not (inputs and self._changed.isdisjoint(inputs.paths) and self._changed.isdisjoint(inputs.listed)):
                inputs = self._renderer.inputs(app, side, settings)
                self._jobs.setdefault(inputs.fingerprint, _Job(app, side, settings))
            self._inputs[key] = inputs
        return inputs

    def refuse_if_invalid(self, app: Application, side: Side, settings: ArgoSettings) -> None:
        """For an app that someone wrote: one whose fields have the wrong types is failed before any source sees it."""
        try:
            check_application(app.manifest)
            check_name(app.manifest)
        except Broken as error:
            inputs = self._inputs[app, side, settings.fingerprint] = Inputs(digest(app.content))
            self._results[inputs.fingerprint] = Failed(error.message)
            self.summaries[inputs.fingerprint] = Summary()

    def render(self, nodes: Iterable[AppNode]) -> None:
        skipped = (node.inputs.fingerprint for node in nodes if isinstance(node.resources, Skipped))
        if missing := [fingerprint for fingerprint in dict.fromkeys(skipped) if fingerprint not in self._results]:
            self._results.update(zip(missing, self._rendered(missing), strict=True))
            self._last_render = time.time()

    def render_root(self, app: Application, side: Side, settings: ArgoSettings) -> tuple[Inputs, Result]:
        inputs = self.inputs(app, side, settings)
        if inputs.fingerprint not in self._results:
            self._results[inputs.fingerprint] = _result(lambda: self._renderer.render(*self._jobs[inputs.fingerprint]))
            self._last_render = time.time()
        return inputs, self._results[inputs.fingerprint]

    def repeat(self, fingerprints: Iterable[str]) -> None:
        if missing := [fingerprint for fingerprint in dict.fromkeys(fingerprints) if fingerprint not in self.repeats]:
            time.sleep(min(1.0, max(0.0, int(self._last_render) + 1 - time.time())))
            firsts = {key: self._results[key] for key in missing}
            volatile = {key: first for key, first in firsts.items() if isinstance(first, Output) and first.volatile}
            salted = [key for key, first in volatile.items() if first.salted]
            seconds = firsts | dict(zip(volatile, self._rendered(list(volatile), fresh=True), strict=True))
            repeatable = dict(zip(salted, self._rendered(salted, repeatable=True), strict=True))
            self.repeats.update({key: Repeat(seconds[key], repeatable.get(key)) for key in missing})

    def summarise(self, nodes: Sequence[AppNode]) -> None:
        missing = list({node.inputs.fingerprint for node in nodes} - self.summaries.keys())
        summaries = self.workers(
            lambda key: summary_of(*self._jobs[key], self.inputs, self._renderer.files_of), missing
        )
        self.summaries.update(zip(missing, summaries, strict=True))

    def helm_sources(self, fingerprint: str) -> tuple[list[Source], ToolRunner]:
        if fingerprint not in self._jobs:
            raise NotEvaluated("the app has no sources to read")
        return self._renderer.helm_sources(*self._jobs[fingerprint])

    def refreshed(self, node: AppNode) -> AppNode:
        """With its resources, if they have been rendered since it was made."""
        result = self._results.get(node.inputs.fingerprint) if isinstance(node.resources, Skipped) else None
        if result is None:
            return node
        key = (node.inputs.fingerprint, node.app.destination, filter_settings(node.settings))
        if key not in self._admitted:
            self._admitted[key] = (
                self.controller.admit(result, node.app.destination, node.settings)
                if isinstance(result, Output)
                else result
            )
        return replace(node, resources=self._admitted[key])

    def refreshed_tree(self, tree: AppTree) -> tuple[AppTree, list[AppNode]]:
        """Also the apps that are no longer skipped in it."""
        fresh = {key: new for key, node in tree.apps.items() if (new := self.refreshed(node)) is not node}
        return AppTree(tree.roots, {**tree.apps, **fresh}, tree.sets) if fresh else tree, list(fresh.values())

    def _rendered(self, fingerprints: Sequence[str], *, fresh: bool = False, repeatable: bool = False) -> list[Result]:
        """The apps that need helm wait until all are known, so that those which share a chart can share a process."""

        def begin(fingerprint: str) -> Result | Begun:
            begun = self._renderer.begin(*self._jobs[fingerprint], fresh=fresh, repeatable=repeatable)
            return begun if begun.calls else _result(begun.finish)

        started = self.workers(begin, fingerprints, is_done=lambda each: not isinstance(each, Begun))
        waiting = [each for each in started if isinstance(each, Begun)]
        calls = [call for each in waiting for call in each.calls]
        self._renderer.batch(calls, self.workers.uncounted, self.workers.cores)
        finished = iter(self.workers.finish(lambda each: _result(each.finish), waiting))
        return [next(finished) if isinstance(each, Begun) else each for each in started]


def _result(render: Callable[[], Output]) -> Result:
    try:
        return render()
    except Broken as error:
        return Failed(error.message, error.file, error.line)
    except NotEvaluated as error:
        return Unevaluated(error.message, error.setting)
