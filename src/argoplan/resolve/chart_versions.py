"""The versions that a change moves in the repository's own charts. Not every chart writes its version in a label."""

from collections.abc import Iterable

from argoplan.errors import Broken
from argoplan.git.snapshot import Snapshot
from argoplan.manifests.load import load_first
from argoplan.manifests.values import dig_list, dig_text
from argoplan.model.changes import VersionChange
from argoplan.model.paths import upwards

_CHART_FILE = "/Chart.yaml"


def chart_versions(files: Iterable[str], base: Snapshot, head: Snapshot) -> dict[str, tuple[VersionChange, ...]]:
    """By the path of each edited Chart.yaml. That of a subchart is passed over, as the chart may have it turned off."""
    charts = {file.removesuffix(_CHART_FILE) for file in files if file.endswith(_CHART_FILE)}
    found = {}
    for chart in (chart for chart in charts if len(charts.intersection(upwards(chart))) == 1):
        path = chart + _CHART_FILE
        old, new = _versions(base, path), _versions(head, path)
        moves = [
            VersionChange("chart", key[1], old[key], new[key]) for key in new if old.get(key, new[key]) != new[key]
        ]
        # A wrapper stands for its dependencies, which move without it.
        found[path] = tuple(moves[:1] if any(key[0] and old.get(key) != new[key] for key in new) else moves)
    return found


def _versions(snapshot: Snapshot, path: str) -> dict[tuple[bool, str], str]:
    """By whether it is the chart's own, which comes first, and by name."""
    try:
        chart = load_first(snapshot.read(path) or b"", file=path)
    except Broken:
        return {}  # Its render says so.
    items = [(True, chart), *((False, item) for item in dig_list(chart, "dependencies"))]
    return {(own, dig_text(it, "name")): version for own, it in items if (version := dig_text(it, "version"))}
