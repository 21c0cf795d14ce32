"""Which edits are noise, to be counted in the reports instead of shown."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import lru_cache

from argoplan.argocd.ignore_differences import Ignored
from argoplan.config.options import Config
from argoplan.manifests.identity import ResourceKey
from argoplan.manifests.values import Manifest
from argoplan.model.changes import Fold, Noise
from argoplan.model.tree import AppNode
from argoplan.plan.diff.edits import Edit, path_text, steps
from argoplan.plan.diff.routine import CHECKSUM, CHECKSUM_KEY

_LARGE_CRD = 40  # Lines of diff.
_VERSION_LABELS = frozenset({"helm.sh/chart", "chart", "app.kubernetes.io/version"})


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
    named = Ignored.by_app(node.app, node.settings, key).paths_named(manifest) if node else []
    ignored = [tuple(map(str, path)) for path in named if path]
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
    if parent == "annotations" and CHECKSUM_KEY.search(field) and CHECKSUM.fullmatch(edit.new):
        return Noise.CHECKSUM
    return None


@lru_cache(maxsize=1024)
def _pattern(path: str) -> re.Pattern[str]:
    """A field and all below it. `*` is the only wildcard, as paths are full of brackets."""
    return re.compile(".*".join(map(re.escape, re.split(r"\*+", path))) + r"(?:$|[.\[])")
