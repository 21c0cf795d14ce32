"""What the commands on one revision share."""

from argparse import Namespace
from typing import Any

from msgspec.structs import asdict, replace

from argoplan.cli.console import complain, progress_bar
from argoplan.commands.listing import Listing, list_revision
from argoplan.commands.request import Request
from argoplan.model.plan import Problem, Status
from argoplan.report.text import listed, plural

FAILURE = 2
_NAMES_SHOWN = 20


def evaluate(arguments: Namespace, *, resources: bool = False) -> Listing:
    with progress_bar() as progress:
        files = tuple(arguments.files)
        request = Request(arguments.directory, arguments.flags, head=arguments.head, files=files, progress=progress)
        return list_revision(request, resources=resources)


def errors_of(revision: Listing) -> list[dict[str, Any]]:
    return [asdict(problem) for problem in revision.problems]


def complain_of(revision: Listing) -> None:
    """One fault may hit hundreds of apps, so each message is given once, with all their names."""
    alike: dict[tuple[str, str, Status], list[Problem]] = {}
    for problem in (*revision.notes, *revision.problems):
        alike.setdefault((problem.kind, problem.message, problem.status), []).append(problem)
    for problems in alike.values():
        names = list(dict.fromkeys(problem.name for problem in problems))
        first = problems[0]
        kind = plural(first.kind) if names[1:] and first.has_subject else first.kind
        complain(replace(first, kind=kind, name=listed(names, most=_NAMES_SHOWN)))
