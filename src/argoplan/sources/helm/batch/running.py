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
_WORTH_A_CORE = 40  # Fewer releases take less time than starting helm.
_VALUES_BYTES = 8 * limits.MIB  # Of all releases of a batch.
_WORTH_GOING_ON = 24  # If helm stops after fewer, starting it is not what these releases cost.
_FREE_FAILURES = 3


class _Crashed(Exception):
    """A batch's process crashed, or ran out of time."""


class _Batch(NamedTuple):
    package: Package
    chart: Loaded  # With the subcharts of these releases.
    schemas: sorting.Schemas
    releases: list[Release]  # The first is the sample. It has the most values, so takes the most paths.


class _Member(NamedTuple):
    release: Release
    values: Values
    file: bytes


def finish_together(calls: Sequence[Call], runner: ToolRunner, parallel: Parallel, cores: int) -> list[str]:
    """Sets `answer` on the calls that a batch could make. Returns why others were left."""
    rules = rules_of(runner.toolbox.version("helm"))
    if rules is None:
        return ["this version of helm"]
    batcher = _Batcher(runner, rules, max(_WORTH_A_CORE, ceil(len(calls) / cores)))
    groups = _large(_grouped(calls, lambda call: (call.chart, shared_arguments(call))))
    batches = [batch for formed in parallel(batcher.form, groups) for batch in formed]
    # A sample is mostly known beforehand, so it runs beside its batch.
    steps: list[Callable[[], object]] = [partial(batcher.run, batch) for batch in batches]
    steps += [partial(batcher.alone, batch.releases[0].call) for batch in batches]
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
        try:
            self._tried(partial(self._run, batch))
        except _Crashed as error:
            # It may be for the batch's size. If it is for the chart, further batches would only put off the failure.
            self._has_crashed = True
            self.reasons.append(str(error))

    def alone(self, call: Call) -> Finished | None:
        done = self._alone.get(call, lambda: self._tried(lambda: call.run_alone(self._runner)))
        if done:
            call.answer = lambda: done
        return done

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
        size = len(rendering.literal(chart.values)) + 3 * max(_weight(each) for each in releases)
        most = min(self._most_releases, max(SMALLEST_BATCH, _VALUES_BYTES // size))
        count = min(ceil(len(releases) / most), len(releases) // SMALLEST_BATCH)
        releases = sorted(releases, key=_weight, reverse=True)
        return [_Batch(package, chart, schemas, releases[start::count]) for start in range(count)]

    def _run(self, batch: _Batch) -> None:
        """Helm stops when it has printed much or taken long. The rest are then a further batch, while that pays."""
        token = f"batch{secrets.token_hex(12)}"

        def member(release: Release) -> _Member:
            values = merged(batch.chart, release.values, self._rules)
            return _Member(release, values, rendering.release_file(release, values, token))

        members = list(filter(None, (self._tried(partial(member, each)) for each in batch.releases)))
        while members and not self._has_crashed:
            members, (crds, texts) = self._rendered(batch, members, token)
            if not texts:
                raise NeedsOwnCall("helm got to no release")
            self._keep(self._sorted(batch, list(zip(members, texts, strict=False)), crds, token))
            members = members[len(texts) :]
            if members and (len(texts) < _WORTH_GOING_ON or len(members) < SMALLEST_BATCH):
                raise NeedsOwnCall("releases that are large or slow")

    def _rendered(self, batch: _Batch, members: list[_Member], token: str) -> tuple[list[_Member], rendering.Rendered]:
        """Helm stops at the first release that fails, and names its file. Those after it go first in the next try."""
        first = members[0].release
        files = rendering.moved_templates(batch.chart, token, members[0].values)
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
    ) -> dict[Call, sorting.Output]:
        arguments = [each for each in batch.releases[0].call.arguments if each == "--skip-tests"]
        for _ in range(_FREE_FAILURES + len(members) // 8):
            texts = sorting.distinct_texts(batch.chart, [own for _, own in members])
            values = sorting.values_to_check(batch.schemas, [member.values for member, _ in members])
            done = self._template(sorting.sorting_chart(token, texts, batch.schemas), values, arguments)
            if not done.code:
                outputs = sorting.outputs(done.stdout, token, texts, len(members), crds)
                return {member.release.call: output for (member, _), output in zip(members, outputs, strict=True)}
            refused = sorting.refused_releases(done.stderr, token, texts)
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

        arguments = ["template", "chart.tgz", "--values=values.yaml", *arguments]
        with self._runner.own_folder(fill) as folder:
            try:
                return self._runner.run_tool("helm", arguments, folder)
            except RunError as error:
                raise _Crashed(str(error)) from error

    def _keep(self, outputs: dict[Call, sorting.Output]) -> None:
        sample = next(iter(outputs))
        output, alone = outputs.pop(sample).finished().stdout, self.alone(sample)
        if not alone or alone.code or not (output == alone.stdout or self._differs_by_chance(sample, output, alone)):
            raise NeedsOwnCall("the sample differs")
        for call, each in outputs.items():
            call.answer = each.finished

    def _differs_by_chance(self, call: Call, output: bytes, alone: Finished) -> bool:
        """Only in lines in which two calls of its own differ too."""
        if call.volatile:
            with suppress(ValueError):
                texts = (output, alone.stdout, call.run_alone(self._runner).stdout)
                lines = zip(*(text.split(b"\n") for text in texts), strict=True)
                return all(ours == first or first != second for ours, first, second in lines)
        return False


def _weight(release: Release) -> int:
    call = release.call
    given = [each for each in call.arguments if each.startswith("--set")]
    return sum(map(len, given)) + sum(len(file.content) for file in call.files)


def _grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> Iterable[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups.values()


def _large(groups: Iterable[list[Item]]) -> list[list[Item]]:
    return [group for group in groups if len(group) >= SMALLEST_BATCH]
