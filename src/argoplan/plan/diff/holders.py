"""What is printed of a set or a parent may be what a skipped app makes a Secret of. Only a render tells."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from argoplan.argocd.apps import TOOL_SECTIONS
from argoplan.manifests.identity import ARGO_GROUP
from argoplan.model.changes import Changes
from argoplan.model.evaluation import Rendered, Skipped
from argoplan.model.gaps import Gap
from argoplan.model.tree import AppNode, Change, label

_WORD = re.compile(r"""[^\s"'\\,:=\[\]{}]{3,}+(?!:(?:\s|$))""")  # But no key.
_EDITED_LINE = re.compile(r"^(?!--- |\+\+\+ )[-+](.*)", re.MULTILINE)


def skipped_holders(change: Change, changes: Changes, gaps: Iterable[Gap]) -> list[AppNode]:
    """For each printed word that an app passes to its templates, one such app, unless one is rendered already."""
    walks = (change.base, change.head)
    nodes = [(walk, node) for walk in walks for node in walk.apps.values()]
    makers = {label(node) for walk in walks for node in walk.sets.values()}
    makers |= {label(node) for walk, node in nodes if walk.children(node.place.id)}
    printed = _printed_words(changes, gaps, makers)
    if not printed:
        return []
    holders = []
    for walk, node in sorted(nodes, key=lambda pair: isinstance(pair[1].resources, Skipped)):
        # A parent may only hand the word on.
        if not isinstance(node.resources, Rendered | Skipped) or walk.children(node.place.id):
            continue
        for words in filter(None, (printed.get(label(each)) for each in walk.lineage(node))):
            if held := words.intersection(_passed_words(node)):
                words -= held
                holders += [node] if isinstance(node.resources, Skipped) else []
    return holders


def _printed_words(changes: Changes, gaps: Iterable[Gap], makers: set[str]) -> dict[str, set[str]]:
    """By the label of the set or parent that they are printed of. An app that has a diff is rendered anyway."""
    resources = [resource for app in changes.applications for resource in app.resources]
    resources += [resource for root in changes.roots for resource in root.resources]
    diffs = [(f"{item.kind}/{item.name}", item.diff) for item in resources if item.group == ARGO_GROUP]
    diffs += [(f"Application/{app.name}", app.diff) for app in changes.applications]
    texts = [(name, "\n".join(_EDITED_LINE.findall(diff))) for name, diff in diffs if name in makers]
    texts += [(f"{item.kind}/{item.name}", item.detail) for item in gaps if item.kind == "ApplicationSet"]
    words: dict[str, set[str]] = {}
    for name, text in texts:
        words.setdefault(name, set()).update(_WORD.findall(text))
    return words


def _passed_words(node: AppNode) -> Iterator[str]:
    return _words_in([source.get(tool) for source in node.app.sources for tool in TOOL_SECTIONS])


def _words_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words_in(item)
    elif not isinstance(value, bool | None):
        yield from _WORD.findall(str(value))
