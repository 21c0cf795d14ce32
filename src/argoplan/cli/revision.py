"""What the commands on one revision share."""

from argparse import Namespace
from dataclasses import asdict
from typing import Any

from argoplan.cli.console import complain, progress_bar
from argoplan.engine.request import Request
from argoplan.engine.surveying import Depth, Revision, evaluate_revision

FAILURE = 2


def evaluate(arguments: Namespace, depth: Depth) -> Revision:
    with progress_bar() as progress:
        files = tuple(arguments.files)
        request = Request(arguments.directory, arguments.flags, head=arguments.head, files=files, progress=progress)
        return evaluate_revision(request, depth)


def errors_of(revision: Revision) -> list[dict[str, Any]]:
    return [asdict(problem) for problem in revision.problems]


def complain_of(revision: Revision) -> None:
    for problem in (*revision.notes, *revision.problems):
        complain(problem)
