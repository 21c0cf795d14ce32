"""Findings on Applications and sets themselves."""

import re
from collections.abc import Iterator
from typing import Any

from argoplan.argocd.apps import Application
from argoplan.model.evaluation import Skipped
from argoplan.model.risks import Finding, Rule
from argoplan.model.tree import AppNode, Node, SetNode
from argoplan.plan.findings.located import finding
from argoplan.plan.index import PlanIndex, key_of

_NO_VALUE = "<no value>"
_PLACEHOLDER = re.compile(r"\{\{[^{}]{1,200}\}\}")
# Charts, plugins and notifications have template languages of their own, with the same braces.
_TEMPLATED_LATER = frozenset(
    ("annotations", "env", "info", "jsonnet", "parameters", "patches", "values", "valuesObject")
)


def find(world: PlanIndex) -> Iterator[Finding]:
    for name, node in world.head.apps.items():
        if not isinstance(node.resources, Skipped):
            yield from _placeholders(world.base.apps.get(name), node)
    for name, head in world.head.sets.items():
        yield from _set_findings(world.base.sets.get(name), head)
    yield from _duplicates(world)


def _placeholders(base: AppNode | None, node: AppNode) -> Iterator[Finding]:
    before = _unfilled(base.app) if base else {}
    for path, what in _unfilled(node.app).items():
        if path not in before:
            yield finding(Rule.PLACEHOLDER, node, f"{path} holds {what}")


def _unfilled(app: Application) -> dict[str, str]:
    if _NO_VALUE not in app.content and "{{" not in app.content:
        return {}
    found = {}
    for path, text in _texts({field: app.manifest.get(field) for field in ("metadata", "spec")}, ()):
        if _NO_VALUE in text:
            found[".".join(path)] = _NO_VALUE
        elif _TEMPLATED_LATER.isdisjoint(path) and (match := _PLACEHOLDER.search(text)):
            found[".".join(path)] = f"the placeholder {match[0]}"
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
        apps = "1 app" if had == 1 else f"{had} apps"
        yield finding(Rule.SET_EMPTIED, head, f"ApplicationSet {name} goes from {apps} to none")
    for app, cause in set(now.rejected).difference(base.expansion.rejected if base else ()):
        if "generates this name" in cause:
            yield finding(Rule.DUPLICATE_APP, head, f"ApplicationSet {name} generates {app} more than once")
        elif _NO_VALUE in app or _PLACEHOLDER.search(app):
            yield finding(Rule.PLACEHOLDER, head, f"ApplicationSet {name} generates the name {app}")


def _duplicates(world: PlanIndex) -> Iterator[Finding]:
    """One Argo CD holds one object of each name, so their makers overwrite each other's."""
    head, base = world.head, world.base
    added: list[Node] = [head.apps[name] for name in head.apps.keys() - base.apps.keys()]
    added += (head.sets[name] for name in head.sets.keys() - base.sets.keys())
    if not added:
        return
    names = {key_of(node).name for node in added}
    namesakes: dict[object, list[Node]] = {}
    candidates: list[Node] = [*head.sets.values(), *(app for app in head.apps.values() if app.app.name in names)]
    for node in candidates:
        namesakes.setdefault((node.place.installation, key_of(node)), []).append(node)
    for node in added:
        makers = sorted(
            head.owner(item) or item.place.root for item in namesakes[node.place.installation, key_of(node)]
        )
        if len(makers) > 1:
            key = key_of(node)
            yield finding(Rule.DUPLICATE_APP, node, f"{key.kind} {key.name} comes from {' and from '.join(makers[:2])}")
