"""What a setting's type does not say about its valid values. The same checks serve flags and the file."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from argoplan.argocd.settings import Cluster
from argoplan.errors import Broken
from argoplan.manifests.selectors import parse_selector
from argoplan.manifests.values import dig_list, dig_text
from argoplan.model.risks import Rule
from argoplan.model.shapes import HANDWRITTEN, ShapeError

TOOL_VERSION = re.compile(r"pinned|v?\d+\.\d+\.\d+")
_KUBE_VERSION = re.compile(r"v?1\.\d+(\.\d+)?([-+][\w.+-]*)?")


def check_values(values: Mapping[str, Any]) -> None:
    """Raises ShapeError. `values` has attributes of Config."""
    _check_version(values.get("kube_version"), "kube-version")
    _check_clusters(values.get("clusters") or ())
    for name in ("max_deleted_apps", "jobs", "cache_size"):
        if (values.get(name) or 0) < 0:
            raise ShapeError(f"{HANDWRITTEN.key(name)} cannot be negative")
    HANDWRITTEN.read(tuple[Rule, ...], list(values.get("blocking_rules", ())), "blocking-rules")
    if values.get("diff_strategy", "subset") not in ("subset", "all"):
        raise ShapeError("diff-strategy must be subset or all")
    if values.get("shard"):
        parse_shard(values["shard"])
    try:
        parse_selector(values.get("selector", ""))
    except Broken as error:
        raise ShapeError(f"selector: {error.message}") from None
    for index, plugin in enumerate(values.get("plugin_definitions", ())):
        if not dig_text(plugin, "metadata", "name") or not dig_list(plugin, "spec", "generate", "command"):
            raise ShapeError(f"plugin-definitions[{index}] needs metadata.name and spec.generate.command")


def parse_shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ShapeError("shard must be I/N, with I from 1 to N")
    return int(found[1]), int(found[2])


def _check_clusters(clusters: tuple[Cluster, ...]) -> None:
    for index, cluster in enumerate(clusters):
        _check_version(cluster.kube_version, f"clusters[{index}].kube-version")
    for name, count in Counter(cluster.name for cluster in clusters).items():
        if count > 1:
            raise ShapeError(f"clusters has {count} entries named {name!r}")


def _check_version(version: str | None, where: str) -> None:
    if version and not _KUBE_VERSION.fullmatch(version):
        raise ShapeError(f"{where} must be a Kubernetes version, such as 1.34 or 1.34.3")
