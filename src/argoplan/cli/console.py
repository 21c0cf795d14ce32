"""What depends on the terminal: colour, progress, and messages on stderr."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from argoplan.model.plan import Problem, Status
from argoplan.report.text import location, printable

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

_QUIET_SECONDS = 1.5
_HEADINGS = {Status.NOT_EVALUATED: "not evaluated: ", Status.NOTICE: "note: "}


def wants_color() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (sys.stdout.isatty() and os.environ.get("TERM") != "dumb")


def inert(text: str) -> str:
    """Lines that do nothing to a terminal, nor to a CI runner that takes commands from its log."""
    lines = (printable(line).replace("##[", "##\\[") for line in text.split("\n"))
    return "\n".join(line.replace("::", ":\\:", 1) if line.lstrip().startswith("::") else line for line in lines)


def complain(problem: Problem) -> None:
    subject = f"{problem.kind} {problem.name}" if problem.has_subject else ""
    place = ""
    if problem.file and (problem.line or problem.file not in problem.message + subject):
        place = f" ({location(problem.file, problem.line)})"
    first, newline, rest = problem.message.partition("\n")
    text = f"{subject}{place}: {first}" if subject else f"{first}{place}"
    tell(f"argoplan: {_HEADINGS.get(problem.status, '')}{text}{newline}{rest}")


def tell(message: str) -> None:
    """Writes to stderr. Outside a plan no Secret is known, so it is by their form that credentials are hidden."""
    from argoplan.plan.redaction.redactor import Redactor

    print(inert(Redactor().mask_message(message)), file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    """Shown only on a terminal, and only once a run has proved long."""
    if not sys.stderr.isatty():
        yield None
        return
    started = time.monotonic()
    bar: Bar | None = None
    with ExitStack() as cleanup:

        def advance(done: int, total: int) -> None:
            nonlocal bar
            if bar is None and time.monotonic() - started > _QUIET_SECONDS:
                bar = cleanup.enter_context(_new_bar())
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done, total=total)

        yield advance


def _new_bar() -> "Bar":
    from rich import console, progress

    columns = ("Rendering", progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    bar = progress.Progress(*columns, console=console.Console(stderr=True), transient=True)
    bar.add_task("")
    return bar
