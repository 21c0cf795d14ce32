"""Answers the rules' dry runs: from the cache, or else from a throwaway control plane that is started for them."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

import msgspec

from argoplan import __version__
from argoplan.discovery.survey import Mark, survey
from argoplan.errors import RunError
from argoplan.git.snapshot import Snapshot
from argoplan.manifests import kinds
from argoplan.manifests.values import digest
from argoplan.model.dry_runs import DryRun, DryRunFacts, Verdict
from argoplan.model.facts import Need
from argoplan.model.notes import Code, note
from argoplan.model.paths import with_folders
from argoplan.model.tree import AppNode
from argoplan.plan.index import known
from argoplan.plan.sync.dry_runs import kube_version, needs_a_server
from argoplan.resolve.store import Store
from argoplan.tools.cache import Cache
from argoplan.tools.pins import API_SERVERS
from argoplan.tools.process import refuse_if_stopped
from argoplan.tools.toolbox import Toolbox

if TYPE_CHECKING:
    from argoplan.cluster.dry_run import DryRunner

_API_SERVER = "kube-apiserver"
_MANY_RENDERS = 20


class DryRuns:
    """One server runs at a time, until `close`."""

    def __init__(
        self,
        toolbox: Toolbox,
        cache: Cache,
        base: Snapshot,
        head: Snapshot,
        is_private: Callable[[], bool],
        *,
        wanted: bool,
    ) -> None:
        """`is_private` tells whether anything was rendered that the cache may not hold.

        Unless dry runs are `wanted`, the rules ask only for the texts of files.
        """
        self._toolbox, self._cache, self._sides, self._is_private = toolbox, cache, (base, head), is_private
        self._verdicts: dict[str, Verdict] = {}
        self._texts: dict[str, tuple[str, str]] = {}
        self._failures: dict[str, Verdict] = {}  # By the version that was wanted.
        self._stack = ExitStack()
        self._may_look_ahead = wanted
        self._starting: Thread | None = None
        self._running: tuple[str, DryRunner] | None = None
        self._asked: dict[str, str] = {}  # The cluster's version, by `DryRun.key`.
        self._asked_entry = ""
        self.facts = DryRunFacts(self._verdicts, with_folders(survey(head).marked(Mark.POLICY)), self._texts)

    def recall(self, renders: Sequence[AppNode]) -> None:
        """Loads the verdicts that an earlier run needed after the same first renders, which saves the rules a pass."""
        if renders and not self._asked_entry:
            self._asked_entry = f"dry runs {__version__} after {digest([node.inputs.fingerprint for node in renders])}"
            self._asked = msgspec.json.decode(self._cache.get(self._asked_entry) or b"{}")
            self._load(self._asked)

    def start_early(self, renders: Sequence[AppNode], store: Store) -> None:
        """Renders the first of many apps. If that one needs a server, one starts while the others render."""
        if len(renders) < _MANY_RENDERS or not self._may_look_ahead:
            return
        self._may_look_ahead = False
        sides = [node for node in renders if node.id == renders[0].id]
        memo = " ".join(["looked ahead at", *(node.inputs.fingerprint for node in sides)])
        if self._cache.get(memo):
            return  # An earlier run has left the verdicts in the cache.
        store.render(sides)
        if not self._is_private():
            self._cache.put(memo, b"yes")
        base, head = [{}, *(known(store.refreshed(node)) for node in sides)][-2:]
        if any(needs_a_server(base.get(key), item) for key, item in head.items()):
            self._starting = Thread(target=self._start_quietly, args=(kube_version(sides[-1]),))
            self._starting.start()

    def meet(self, need: Need) -> bool:
        """Whether it had anything for us."""
        for path in need.texts:
            old, new = ((side.read(path) or b"").decode(errors="replace") for side in self._sides)
            self._texts[path] = old, new
        self._run(need.dry_runs)
        return bool(need.texts or need.dry_runs)

    def _load(self, versions: dict[str, str]) -> None:
        with suppress(RunError, OSError):  # The dry run itself says what is wrong with the tools.
            for key, version in versions.items():
                if kept := self._cache.get(self._entry(key, version)):
                    self._verdicts[key] = msgspec.json.decode(kept, type=Verdict)

    def _entry(self, key: str, cluster_version: str) -> str:
        _, version = self._toolbox.on_path_or(_API_SERVER, _nearest_server(cluster_version))
        return f"dry run {__version__} {version} {self._toolbox.version('etcd')} {key}"

    def _run(self, runs: Sequence[DryRun]) -> None:
        asked = {run.key: run.kube_version for run in runs}
        self._load(asked)
        self._asked |= asked
        if asked and self._asked_entry and not self._is_private():
            self._cache.put(self._asked_entry, msgspec.json.encode(self._asked))
        by_version: dict[str, list[DryRun]] = {}
        for run in (run for run in runs if run.key not in self._verdicts):
            by_version.setdefault(_nearest_server(run.kube_version), []).append(run)
        for wanted, alike in by_version.items():
            try:
                if wanted not in self._failures:
                    self._answer(wanted, alike)
            except (RunError, OSError) as error:
                refuse_if_stopped()
                self.close()
                cause = error.message if isinstance(error, RunError) else str(error)
                self._failures[wanted] = Verdict(unknown=note(Code.UNCHECKED_NO_SERVER, cause))
            self._verdicts |= {run.key: self._failures[wanted] for run in alike if run.key not in self._verdicts}

    def close(self) -> None:
        self._await_start()
        self._stop()

    def _stop(self) -> None:
        self._running = None
        self._stack.close()

    def _start_quietly(self, cluster_version: str) -> None:
        try:
            self._runner(*self._toolbox.on_path_or(_API_SERVER, _nearest_server(cluster_version)))
        except (RunError, OSError):
            self._stop()  # The first dry run tries again, and says what is wrong.

    def _await_start(self) -> None:
        if self._starting:
            self._starting.join()

    def _answer(self, wanted: str, runs: list[DryRun]) -> None:
        self._await_start()
        program, version = self._toolbox.on_path_or(_API_SERVER, wanted)
        for run, said in self._runner(program, version).verdicts(runs):
            verdict = self._verdicts[run.key] = _for_cluster(said, run, version)
            is_passing = verdict.unknown and verdict.unknown.code is Code.UNCHECKED_SERVER_LACKS
            if not is_passing and not self._is_private():
                self._cache.put(self._entry(run.key, run.kube_version), msgspec.json.encode(verdict))

    def _runner(self, program: Path, version: str) -> "DryRunner":
        from argoplan.cluster import control_plane
        from argoplan.cluster.dry_run import DryRunner

        if self._running is None or self._running[0] != version:
            self._stop()
            programs = self._toolbox.path("etcd"), program
            plane = self._stack.enter_context(control_plane.running(*programs, kinds.minor(version)))
            control_plane.wait_until_ready(plane)
            self._running = version, DryRunner(plane)
        return self._running[1]


def _nearest_server(cluster_version: str) -> str:
    wanted = kinds.minor(cluster_version)
    return min(reversed(API_SERVERS), key=lambda version: abs(kinds.minor(version) - wanted))


def _for_cluster(verdict: Verdict, run: DryRun, version: str) -> Verdict:
    """A field that this server does not know may be one that the cluster has, if that is said to be newer."""
    doubts_a_field = verdict.ignored or (verdict.refusal and verdict.refusal.off_schema)
    if doubts_a_field and not run.crd and run.kube_version and kinds.minor(version) < kinds.minor(run.kube_version):
        return Verdict(unknown=note(Code.UNCHECKED_SERVER_OLDER, version))
    return verdict
