"""The charts, images and pinned revisions that move."""

import re
from collections.abc import Iterator

from argoplan.argocd.apps import Application
from argoplan.manifests.values import dig_text
from argoplan.model.changes import VersionChange
from argoplan.plan.diff.conceal import Screen
from argoplan.plan.diff.edits import Edit
from argoplan.plan.secrets import mask_url_passwords

_IMAGE = re.compile(r"([^\s@]+?)(?::([\w.-]+))?(@\w+:[0-9a-f]+)?")
_CHART_LABEL = re.compile(r"(.+?)-(v?\d+\.\d+\.\d+.*)")


def in_resource(edits: list[Edit]) -> Iterator[VersionChange]:
    for path, _, old, new in edits:
        if not (isinstance(old, str) and isinstance(new, str)):
            continue
        if path[-1] in ("image", "imageName"):
            before, after = _IMAGE.fullmatch(old), _IMAGE.fullmatch(new)
            if before and after and before[1] == after[1]:
                yield VersionChange("image", after[1], _tag(before), _tag(after))
        elif path[-2:] in (("labels", "helm.sh/chart"), ("labels", "chart")):
            before, after = _CHART_LABEL.fullmatch(old), _CHART_LABEL.fullmatch(new)
            if before and after and before[1] == after[1]:
                yield VersionChange("chart", after[1], before[2], after[2])


def in_sources(old: Application, new: Application, screen: Screen) -> Iterator[VersionChange]:
    before, after = _revisions(old), _revisions(new)
    for source, revisions in after.items():
        gone, come = before.get(source, set()) - revisions, revisions - before.get(source, set())
        if len(gone) == len(come) == 1:
            yield VersionChange(source[0], *map(screen.mask, (source[1], *gone, *come)))


def _revisions(app: Application) -> dict[tuple[str, str], set[str]]:
    found: dict[tuple[str, str], set[str]] = {}
    for source in app.sources:
        chart = dig_text(source, "chart")
        key = ("chart", chart) if chart else ("revision", mask_url_passwords(dig_text(source, "repoURL")))
        found.setdefault(key, set()).add(dig_text(source, "targetRevision") or "HEAD")
    return found


def _tag(image: re.Match[str]) -> str:
    return (image[2] or "") + (image[3] or "")[:20] or "latest"
