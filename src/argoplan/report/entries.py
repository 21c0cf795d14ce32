"""An app's changes as the smallest things that a report can show once for many apps."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from argoplan.model.changes import Action, AppChange, Counterpart, Fold, Noise, ResourceChange
from argoplan.model.plan import Plan
from argoplan.report.hunks import split_hunks, tally
from argoplan.report.text import qualified

ALL_SERVED = "no version removed"

_LONE_NOISE = 2  # Up to this many folded hunks are shown after all, when the app has nothing else to show.


class Entry(NamedTuple):
    kind: str
    namespace: str
    name: str
    note: str  # Such as "added" or "PreSync hook".
    hunk: str  # Empty when the note says it all.
    noise: Noise | None = None


def app_entries(app: AppChange, children: "Children") -> list[Entry]:
    found = []
    if app.diff or app.previous:
        note = _rename(app.previous, app.namespace, app.name) or ("added" if app.action is Action.ADDED else "")
        found += _entries(Entry("Application", "", app.name, note, ""), app.diff, app.folds)
    for resource in app.resources:
        if not resource.successor and not children.shows(resource):
            found += resource_entries(resource, app)
    if len(found) <= _LONE_NOISE and all(entry.noise and entry.noise is not Noise.RULE for entry in found):
        return [entry._replace(noise=None) for entry in found]
    return found


def resource_entries(resource: ResourceChange, app: AppChange | None) -> list[Entry]:
    entry = Entry(resource.kind, resource.namespace, resource.name, resource_note(resource, app), "")
    if resource.action is Action.REMOVED:
        return [entry]
    if any(fold.reason is Noise.LARGE_CRD for fold in resource.folds):
        versions = "" if resource.removed_versions or resource.action is Action.ADDED else ALL_SERVED
        return [entry._replace(note=", ".join(filter(None, [entry.note, tally(split_hunks(resource.diff)), versions])))]
    if app and app.previous and resource.previous and not resource.diff:
        return []  # It comes along unchanged.
    return _entries(entry, resource.diff, resource.folds)


def resource_note(resource: ResourceChange, app: AppChange | None) -> str:
    previous = resource.previous
    if resource.generated:
        what = "generated, so its name changes"
    elif previous:
        moved = app and previous.application != app.name and not app.previous
        owner = f"moved from app {previous.application}" if moved else ""
        what = ", ".join(filter(None, [owner, _rename(previous, resource.namespace, resource.name)]))
    elif successor := resource.successor:
        what = f"becomes {qualified(successor.namespace, successor.name)} of app {successor.application}"
    elif app and not app.base_known:
        what = "as it renders now"
    else:
        what = "" if resource.action is Action.CHANGED else resource.action.value
    versions = f"no longer serves {', '.join(resource.removed_versions)}" if resource.removed_versions else ""
    return ", ".join(filter(None, [what, resource.hook and f"{resource.hook} hook", versions]))


class Children:
    """A child app is both an app and a resource of its parent, and is shown as the app."""

    def __init__(self, plan: Plan) -> None:
        self._apps = {(app.namespace, app.name, app.action) for app in plan.applications}
        self._diffs = {app.diff for app in plan.applications}

    def shows(self, resource: ResourceChange) -> bool:
        return (
            (resource.group, resource.kind) == ("argoproj.io", "Application")
            and (resource.namespace, resource.name, resource.action) in self._apps
            and (resource.action is not Action.CHANGED or resource.diff in self._diffs)
        )


def _rename(previous: Counterpart | None, namespace: str, name: str) -> str:
    if previous and previous.namespace != namespace:
        return f"was {qualified(previous.namespace, previous.name)}"
    return f"renamed from {previous.name}" if previous and previous.name != name else ""


def _entries(entry: Entry, diff: str, folds: Sequence[Fold]) -> list[Entry]:
    return [Entry(*entry[:4], hunk, noise) for hunk, noise in hunks_with_noise(diff, folds)] or [entry]


def hunks_with_noise(diff: str, folds: Sequence[Fold]) -> Iterator[tuple[str, Noise | None]]:
    reasons = {fold.hunk: fold.reason for fold in folds}
    return ((hunk, reasons.get(index)) for index, hunk in enumerate(split_hunks(diff)))
