"""A chart's folder, and the dependencies that `helm dependency build` would put into it."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from argoplan.errors import Broken, NotEvaluated
from argoplan.manifests.dump import dump_yaml, go_json
from argoplan.manifests.load import load_first
from argoplan.manifests.values import Manifest, canonical, dig, dig_list, dig_text
from argoplan.model.evaluation import Included
from argoplan.model.paths import child, is_outside, join
from argoplan.sources.helm.traits import Trait, of_files, unpacked
from argoplan.sources.reader import Reader
from argoplan.sources.runner import ToolRunner, write_inside
from argoplan.sources.scope import Scope

if TYPE_CHECKING:
    from argoplan.remote.remotes import Chart as RemoteChart

_ALIAS = ("@", "alias:")
_LOCKED_FIELDS = ("name", "version", "repository", "condition", "tags", "enabled", "import-values", "alias")


@dataclass
class Chart:
    """`reader` has found its files and nothing else, so apps that share the chart share one exported folder."""

    reader: Reader
    folder: str
    linked: list[Manifest] = field(default_factory=list)  # Dependencies from other folders, as helm wants them.
    pulled: list[Manifest] = field(default_factory=list)  # Dependencies from chart repositories.
    problem: Broken | None = None

    @cached_property
    def traits(self) -> Trait:
        return of_files(self.reader, self.reader.found)

    @cached_property
    def digest(self) -> str:
        return self.reader.digest()

    def repositories(self, scope: Scope) -> list[str]:
        return [_unaliased(dependency["repository"], scope) for dependency in self.pulled]

    def export(self, into: Path, archives: "list[RemoteChart]", runner: ToolRunner) -> None:
        self.reader.snapshot.export(self.reader.found, into / "repo")
        if not self.linked and not archives:
            return
        charts = into / "repo" / self.folder / "charts"
        for outdated in charts.glob("*.tgz"):
            outdated.unlink()
        packaged = self._package_linked(into, runner) if self.linked else []
        for number, archive in enumerate(dict.fromkeys([*packaged, *(chart.archive for chart in archives)])):
            write_inside(charts, f"dependency-{number}.tgz", archive)

    def _package_linked(self, into: Path, runner: ToolRunner) -> list[bytes]:
        """By helm itself, for a chart that has only these, so that it asks no repository for anything."""
        linked = [item | {"repository": f"file://../repo/{item['repository']}"} for item in self.linked]
        metadata = {"apiVersion": "v2", "name": "linked", "version": "0.0.0", "dependencies": linked}
        write_inside(into, "linked/Chart.yaml", dump_yaml(metadata).encode())
        done = runner.run_tool("helm", ["dependency", "build", "--skip-refresh"], into / "linked")
        if done.code:
            message = runner.without_scratch(done.stderr).replace("file://../repo/", "").removeprefix("Error: ")
            raise self.reader.fault(child(self.folder, "Chart.yaml"), message)
        return [path.read_bytes() for path in sorted((into / "linked/charts").glob("*.tgz"))]


def find_chart(reader: Reader, folder: str, scope: Scope) -> Chart:
    """Once for each chart and snapshot."""
    key = (find_chart, reader.snapshot, folder, reader.fetching, reader.ours)
    return reader.memo.get((key, scope.settings.fingerprint), lambda: _find_chart(reader.blank(), folder, scope))


def _find_chart(reader: Reader, folder: str, scope: Scope) -> Chart:
    chart = Chart(reader, folder)
    try:
        reader.take(folder)
        reader.opaque |= any(path.endswith(".tgz") for path in reader.snapshot.files(child(folder, "charts")))
        metadata = _document(reader, folder, "Chart.yaml")
        legacy = _document(reader, folder, "requirements.yaml")
        wanted = [_dependency(item) for item in dig_list(legacy, "dependencies") or dig_list(metadata, "dependencies")]
        # Argo CD builds dependencies only when helm says that one is missing.
        if wanted and not {item["name"] for item in wanted} <= _vendored(reader, folder):
            _add_dependencies(chart, _locked(chart, wanted, scope))
    except Broken as error:
        chart.problem = error
    return chart


def _document(reader: Reader, folder: str, name: str) -> Any:
    path = reader.snapshot.resolve(child(folder, name)).path
    return reader.parsed(path, load_first) if reader.is_file(path) else None


def _dependency(item: Any) -> Manifest:
    """Helm reads a number where it wants a string as that string."""
    fields = {key.lower(): value for key, value in item.items()} if isinstance(item, dict) else {}
    texts = {key: "" if fields.get(key) is None else str(fields[key]) for key in ("name", "version", "repository")}
    return fields | texts


def _vendored(reader: Reader, folder: str) -> set[str]:
    names = set()
    charts = reader.snapshot.resolve(child(folder, "charts")).path
    for name in reader.snapshot.children(charts):
        path = reader.snapshot.resolve(child(charts, name)).path
        if name.startswith(("_", ".")):
            continue
        if name.endswith(".tgz") and reader.is_file(path):
            names.add(reader.parsed(path, _name_in_archive))
        else:
            names.add(dig_text(_document(reader, path, "Chart.yaml"), "name"))
    return names


def _name_in_archive(archive: bytes) -> str:
    files = unpacked(archive)
    metadata = next(filter(None, (files.read(f"{folder}/Chart.yaml") for folder in files.children(""))), b"")
    return dig_text(load_first(metadata), "name")


def _locked(chart: Chart, wanted: list[Manifest], scope: Scope) -> list[Manifest]:
    """The lock file's versions, if there is one. A stale one is an error, not a reason to resolve again."""
    for name in ("Chart.lock", "requirements.lock"):
        lock = _document(chart.reader, chart.folder, name)
        if lock is None:
            continue
        locked = [_dependency(item) for item in dig_list(lock, "dependencies")]
        named = [item | {"repository": _unaliased(item["repository"], scope)} for item in wanted]
        sums = (_lock_sum([_fields(named), _fields(locked)]), _lock_sum({"dependencies": _fields(wanted)}))
        unknown_alias = any(item["repository"].startswith(_ALIAS) for item in named)
        if dig(lock, "digest") not in sums and not unknown_alias:
            message = "it is out of sync with the chart's dependencies; run `helm dependency update`"
            raise chart.reader.fault(child(chart.folder, name), message)
        return wanted if unknown_alias else locked
    return wanted


