"""`explain`."""

from argparse import Namespace
from collections.abc import Iterable, Iterator

from argoplan.cli.console import inert
from argoplan.commands.explain import Explanation, explain
from argoplan.commands.request import Request
from argoplan.manifests.values import dig_text
from argoplan.model.evaluation import Failed, Unevaluated
from argoplan.model.tree import label
from argoplan.report.text import location


def run_explain(arguments: Namespace) -> int:
    explanations = explain(Request(arguments.directory, arguments.flags, head=arguments.head), arguments.name)
    print(inert("\n\n".join("\n".join(_lines(explanation)) for explanation in explanations)))
    return 0


def _lines(explanation: Explanation) -> Iterator[str]:
    node = explanation.node
    app = node.app
    sync = "automated sync" if app.automated else "manual sync"
    yield f"Application {app.namespace}/{app.name}"
    yield f"  project {app.project}, cluster {node.cluster}, namespace {app.destination.namespace or '(none)'}, {sync}"
    yield from _section("Comes from", _origin(explanation))
    yield from _section("Sources", map(_source, app.sources, explanation.follows))
    yield from _section("Reads from this revision", (_path(path, state) for path, state in explanation.inputs))
    is_troubled = isinstance(node.resources, Failed | Unevaluated)
    if not (is_troubled and all(line.startswith("#") for line in explanation.commands)):  # They only repeat why.
        yield from _section("To render it by hand, from the top of the repository", explanation.commands)
    if isinstance(node.resources, Failed | Unevaluated):
        heading = "It does not render" if isinstance(node.resources, Failed) else "It is not evaluated"
        yield from _section(heading, node.resources.message.splitlines())


def _section(heading: str, lines: Iterable[str]) -> Iterator[str]:
    if indented := [f"  {line}" for line in lines]:
        yield from ("", f"{heading}:", *indented)


def _origin(explanation: Explanation) -> Iterator[str]:
    yield f"root {(explanation.lineage or [explanation.node])[0].place.root}"
    for node in (*explanation.lineage, explanation.node):
        place = (
            "" if node is explanation.node and explanation.is_generated else location(node.place.file, node.place.line)
        )
        yield f"→ {label(node).replace('/', ' ', 1)}" + (f" ({place})" if place else "")
    if explanation.parameter_paths:
        yield f"with parameters from {', '.join(explanation.parameter_paths)}"


def _source(source: dict[str, object], follows: bool) -> str:
    what = next((f"{key} {dig_text(source, key)}" for key in ("chart", "path", "ref") if dig_text(source, key)), "")
    where = (
        "this revision"
        if follows
        else f"{dig_text(source, 'repoURL')} at {dig_text(source, 'targetRevision') or 'HEAD'}"
    )
    return f"{what}, from {where}"


def _path(path: str, state: str) -> str:
    return {"folder": f"{path}/" if path else "any file", "absent": f"{path} (absent)"}.get(state, path)
