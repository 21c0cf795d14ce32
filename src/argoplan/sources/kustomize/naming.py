"""What discovery needs to tell a base from a root."""

from argoplan.errors import ArgoplanError
from argoplan.git.snapshot import Snapshot
from argoplan.manifests.load import load_first
from argoplan.sources.kustomize.charts import wanted_charts
from argoplan.sources.kustomize.fields import FILE_NAMES, KUSTOMIZATION, Role, folded, is_inline, visited
from argoplan.sources.kustomize.urls import parse_base
from argoplan.sources.reader import child, is_outside, join


def references(snapshot: Snapshot, folder: str) -> frozenset[str]:
    """The normal paths that the kustomization in `folder` names directly; empty if it cannot be read."""
    named: list[str] = []

    def note(role: Role, text: str) -> str:
        path = text.rpartition("=")[2] if role is Role.KEYED_FILE else text
        if not (is_inline(text) or "://" in text or parse_base(text)):
            named.append(path)
        return text

    try:
        file = next((path for name in FILE_NAMES if snapshot.entry(path := child(folder, name))), None)
        kustomization = load_first(snapshot.read(file) or b"") if file else None
        visited(kustomization, KUSTOMIZATION, note)
        named += [chart.path for chart in wanted_charts(folded(kustomization))]
    except ArgoplanError:
        return frozenset()
    paths = (join(folder, path) for path in named if not path.startswith("/"))
    return frozenset(path for path in paths if not is_outside(path))
