"""One `helm template`, as a value: it can be made alone, or with others of its chart in a batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from argoplan.sources.runner import ToolRunner
from argoplan.tools.process import Finished

Item = TypeVar("Item")
Result = TypeVar("Result")

SMALLEST_BATCH = 8  # A batch and its sample start helm four times.


class Parallel(Protocol):
    def __call__(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]: ...


class FileArgument(NamedTuple):
    flag: str  # All that comes before the path.
    content: bytes
    label: str
    is_ours: bool


class NeedsOwnCall(Exception):
    """A batch is not known to give what helm would. The message says why, for whoever studies a chart."""


@dataclass(eq=False)
class Call:
    chart: str  # The same for calls whose folders are.
    folder: Callable[[], Path]
    arguments: list[str]
    files: list[FileArgument]
    volatile: bool
    answer: Callable[[], Finished] | None = None  # Set by a batch, for `run` to hand over.

    def run(self, runner: ToolRunner) -> Finished:
        answer, self.answer = self.answer, None
        return answer() if answer else self.run_alone(runner)

    def run_alone(self, runner: ToolRunner) -> Finished:
        paths = [file.flag + str(runner.shared_file(file.content)) for file in self.files]
        return runner.run_tool("helm", ["template", ".", *self.arguments, *paths], self.folder())
