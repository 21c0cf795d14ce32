"""Fields that `ignoreDifferences` and `ignoreApplicationDifferences` leave as they are in the cluster."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from argoplan.manifests.identity import Resource
from argoplan.manifests.values import Manifest, dig_list, dig_text
from argoplan.model.customizations import settings_rules
from argoplan.model.walk import AppNode

Path = tuple[str | None, ...]  # None stands for every item of a list.

_JQ_STEP = re.compile(r'\.(\w+)\??|\.?\["([^"]*)"\]\??|\."([^"]*)"\??|\.?\[(\d*)\]\??')
_ABSENT: Any = object()


def paths(rule: Any) -> list[Path]:
    """A rule's JSON pointers, and those of its jq expressions that are plain paths."""
    found: list[Path] = [
        tuple(step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:])
        for pointer in map(str, dig_list(rule, "jsonPointers"))
    ]
    for expression in map(str, dig_list(rule, "jqPathExpressions")):
        if not _JQ_STEP.sub("", expression.strip()):
            found.append(tuple("".join(step) or None for step in _JQ_STEP.findall(expression)))
    return [path for path in found if path]


def applied(node: AppNode, live: Resource, target: Resource) -> Manifest:
    """The target as a sync applies it."""
    return compared(node, live, target) if "RespectIgnoreDifferences=true" in node.app.sync_options else target.manifest


def compared(node: AppNode, live: Resource, target: Resource) -> Manifest:
    """The target as Argo CD compares it: with the live values in the fields that the app or argocd-cm ignores."""
    key = target.key
    rules = [
        rule
        for rule in (*dig_list(node.app.spec, "ignoreDifferences"), *_of_settings(node))
        if fnmatchcase(key.group, dig_text(rule, "group"))
        and fnmatchcase(key.kind, dig_text(rule, "kind"))
        and dig_text(rule, "name") in ("", key.name)
        and dig_text(rule, "namespace") in ("", key.namespace)
    ]
    return kept(live.manifest, target.manifest, [path for rule in rules for path in paths(rule)])


def _of_settings(node: AppNode) -> list[Manifest]:
    return _rules_in(tuple(item for item in node.settings.config.items() if item[0].startswith("resource.custom")))


@lru_cache(maxsize=16)
def _rules_in(config: tuple[tuple[str, str], ...]) -> list[Manifest]:
    return settings_rules(dict(config))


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
