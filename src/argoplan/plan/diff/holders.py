"""What a plan prints may be what a skipped app makes a Secret of. Only a render tells."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from argoplan.argocd.apps import TOOL_SECTIONS
from argoplan.manifests.identity import ARGO_GROUP
from argoplan.model.changes import Changes, ResourceChange
from argoplan.model.evaluation import Rendered, Skipped
from argoplan.model.facts import Facts, Need
from argoplan.model.gaps import Gap
from argoplan.model.paths import with_folders
from argoplan.model.secrets import WrittenSecrets
from argoplan.model.tree import AppNode, Change, label
from argoplan.plan.redaction.words import is_random

_WORD = re.compile(r"""[^\s"'\\,:=\[\]{}]{3,}+(?!:(?:\s|$))""")  # But no key.
_EDITED_LINE = re.compile(r"^(?!--- |\+\+\+ )[-+](.*)", re.MULTILINE)
_VERSION_LINE = re.compile(r"image|tag|digest|checksum|sha\d|revision|version|commit", re.IGNORECASE)
_WHY = "which printed values are secret"


def unseen_secrets(facts: Facts, changes: Changes, gaps: Sequence[Gap], written: WrittenSecrets) -> Need:
    """Empty once every app that has a say is rendered."""
    if holders := _descendants(facts.change, changes, gaps):
        return Need(_WHY, renders=tuple(holders))
    return _bystanders(facts, changes, written)


def _bystanders(facts: Facts, changes: Changes, written: WrittenSecrets) -> Need:
    """The apps whose chart may make a Secret, and whose values have a random word that some diff prints."""
    templates = with_folders(written.templates)
    skipped = [node for node in facts.change.head.apps.values() if isinstance(node.resources, Skipped)]
    suspects = [node for node in skipped if node.inputs.remote or not templates.isdisjoint(node.inputs.paths)]
    printed = _random_words(changes) if suspects else set()
    if not printed:
        return Need(_WHY)
    local = [node for node in suspects if not node.inputs.remote]
    if unread := tuple(node for node in local if node.inputs.fingerprint not in facts.summaries):
        return Need(_WHY, summaries=unread)

    @cache
    def held_in(text: bytes) -> frozenset[str]:
        return frozenset(printed.intersection(_WORD.findall(text.decode(errors="replace"))))

    def holds_one(node: AppNode) -> bool:
        texts = () if node.inputs.remote else facts.summaries[node.inputs.fingerprint].texts
        return not printed.isdisjoint(_passed_words(node)) or any(map(held_in, texts))

    return Need(_WHY, renders=tuple(filter(holds_one, suspects)))


def _random_words(changes: Changes) -> set[str]:
    diffs = {item.diff for item in _resources(changes)} | {app.diff for app in changes.applications}
    lines = {line[1:] for diff in diffs for line in diff.split("\n") if not line.startswith(("--- ", "+++ ", "@@"))}
    others = (line for line in lines if not _VERSION_LINE.search(line.partition(": ")[0]))
    return set(filter(is_random, {word for line in others for word in _WORD.findall(line)}))


def _descendants(change: Change, changes: Changes, gaps: Iterable[Gap]) -> list[AppNode]:
    """For each word printed of a set or a parent, one app below it that passes the word on, unless one is rendered."""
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
    diffs = [(f"{item.kind}/{item.name}", item.diff) for item in _resources(changes) if item.group == ARGO_GROUP]
    diffs += [(f"Application/{app.name}", app.diff) for app in changes.applications]
    texts = [(name, "\n".join(_EDITED_LINE.findall(diff))) for name, diff in diffs if name in makers]
    texts += [(f"{item.kind}/{item.name}", item.detail) for item in gaps if item.kind == "ApplicationSet"]
    words: dict[str, set[str]] = {}
    for name, text in texts:
        words.setdefault(name, set()).update(_WORD.findall(text))
    return words


def _resources(changes: Changes) -> Iterator[ResourceChange]:
    yield from (resource for app in changes.applications for resource in app.resources)
    yield from (resource for root in changes.roots for resource in root.resources)


def _passed_words(node: AppNode) -> Iterator[str]:
    return _words_in([source.get(tool) for source in node.app.sources for tool in TOOL_SECTIONS])


def _words_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words_in(item)
    elif not isinstance(value, bool | None):
        yield from _WORD.findall(str(value))
