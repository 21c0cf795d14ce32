"""Forms batches, runs them, and keeps what they give only if a sample equals calls of its own.

Nothing here reports a fault. A call that is left unfinished is made alone, and fails there as it always would.
"""

import secrets
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from math import ceil
from pathlib import Path
from typing import NamedTuple, TypeVar

from argoplan import limits
from argoplan.errors import Broken, NotEvaluated, RunError
from argoplan.sources.helm.batch import rendering, sorting
from argoplan.sources.helm.batch.merging import Rules, enabled, merged, rules_of, with_imports
from argoplan.sources.helm.batch.package import Loaded, Package, package_of, packed
from argoplan.sources.helm.batch.release import Release, Values, release_of, shared_arguments
from argoplan.sources.helm.call import SMALLEST_BATCH, Call, NeedsOwnCall, Parallel
from argoplan.sources.runner import ToolRunner
from argoplan.tools.once import Once
from argoplan.tools.process import Finished

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_RELEASES = 300
_MOST_VOLATILE = 50  # Making a key takes helm up to seconds.
_WORTH_A_CORE = 40  # Fewer releases take less time than starting helm.
_BATCH_BYTES = 16 * limits.MIB  # Of output, which helm holds many times over. Each release has an equal share.
_FREE_FAILURES = 3


class _Batch(NamedTuple):
    package: Package
    chart: Loaded  # With the subcharts of these releases.
    schemas: sorting.Schemas
    releases: list[Release]


class _Member(NamedTuple):
    call: Call
    values: Values
    file: bytes


def finish_together(calls: Sequence[Call], runner: ToolRunner, parallel: Parallel, cores: int) -> list[str]:
    """Sets `finished` on the calls that a batch could make. Returns why others were left."""
    rules = rules_of(runner.toolbox.version("helm"))
    if rules is None:
        return ["this version of helm"]
    batcher = _Batcher(runner, rules, max(_WORTH_A_CORE, ceil(len(calls) / cores)))
    groups = _large(_grouped(calls, lambda call: (call.chart, shared_arguments(call))))
    batches = [batch for formed in parallel(batcher.form, groups) for batch in formed]
    # A sample is mostly known beforehand, so it runs beside its batch.
    steps = [partial(batcher.run, batch) for batch in batches]
    steps += [partial(batcher.alone, _sample(each.call for each in batch.releases)) for batch in batches]
    parallel(lambda step: step(), steps)
    return batcher.reasons


