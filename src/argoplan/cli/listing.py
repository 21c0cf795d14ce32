"""`list`, and what the other commands on one revision share with it."""

import json
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict, replace

from argoplan.cli.console import complain, inert, progress_bar
from argoplan.commands.listing import Listing, list_revision
from argoplan.commands.request import Request
from argoplan.manifests.values import dig_text
from argoplan.model.evaluation import Failed, Unevaluated
from argoplan.model.plan import Problem, Status
from argoplan.model.tree import AppNode, AppTree, Node, SetNode, object_of
from argoplan.report.text import count, listed, plural

FAILURE = 2
_NAMES_SHOWN = 20


def run_list(arguments: Namespace) -> int:
    revision = evaluate(arguments)
    if arguments.output == "json":
        document = {
            "applications": [_entry(node, revision.tree) for node in revision.apps],
            "applicationSets": [_entry(node, revision.tree) for node in revision.sets],
            "errors": errors_of(revision),
        }
        print(json.dumps(document, indent=2, ensure_ascii=False))
    elif revision.tree.roots:
        print(inert("\n".join(_lines(revision, every_set=not {"apps", "selector"} & arguments.flags.keys()))))
    complain_of(revision)
    # What was not evaluated leaves a list that is right as far as it goes, and marked.
    lenient = revision.apps and not arguments.flags.get("strict")
    return FAILURE if any(problem.status is Status.FAILED or not lenient for problem in revision.problems) else 0


def _entry(node: Node, tree: AppTree) -> dict[str, Any]:
    item, place = object_of(node), node.place
    entry = {"name": item.name, "namespace": item.namespace, "owner": tree.owner(node), "root": place.root}
    return entry | {"file": place.file} | ({"cluster": node.cluster} if isinstance(node, AppNode) else {})


def _lines(revision: Listing, *, every_set: bool) -> Iterator[str]:
    tree = revision.tree
    asked: list[Node] = [*(revision.sets if every_set else ()), *revision.apps]
    left = {shown.place.id: shown for node in asked for shown in (*reversed(tree.lineage(node)), node)}
    # A root object stands under its root, unless an app that is not among its own descendants manages it.
    tops = [node for node in left.values() if node.place.is_root and tree.is_top(node)]
    for path in dict.fromkeys(node.place.root for node in tops):
        yield path
        yield from _branches([node for node in tops if node.place.root == path], tree, left, "")
    sets = f", {count(len(revision.sets), 'ApplicationSet')}" if every_set else ""
    yield f"\n{count(len(revision.apps), 'Application')}{sets}"


def _branches(nodes: list[Node], tree: AppTree, left: dict[str, Node], indent: str) -> Iterator[str]:
    shown = [node for node in nodes if left.pop(node.place.id, None)]
    for node in shown:
        last = node is shown[-1]
        yield f"{indent}{'└── ' if last else '├── '}{_describe(node)}"
        yield from _branches(list(tree.children(node.place.id)), tree, left, indent + ("    " if last else "│   "))


def _describe(node: Node) -> str:
    state = node.resources if isinstance(node, AppNode) else node.expansion.problem
    mark = "  [fails]" if isinstance(state, Failed) else "  [not evaluated]" if isinstance(state, Unevaluated) else ""
    if isinstance(node, SetNode):
        return f"ApplicationSet {node.appset.name}{mark}"
    sources = " + ".join(filter(None, map(_source, node.app.sources)))
    return (
        f"{node.app.name}  {sources} → {'/'.join(filter(None, (node.cluster, node.app.destination.namespace)))}{mark}"
    )


def _source(source: dict[str, Any]) -> str:
    chart = dig_text(source, "chart")
    return f"chart {chart} {dig_text(source, 'targetRevision')}" if chart else dig_text(source, "path")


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
