"""Fields that `ignoreDifferences` and `ignoreApplicationDifferences` leave as they are in the cluster."""

import re
from collections.abc import Iterable
from typing import Any

from argoplan.argocd.ignore_differences import app_rules, pointer_paths, rules_for
from argoplan.manifests.identity import Resource
from argoplan.manifests.values import Manifest, dig_list
from argoplan.model.tree import AppNode

Path = tuple[str | None, ...]  # None stands for every item of a list.

_JQ_STEP = re.compile(r'\.(\w+)\??|\.?\["([^"]*)"\]\??|\."([^"]*)"\??|\.?\[(\d*)\]\??')
_ABSENT: Any = object()


def paths(rule: Any) -> list[Path]:
    """A rule's JSON pointers, and those of its jq expressions that are plain paths."""
    found: list[Path] = [*pointer_paths(rule)]
    for expression in map(str, dig_list(rule, "jqPathExpressions")):
        if not _JQ_STEP.sub("", expression.strip()):
            found.append(tuple("".join(step) or None for step in _JQ_STEP.findall(expression)))
    return [path for path in found if path]


def applied(node: AppNode, live: Resource, target: Resource) -> Manifest:
    """The target as a sync applies it."""
    return compared(node, live, target) if "RespectIgnoreDifferences=true" in node.app.sync_options else target.manifest


def compared(node: AppNode, live: Resource, target: Resource) -> Manifest:
    """The target as Argo CD compares it: with the live values in the fields that the app or argocd-cm ignores."""
    rules = rules_for(target.key, app_rules(node.app, node.settings))
    return kept(live.manifest, target.manifest, [path for rule in rules for path in paths(rule)])


def kept(old: Manifest, new: Manifest, ignored: Iterable[Path]) -> Manifest:
    for path in ignored:
        new = _kept(old, new, path)
    return new


def _kept(old: Any, new: Any, path: Path) -> Any:
    if not path:
        return old
    step, rest = path[0], path[1:]
    if isinstance(old, list) and isinstance(new, list):
        return [
            _kept(old[index], item, rest) if index < len(old) and step in (None, str(index)) else item
            for index, item in enumerate(new)
        ]
    if step is None or not (isinstance(new, dict) or (new is _ABSENT and isinstance(old, dict))):
        return new
    fields = {} if new is _ABSENT else new
    value = _kept(old.get(step, _ABSENT) if isinstance(old, dict) else _ABSENT, fields.get(step, _ABSENT), rest)
    if value is not _ABSENT:
        return fields | {step: value}
    return new if step not in fields else {name: item for name, item in fields.items() if name != step}
