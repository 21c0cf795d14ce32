"""Failure belongs to the change: what it breaks is an error, and what was already so is a warning."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from argoplan.model.evaluation import Failed, Unevaluated
from argoplan.model.paths import within
from argoplan.model.plan import Problem, Status
from argoplan.model.tree import AppNode, AppTree, Change, RootNode, SetNode, object_of
from argoplan.plan.claims import touching, unclaimed_files

# Lines shift when a file is edited above the fault, and a set names whichever parameters it met first.
_INCIDENTAL = re.compile(r"(\bline |\w\.[A-Za-z]\w*:)\d+(?:[:-]\d+)*|; parameters: .*| \(from [^()]*\)$")

Node = AppNode | SetNode | RootNode
Trouble = Failed | Unevaluated
TouchingFiles = Callable[[AppNode | SetNode], tuple[str, ...]]


@dataclass
class Problems:
    """Each with the id of its app or set, or None for a root's."""

    errors: list[tuple[str | None, Problem]] = field(default_factory=list)
    warnings: list[tuple[str | None, Problem]] = field(default_factory=list)


def classify(change: Change, touching_files: TouchingFiles, *, strict: bool) -> Problems:
    problems = Problems()
    for before, after in _pairs(change):
        node = after or before
        assert node is not None
        node_id = None if isinstance(node, RootNode) else node.place.id
        old, new = _troubles(before), _troubles(after)
        for trouble in new:
            files = _touched_by(node, change, trouble, touching_files)
            own = strict or (not _is_carried(node) and _is_own(trouble, old, before, node, touched=bool(files)))
            (problems.errors if own else problems.warnings).append((node_id, _problem(node, trouble, files)))
        if old and not new:
            problem = _problem(node, old[0], ())
            mended = after is not None and problem.status is Status.FAILED
            problems.warnings.append((node_id, replace(problem, status=Status.FIXED) if mended else problem))
    return problems


def all_problems(walk: AppTree) -> Iterator[tuple[str | None, Problem]]:
    """Of one side alone."""
    nodes: list[Node] = [*walk.roots.values(), *walk.nodes()]
    for node in nodes:
        for trouble in _troubles(node):
            yield None if isinstance(node, RootNode) else node.place.id, _problem(node, trouble, ())


def _pairs(change: Change) -> Iterator[tuple[Node | None, Node | None]]:
    base, head = change.base, change.head
    for olds, news in ((base.roots, head.roots), (base.sets, head.sets), (base.apps, head.apps)):
        for key in {**news, **olds}:
            before, after = olds.get(key), news.get(key)
            if _troubles(before) or _troubles(after):
                yield before, after


def _troubles(node: Node | None) -> list[Trouble]:
    if node is None:
        return []
    if not isinstance(node, SetNode):
        return [node.resources] if isinstance(node.resources, Failed | Unevaluated) else []
    rejected = [Failed(cause if name in cause else f"{name}: {cause}") for name, cause in node.expansion.rejected]
    return [node.expansion.problem, *rejected] if node.expansion.problem else [*rejected]


def _is_own(trouble: Trouble, old: list[Trouble], before: Node | None, after: Node, *, touched: bool) -> bool:
    if isinstance(trouble, Failed):
        return not any(isinstance(other, Failed) and _gist(other) == _gist(trouble) for other in old)
    return touched or before is None or _spec(before) != _spec(after)


def _gist(failed: Failed) -> tuple[str | None, str]:
    return failed.file, _INCIDENTAL.sub(r"\1", failed.message)


def _spec(node: Node) -> str:
    return "" if isinstance(node, RootNode) else object_of(node).content


def _is_carried(node: Node) -> bool:
    """It stands in the head only because its maker is broken there, and that is the error."""
    return not isinstance(node, RootNode) and node.place.carried and not isinstance(_troubles(node)[0], Unevaluated)


def _touched_by(node: Node, change: Change, trouble: Trouble, touching_files: TouchingFiles) -> tuple[str, ...]:
    if isinstance(node, RootNode):
        # A manifest that no known app reads may belong to one of those that this root hides.
        hides_apps = isinstance(trouble, Unevaluated) and not _only_installs(node, change.head)
        return touching(change.files, node.paths) or (unclaimed_files(change, frozenset()) if hides_apps else ())
    if isinstance(trouble, Unevaluated):
        return touching_files(node)
    paths = node.inputs.paths - {""} if isinstance(node, AppNode) else frozenset()
    return within(change.files, paths | {path for path in (node.place.file, trouble.file) if path})


def _only_installs(root: RootNode, walk: AppTree) -> bool:
    """What could be read of it has apps, all from elsewhere, as in a folder that installs an operator."""
    apps = [node for node in walk.apps.values() if node.place.root == root.path]
    has_sets = any(node.place.root == root.path for node in walk.sets.values())
    return bool(apps) and not has_sets and not any(node.inputs.paths for node in apps)


def _problem(node: Node, trouble: Trouble, files: tuple[str, ...]) -> Problem:
    file, line = (trouble.file, trouble.line) if isinstance(trouble, Failed) else (None, None)
    status = Status.FAILED if isinstance(trouble, Failed) else Status.NOT_EVALUATED
    if isinstance(node, RootNode):
        return Problem("Root", node.path, trouble.message, file, line, status, files)
    if file is None:
        file, line = node.place.file, node.place.line
    kind, name = ("Application", node.app.name) if isinstance(node, AppNode) else ("ApplicationSet", node.appset.name)
    return Problem(kind, name, trouble.message, file, line, status, files)
