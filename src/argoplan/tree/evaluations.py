"""The one evaluator behind every walk: no app is listed or rendered twice, on one side or across the two."""

import time
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

from msgspec.structs import replace

from argoplan.appset.expander import Expander
from argoplan.appset.validation import check_name
from argoplan.argocd.apps import Application, ApplicationSet
from argoplan.argocd.schema import check_application
from argoplan.argocd.settings import ArgoSettings
from argoplan.errors import Broken, NotEvaluated
from argoplan.git.side import Side
from argoplan.git.snapshot import Mode
from argoplan.manifests.values import Document, digest
from argoplan.model.evaluation import Failed, Inputs, Output, RenderResult, Skipped, Unevaluated
from argoplan.model.paths import with_folders
from argoplan.model.tree import AppNode, Place, SetNode
from argoplan.sources.renderer import Renderer
from argoplan.tree.controller import Controller, filter_settings

Item = TypeVar("Item")
Result = TypeVar("Result")

_UNOPENED = Skipped()


class RunAll(Protocol):
    def __call__(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]: ...


class _Job(NamedTuple):
    app: Application
    side: Side
    settings: ArgoSettings


class Evaluations:
    """Apps and settings are told apart by identity here, so the walk passes the same object for equal ones."""

    def __init__(self, renderer: Renderer, expander: Expander, controller: Controller, run_all: RunAll) -> None:
        self.controller = controller
        self.run_all = run_all
        self._renderer = renderer
        self._expander = expander
        self._inputs: dict[tuple[Application, int, int], Inputs] = {}
        self._jobs: dict[str, _Job] = {}
        self._outputs: dict[str, Output | Failed | Unevaluated] = {}
        self._opened: dict[str, dict[Hashable, RenderResult]] = {}
        self._twins: dict[int, Side] = {}
        self._changed: frozenset[str] = frozenset()
        self._last_render = 0.0

    def share_between(self, base: Side, head: Side, changed_files: frozenset[str]) -> None:
        """From now on, inputs that hold no changed file are listed on one side only."""
        entries = (side.snapshot.entry(path) for path in changed_files for side in (base, head))
        # A link or a submodule alters what paths below it mean, and an escaping link breaks every app.
        if not any(entry and entry.mode in (Mode.SYMLINK, Mode.SUBMODULE) for entry in entries):
            self._twins = {id(head): base, id(base): head}
            self._changed = with_folders(changed_files)

    def app_node(self, app: Application, place: Place, side: Side, settings: ArgoSettings) -> AppNode:
        inputs = self.inputs(app, side, settings)
        if inputs.fingerprint not in self._outputs:
            return AppNode(place, app, settings, inputs, _UNOPENED)
        return AppNode(place, app, settings, inputs, self._admitted(app, settings, inputs))

    def set_node(self, appset: ApplicationSet, place: Place, side: Side, settings: ArgoSettings) -> SetNode:
        return SetNode(place, appset, settings, self._expander.expand(appset, side, settings))

    def inputs(self, app: Application, side: Side, settings: ArgoSettings) -> Inputs:
        key = (app, id(side), id(settings))
        inputs = self._inputs.get(key)
        if inputs is None:
            inputs = self._inputs.get((app, id(self._twins.get(id(side))), id(settings)))
            if inputs is None or not (
                self._changed.isdisjoint(inputs.paths) and self._changed.isdisjoint(inputs.listed)
            ):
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
            inputs = self._inputs[app, id(side), id(settings)] = Inputs(digest(app.content))
            self._outputs[inputs.fingerprint] = Failed(error.message)

    def open(self, nodes: Sequence[AppNode]) -> list[RenderResult]:
        unopened = [node for node in nodes if isinstance(node.resources, Skipped)]
        missing = list(
            dict.fromkeys(n.inputs.fingerprint for n in unopened if n.inputs.fingerprint not in self._outputs)
        )
        if missing:
            self._outputs.update(zip(missing, self.run_all(self._render, missing), strict=True))
            self._last_render = time.time()
        return [
            self._admitted(node.app, node.settings, node.inputs)
            if isinstance(node.resources, Skipped)
            else node.resources
            for node in nodes
        ]

    def open_again(self, nodes: Sequence[AppNode]) -> list[RenderResult]:
        outputs = self.outputs_again([node.inputs.fingerprint for node in nodes])
        return [self._admit(outputs[node.inputs.fingerprint], node.app, node.settings) for node in nodes]

    def output(self, fingerprint: str) -> Output | None:
        """If it has been rendered, and did not fail."""
        found = self._outputs.get(fingerprint)
        return found if isinstance(found, Output) else None

    def outputs_again(self, fingerprints: Sequence[str]) -> dict[str, Output | Failed | Unevaluated]:
        """Second renders, past every cache and in a later second of the clock. One that is not volatile stands."""
        outputs = {fingerprint: self._outputs[fingerprint] for fingerprint in fingerprints}
        if volatile := [key for key, output in outputs.items() if isinstance(output, Output) and output.volatile]:
            time.sleep(min(1.0, max(0.0, int(self._last_render) + 1 - time.time())))
            outputs.update(zip(volatile, self.run_all(partial(self._render, fresh=True), volatile), strict=True))
        return outputs

    def amend(self, fingerprint: str, documents: Sequence[Document]) -> None:
        """Later walks see these in place of what was rendered."""
        output = self._outputs[fingerprint]
        assert isinstance(output, Output)
        self._outputs[fingerprint] = replace(output, documents=tuple(documents))
        self._opened.pop(fingerprint, None)

    def refreshed(self, node: AppNode) -> AppNode:
        """With its resources, if they have been rendered since it was made."""
        if isinstance(node.resources, Skipped) and node.inputs.fingerprint in self._outputs:
            return replace(node, resources=self._admitted(node.app, node.settings, node.inputs))
        return node

    def is_open(self, node: AppNode) -> bool:
        return not isinstance(node.resources, Skipped) or node.inputs.fingerprint in self._outputs

    def render_root(self, app: Application, side: Side, settings: ArgoSettings) -> tuple[Inputs, Output]:
        """Raises Broken or NotEvaluated."""
        inputs = self.inputs(app, side, settings)
        if inputs.fingerprint not in self._outputs:
            self._outputs[inputs.fingerprint] = self._render(inputs.fingerprint)
            self._last_render = time.time()
        output = self._outputs[inputs.fingerprint]
        if isinstance(output, Failed):
            raise Broken(output.message, file=output.file, line=output.line)
        if isinstance(output, Unevaluated):
            raise NotEvaluated(output.message)
        return inputs, output

    def _render(self, fingerprint: str, *, fresh: bool = False) -> Output | Failed | Unevaluated:
        try:
            return self._renderer.render(*self._jobs[fingerprint], fresh=fresh)
        except Broken as error:
            return Failed(error.message, error.file, error.line)
        except NotEvaluated as error:
            return Unevaluated(error.message)

    def _admitted(self, app: Application, settings: ArgoSettings, inputs: Inputs) -> RenderResult:
        opened = self._opened.setdefault(inputs.fingerprint, {})
        key = (app.destination, filter_settings(settings))
        if key not in opened:
            opened[key] = self._admit(self._outputs[inputs.fingerprint], app, settings)
        return opened[key]

    def _admit(self, output: Output | Failed | Unevaluated, app: Application, settings: ArgoSettings) -> RenderResult:
        return self.controller.admit(output, app.destination, settings) if isinstance(output, Output) else output
