"""Which edits are noise, to be counted in the reports instead of shown."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import lru_cache

from argoplan.argocd.ignore_differences import Ignored
from argoplan.config.options import Config
from argoplan.manifests.identity import ResourceKey
from argoplan.manifests.values import Manifest, dig
from argoplan.model.changes import Fold, Noise
from argoplan.model.tree import AppNode
from argoplan.plan.diff.edits import Edit, Path, path_text, steps
from argoplan.plan.diff.routine import CHECKSUM, CHECKSUM_KEY

_LARGE_CRD = 40  # Lines of diff.
_LARGE_DATA = 2_000  # Characters of a value, and of its diff.
_FEW_LINES = 20
_LONG_DIFF = 200  # Lines, at which even a file that people write by hand is counted.
_RULE_KINDS = ("PrometheusRule", "VMRule")
VERSION_LABELS = frozenset({"helm.sh/chart", "chart", "app.kubernetes.io/version"})


def folds_of(
    edits: list[Edit],
    key: ResourceKey,
    manifest: Manifest,
    node: AppNode | None,
    config: Config,
    renamed: Mapping[str, str],
    *,
    in_bump: bool,
) -> tuple[Fold, ...]:
    """`node` is the app that holds the resource, and `renamed` has the new names of its generated resources.

    `in_bump`: the app's chart moves, so its alerting rules are upstream's work, and not the author's.
    """
    if config.no_fold or not edits:
        return ()
    if key.kind == "CustomResourceDefinition" and sum(len(edit.lines.body) for edit in edits) > _LARGE_CRD:
        return tuple(Fold(index, Noise.LARGE_CRD) for index in range(len(edits)))
    if in_bump and key.kind in _RULE_KINDS and sum(len(edit.lines.body) for edit in edits) > _FEW_LINES:
        return tuple(Fold(index, Noise.LARGE_DATA) for index in range(len(edits)))
    large = _large_data(edits, manifest) if key.kind == "ConfigMap" or key.kind.startswith("Grafana") else set()
    if not edits[0].path:
        return (Fold(0, Noise.LARGE_DATA),) if large else ()
    patterns = [
        _pattern(path)
        for rule in config.folds
        if fnmatchcase(node.app.name if node else "", rule.app)
        and all(map(fnmatchcase, key[1:], (rule.kind, rule.namespace, rule.name)))
        for path in rule.paths or ("*",)
    ]
    named = Ignored.by_app(node.app, node.settings, key).paths_named(manifest) if node else []
    ignored = [tuple(map(str, path)) for path in named if path]
    reasons = [
        _reason(edit, patterns, ignored, renamed) or (Noise.LARGE_DATA if edit.path in large else None)
        for edit in edits
    ]
    return tuple(Fold(index, reason) for index, reason in enumerate(reasons) if reason)


def _large_data(edits: list[Edit], manifest: Manifest) -> set[Path]:
    """The embedded files, such as dashboards, whose diff nobody would read."""
    lines: dict[Path, list[str]] = {}
    for edit in edits:
        lines.setdefault(edit.path, []).extend(edit.lines.body)
    olds = {edit.path: edit.old for edit in edits}
    return {
        path
        for path, body in lines.items()
        if len(body) > _LONG_DIFF
        or (
            (len(body) > _FEW_LINES or sum(map(len, body)) > _LARGE_DATA)
            and (_is_generated(dig(manifest, *steps(path))) or _is_generated(olds[path]))
        )
    }


def _is_generated(value: object) -> bool:
    """JSON, or text with lines that no one types."""
    if isinstance(value, dict):
        return any(map(_is_generated, value.values()))
    if not isinstance(value, str) or len(value) <= _LARGE_DATA:
        return False
    return value.lstrip().startswith(("{", "[{")) or max(map(len, value.split("\n"))) > _LARGE_DATA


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
    if parent == "labels" and field in VERSION_LABELS:
        return Noise.VERSION_LABEL
    if parent == "annotations" and CHECKSUM_KEY.search(field) and CHECKSUM.fullmatch(edit.new):
        return Noise.CHECKSUM
    return None


@lru_cache(maxsize=1024)
def _pattern(path: str) -> re.Pattern[str]:
    """A field and all below it. `*` is the only wildcard, as paths are full of brackets."""
    return re.compile(".*".join(map(re.escape, re.split(r"\*+", path))) + r"(?:$|[.\[])")