def _fields(dependencies: list[Manifest]) -> list[Manifest]:
    """As Go writes them: a struct's fields in their order, and a map's keys sorted."""
    always = ("name", "repository")
    items = json.loads(canonical(dependencies))
    return [{key: item[key] for key in _LOCKED_FIELDS if item.get(key) or key in always} for item in items]


def _lock_sum(value: Any) -> str:
    return "sha256:" + hashlib.sha256(go_json(value).encode()).hexdigest()


def _add_dependencies(chart: Chart, dependencies: list[Manifest]) -> None:
    reader = chart.reader
    for item in dependencies:
        repository = item["repository"]
        if repository.startswith("file://"):
            path = repository.removeprefix("file://")
            if path.startswith("/") or is_outside(path := join(chart.folder, path)):
                raise reader.fault(child(chart.folder, "Chart.yaml"), f"{repository} is outside the repository")
            linked = {"name": item["name"], "version": item["version"], "repository": reader.take(path)}
            chart.linked += [] if linked in chart.linked else [linked]
        elif repository:
            if not item["version"]:
                raise reader.fault(child(chart.folder, "Chart.yaml"), f"the dependency {item['name']} has no version")
            reader.opaque = True
            reader.included.add(Included(repository.removeprefix("oci://"), item["version"], item["name"]))
            chart.pulled.append(item)


def _unaliased(repository: str, scope: Scope) -> str:
    """`@name` is the URL in the repository Secret of that name. With no such Secret it stays as it is."""
    for secret in scope.settings.repositories:
        if secret.get("url") and repository in [prefix + secret.get("name", "") for prefix in _ALIAS]:
            return secret["url"]
    return repository


def pull_dependencies(chart: Chart, scope: Scope) -> "list[RemoteChart]":
    assert scope.remotes
    pulled = []
    for item, url in zip(chart.pulled, chart.repositories(scope), strict=True):
        if url.startswith(_ALIAS):
            raise NotEvaluated(f"the dependency {item['name']} is in {url}, and no repository Secret has that name")
        pulled.append(scope.pullable(scope.remotes.chart(url.removeprefix("oci://"), item["name"], item["version"])))
    return pulled
