"""Findings on Applications and sets themselves."""

import re
from collections.abc import Iterator
from typing import Any

from argoplan.argocd.apps import Application
from argoplan.manifests.identity import Resource
from argoplan.model.notes import Code, Note, note
from argoplan.model.risks import Finding, Rule
from argoplan.model.tree import AppNode, Node, SetNode, object_of
from argoplan.plan.index import PlanIndex, grouped, key_of

_NO_VALUE = "<no value>"
_PLACEHOLDER = re.compile(r"\{\{[^{}]{1,200}\}\}")
# Charts, plugins and notifications have template languages of their own, with the same braces.
_TEMPLATED_LATER = frozenset(
    ("annotations", "env", "info", "jsonnet", "parameters", "patches", "values", "valuesObject")
)


def finding(rule: Rule, node: Node, *what: Note, at: Resource | None = None) -> Finding:
    """What a tool printed has no file, so it is put where its app is written."""
    where = at if at and at.file else node.place
    return Finding(rule.value, object_of(node).name, what, where.file, where.line, node.id)


def find(index: PlanIndex) -> Iterator[Finding]:
    for node in index.head.apps.values():
        if not index.is_untouched(node.id):
            yield from _placeholders(index.base.apps.get(node.id), node)
    for head in index.head.sets.values():
        yield from _set_findings(index.base.sets.get(head.id), head)
    yield from _duplicates(index)


def _placeholders(base: AppNode | None, node: AppNode) -> Iterator[Finding]:
    before = _unfilled(base.app) if base else {}
    return (finding(Rule.PLACEHOLDER, node, what) for path, what in _unfilled(node.app).items() if path not in before)


def _unfilled(app: Application) -> dict[tuple[str, ...], Note]:
    if _NO_VALUE not in app.content and "{{" not in app.content:
        return {}
    found = {}
    for path, text in _texts({field: app.manifest.get(field) for field in ("metadata", "spec")}, ()):
        if _NO_VALUE in text:
            found[path] = note(Code.NO_VALUE, ".".join(path))
        elif _TEMPLATED_LATER.isdisjoint(path) and (match := _PLACEHOLDER.search(text)):
            found[path] = note(Code.PLACEHOLDER, ".".join(path), match[0])
    return found


def _texts(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _texts(item, (*path, name))
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, path)


def _set_findings(base: SetNode | None, head: SetNode) -> Iterator[Finding]:
    name, now = head.appset.name, head.expansion
    had = len(base.expansion.applications) if base else 0
    if had and not (now.applications or now.problem or now.rejected):
        yield finding(Rule.SET_EMPTIED, head, note(Code.SET_EMPTIED, name, str(had)))
    for app, _ in set(now.rejected).difference(base.expansion.rejected if base else ()):
        if app in now.duplicates:
            yield finding(Rule.DUPLICATE_APP, head, note(Code.GENERATED_TWICE, name, app))
        elif _NO_VALUE in app or _PLACEHOLDER.search(app):
            yield finding(Rule.PLACEHOLDER, head, note(Code.PLACEHOLDER_NAME, name, app))


def _duplicates(index: PlanIndex) -> Iterator[Finding]:
    """One Argo CD holds one object of each name, so their makers overwrite each other's."""
    head = index.head
    added = [node for node in head.nodes() if index.base.node(node.id) is None]
    namesakes = grouped(((node.place.installation, key_of(node)), node) for node in (head.nodes() if added else ()))
    for node in added:
        key = key_of(node)
        makers = sorted(head.owner(item) or item.place.root for item in namesakes[node.place.installation, key])
        if len(makers) > 1:
            yield finding(Rule.DUPLICATE_APP, node, note(Code.TWO_MAKERS, key.kind, key.name, *makers[:2]))
