"""Which edits are noise, to be counted in the reports instead of shown."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from argoplan.argocd.ignore_differences import app_rules, pointer_paths, rules_for
from argoplan.config.options import Config
from argoplan.manifests.identity import ResourceKey
from argoplan.manifests.values import Manifest, dig_list
from argoplan.model.changes import Fold, Noise
from argoplan.model.tree import AppNode
from argoplan.plan.diff.edits import Edit
from argoplan.plan.diff.paths import path_text, steps

_LARGE_CRD = 40  # Lines of diff.
_VERSION_LABELS = frozenset({"helm.sh/chart", "chart", "app.kubernetes.io/version"})
_CHECKSUM_KEY = re.compile(r"checksum|hash|sha\d", re.IGNORECASE)
_CHECKSUM = re.compile(r"[0-9a-f]{32,128}")
# jq can loop for ever and read the environment, so only expressions that pick fields are run.
_JQ_PARTS = re.compile(
    r'"[^"\\]*"|\.[A-Za-z_]\w*|\.(?!\.)|\d+|[\s\[\]()|?]|[=!]=|\b(?:select|startswith|endswith|contains|has|and|or|not)\b'
)


def folds_of(
    edits: list[Edit],
    key: ResourceKey,
    manifest: Manifest,
    node: AppNode | None,
    config: Config,
    renamed: Mapping[str, str],
) -> tuple[Fold, ...]:
    """`node` is the app that holds the resource, and `renamed` has the new names of its generated resources."""
    if config.no_fold or not edits:
        return ()
    if key.kind == "CustomResourceDefinition" and sum(len(edit.lines.body) for edit in edits) > _LARGE_CRD:
        return tuple(Fold(index, Noise.LARGE_CRD) for index in range(len(edits)))
    if not edits[0].path:
        return ()
    patterns = [
        _pattern(path)
        for rule in config.folds
        if fnmatchcase(node.app.name if node else "", rule.app)
        and all(map(fnmatchcase, key[1:], (rule.kind, rule.namespace, rule.name)))
        for path in rule.paths or ("*",)
    ]
    ignored = _ignored(key, manifest, node) if node else []
    reasons = [_reason(edit, patterns, ignored, renamed) for edit in edits]
    return tuple(Fold(index, reason) for index, reason in enumerate(reasons) if reason)


def _reason(
    edit: Edit, patterns: list[re.Pattern[str]], ignored: list[tuple[str, ...]], renamed: Mapping[str, str]
) -> Noise | None:
    if any(pattern.match(path_text(edit.path)) for pattern in patterns):
        return Noise.RULE
    if any(steps(edit.path[: len(pointer)]) == pointer for pointer in ignored):
        return Noise.IGNORE_DIFFERENCES
    if not (isinstance(edit.old, str) and isinstance(edit.new, str)):
        return None
    if renamed.get(edit.old) == edit.new:
        return Noise.GENERATED_NAME
    parent, field = ("", *steps(edit.path))[-2:]
    if parent == "labels" and field in _VERSION_LABELS:
        return Noise.VERSION_LABEL
    if parent == "annotations" and _CHECKSUM_KEY.search(field) and _CHECKSUM.fullmatch(edit.new):
        return Noise.CHECKSUM
    return None


@lru_cache(maxsize=1024)
def _pattern(path: str) -> re.Pattern[str]:
    """A field and all below it. `*` is the only wildcard, as paths are full of brackets."""
    return re.compile(".*".join(map(re.escape, re.split(r"\*+", path))) + r"(?:$|[.\[])")


def _ignored(key: ResourceKey, manifest: Manifest, node: AppNode) -> list[tuple[str, ...]]:
    """What the app's `ignoreDifferences`, and those of argocd-cm, name in this resource."""
    found = []
    for rule in rules_for(key, app_rules(node.app, node.settings)):
        found += pointer_paths(rule)
        for expression in dig_list(rule, "jqPathExpressions"):
            found += _jq_paths(str(expression), manifest)
    return [path for path in found if path]


def _jq_paths(expression: str, manifest: Manifest) -> list[tuple[str, ...]]:
    program = _jq_program(expression)
    try:
        return [tuple(map(str, path)) for path in program.input_value(manifest).all()] if program else []
    except ValueError:
        return []


@lru_cache(maxsize=256)
def _jq_program(expression: str) -> Any:
    if _JQ_PARTS.sub("", expression) or expression.count("[]") > 8:
        return None
    import jq

    try:
        return jq.compile(f"path({expression})")
    except ValueError:
        return None