class _Batcher:
    def __init__(self, runner: ToolRunner, rules: Rules, most_releases: int) -> None:
        self.reasons: list[str] = []
        self._runner = runner
        self._rules = rules
        self._most_releases = min(most_releases, _MOST_RELEASES)
        self._has_crashed = False
        self._packages: Once[Package | None] = Once()
        self._alone: Once[Finished | None] = Once()

    def form(self, calls: list[Call]) -> list[_Batch]:
        first = calls[0]
        load = partial(package_of, runner=self._runner, by_lines=self._rules.by_lines)
        package = self._packages.get(first.chart, lambda: self._tried(lambda: load(first.folder())))
        if package is None:
            return []
        found = filter(None, (self._tried(partial(self._release, call, package.chart)) for call in calls))
        groups = _large(_grouped(found, lambda pair: tuple(each.keys for each in rendering.placed(pair[1]))))
        formed = (self._tried(partial(self._split, package, group[0][1], [r for r, _ in group])) for group in groups)
        return [batch for batches in formed for batch in batches or ()]

    def run(self, batch: _Batch) -> None:
        if self._has_crashed:
            return
        try:
            outputs = self._tried(partial(self._outputs, batch))
        except RunError as error:
            # It may be for the batch's size. If it is for the chart, further batches would only put off the failure.
            self._has_crashed = True
            self.reasons.append(str(error))
            return
        if outputs:
            self._tried(partial(self._keep, outputs))

    def alone(self, call: Call) -> None:
        call.finished = self._alone.get(call, lambda: self._tried(lambda: call.run_alone(self._runner)))

    def _tried(self, work: Callable[[], Result]) -> Result | None:
        """A limit that a batch passes says nothing about any one release."""
        try:
            return work()
        except (NeedsOwnCall, Broken, NotEvaluated, UnicodeError, RecursionError) as reason:
            self.reasons.append(str(reason))
            return None

    def _release(self, call: Call, chart: Loaded) -> tuple[Release, Loaded]:
        release = release_of(call, by_lines=self._rules.by_lines)
        return release, enabled(chart, release.values, self._rules)

    def _split(self, package: Package, chart: Loaded, releases: list[Release]) -> list[_Batch]:
        chart, call = with_imports(chart, self._rules), releases[0].call
        schemas = {} if "--skip-schema-validation" in call.arguments else sorting.schemas_of(chart)
        most = min(self._most_releases, max(SMALLEST_BATCH, _BATCH_BYTES // _likely_bytes(package, chart, releases)))
        count = ceil(len(releases) / (min(most, _MOST_VOLATILE) if call.volatile else most))
        count = min(count, len(releases) // SMALLEST_BATCH)
        return [_Batch(package, chart, schemas, releases[start::count]) for start in range(count)]

    def _outputs(self, batch: _Batch) -> dict[Call, bytes]:
        token = f"batch{secrets.token_hex(12)}"

        def member(release: Release) -> _Member:
            values = merged(batch.chart, release.values, self._rules)
            return _Member(release.call, values, rendering.release_file(release, values, token))

        members = list(filter(None, (self._tried(partial(member, each)) for each in batch.releases)))
        members, (crds, texts) = self._rendered(batch, members, token)
        if len(texts) != len(members):
            raise NeedsOwnCall("helm printed something else")
        return self._sorted(batch, list(zip(members, texts, strict=True)), crds, token)

    def _rendered(self, batch: _Batch, members: list[_Member], token: str) -> tuple[list[_Member], rendering.Rendered]:
        """Helm stops at the first release that fails, and names its file. Those after it go first in the next try."""
        first = batch.releases[0]
        expected = merged(batch.chart, first.values, self._rules)
        files = rendering.moved_templates(batch.chart, token, expected, _BATCH_BYTES // len(batch.releases))
        passed: list[_Member] = []
        failures = 0
        while members or passed:
            tried = members + passed
            own = rendering.release_files(batch.chart, token, [each.file for each in tried])
            given = rendering.literal(first.values).encode()
            done = self._template(batch.package.other_files | files | own, given, shared_arguments(first.call))
            if not done.code:
                return tried, rendering.rendered(done.stdout, token)
            failed = rendering.failed_release(done.stderr, token, len(tried))
            if failed is None or failed >= len(members):
                raise NeedsOwnCall(f"the batch fails as a whole: {done.stderr}")
            self.reasons.append(f"a release fails: {done.stderr}")
            passed += members[:failed]
            members = members[failed + 1 :]
            failures += 1
            if failures > _FREE_FAILURES + len(passed) // 2:  # Each try costs as much as a call of its own.
                members = []
        raise NeedsOwnCall("too many releases fail")

    def _sorted(
        self, batch: _Batch, members: list[tuple[_Member, list[bytes]]], crds: bytes, token: str
    ) -> dict[Call, bytes]:
        order, paths = sorting.by_path(batch.chart)
        arguments = [each for each in batch.releases[0].call.arguments if each == "--skip-tests"]
        for _ in range(_FREE_FAILURES + len(members) // 8):
            files = sorting.sorting_chart(token, [texts for _, texts in members], batch.schemas, order)
            values = sorting.values_to_check(batch.schemas, [member.values for member, _ in members])
            done = self._template(files, values, arguments)
            if not done.code:
                outputs = sorting.outputs(done.stdout, token, len(members), crds, paths)
                return {member.call: output for (member, _), output in zip(members, outputs, strict=True)}
            refused = sorting.refused_releases(done.stderr, token)
            left = [each for number, each in enumerate(members) if number not in refused]
            self.reasons.append(f"a release is refused: {done.stderr}")
            if len(left) in (0, len(members)):
                break
            members = left
        raise NeedsOwnCall("too many releases fail")

    def _template(self, files: dict[str, bytes], values: bytes, arguments: Sequence[str]) -> Finished:
        def fill(folder: Path) -> None:
            (folder / "chart.tgz").write_bytes(packed(files))
            (folder / "values.yaml").write_bytes(values + b"\n")

        with self._runner.own_folder(fill) as folder:
            return self._runner.run_tool("helm", ["template", "chart.tgz", "--values=values.yaml", *arguments], folder)

    def _keep(self, outputs: dict[Call, bytes]) -> None:
        sample = _sample(outputs)
        self.alone(sample)
        output, alone = outputs.pop(sample), sample.finished
        if not alone or alone.code or not (output == alone.stdout or self._differs_by_chance(sample, output, alone)):
            raise NeedsOwnCall("the sample differs")
        for call, output in outputs.items():
            call.finished = Finished(0, output, "")

    def _differs_by_chance(self, call: Call, output: bytes, alone: Finished) -> bool:
        """Only in lines in which two calls of its own differ too."""
        if call.volatile:
            with suppress(ValueError):
                texts = (output, alone.stdout, call.run_alone(self._runner).stdout)
                lines = zip(*(text.split(b"\n") for text in texts), strict=True)
                return all(ours == first or first != second for ours, first, second in lines)
        return False


def _sample(calls: Iterable[Call]) -> Call:
    """The one with the most values, which takes the most paths through the chart."""
    return max(calls, key=lambda call: sum(map(len, call.arguments)) + sum(len(file.content) for file in call.files))


def _likely_bytes(package: Package, chart: Loaded, releases: list[Release]) -> int:
    """A generous guess at one release's output."""
    printed = [
        text for each in rendering.placed(chart) for path, text in each.chart.templates.items() if "/_" not in path
    ]
    printed += [text for path, text in package.other_files.items() if "/crds/" not in path and path[-3:] != ".md"]
    values = max(sum(len(file.content) for file in each.call.files) for each in releases)
    return sum(map(len, printed)) + 8 * values


def _grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> Iterable[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups.values()


def _large(groups: Iterable[list[Item]]) -> list[list[Item]]:
    return [group for group in groups if len(group) >= SMALLEST_BATCH]
