"""Splits each app's changes into entries and finds those that apps share, so that each is shown once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from argoplan.model.changes import Action, AppChange, AppKey, Counterpart, Noise, ResourceChange, app_keys, is_among
from argoplan.model.plan import Plan
from argoplan.report.hunks import Hunk, hunks_of, tally
from argoplan.report.text import qualified
from argoplan.report.topics import Topic, topic_of

_LONE_NOISE = 2  # Up to this many folded hunks are shown after all, when the app has nothing else to show.


class Entry(NamedTuple):
    kind: str
    namespace: str
    name: str
    note: str  # Such as "added" or "PreSync hook".
    hunk: str  # Empty when the note says it all.
    noise: Noise | None = None
    is_image: bool = False  # The table of versions says all that its hunk does.
    is_compatible_crd: bool = False  # A large CRD that serves every version that it did.
    topic: Topic = Topic.APPLICATION


def app_entries(app: AppChange, listed: set[AppKey]) -> list[Entry]:
    found = []
    if app.diff or app.previous:
        note = _rename(app.previous, app.namespace, app.name) or ("added" if app.action is Action.ADDED else "")
        found += _entries(Entry("Application", "", app.name, note, ""), app)
    for resource in app.resources:
        if not resource.successor and not is_listed_app(resource, listed):
            found += resource_entries(resource, app)
    if len(found) <= _LONE_NOISE and all(entry.noise and entry.noise is not Noise.RULE for entry in found):
        return [entry._replace(noise=None) for entry in found]
    return found


def resource_entries(resource: ResourceChange, app: AppChange | None) -> list[Entry]:
    entry = Entry(
        resource.kind, resource.namespace, resource.name, resource_note(resource, app), "", topic=topic_of(resource)
    )
    if resource.action is Action.REMOVED:
        return [entry]
    if any(fold.reason is Noise.LARGE_CRD for fold in resource.folds):
        compatible = not resource.removed_versions and resource.action is not Action.ADDED
        notes = [entry.note, tally(hunks_of(resource)), "no version removed" if compatible else ""]
        return [entry._replace(note=", ".join(filter(None, notes)), is_compatible_crd=compatible)]
    if app and app.previous and resource.previous and not resource.diff:
        return []  # It comes along unchanged.
    return _entries(entry, resource)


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


def listed_apps(plan: Plan) -> set[AppKey]:
    return app_keys(plan.applications)


def is_listed_app(resource: ResourceChange, listed: set[AppKey]) -> bool:
    return is_among(resource, listed)


def _rename(previous: Counterpart | None, namespace: str, name: str) -> str:
    if previous and previous.namespace != namespace:
        return f"was {qualified(previous.namespace, previous.name)}"
    return f"renamed from {previous.name}" if previous and previous.name != name else ""


def _entries(entry: Entry, change: AppChange | ResourceChange) -> list[Entry]:
    entries = []
    large: dict[str, list[Hunk]] = {}  # By a ConfigMap's key.
    for hunk in hunks_of(change):
        if hunk.noise is Noise.LARGE_DATA:
            large.setdefault(hunk.text.partition("\n")[0] if entry.kind == "ConfigMap" else "", []).append(hunk)
        else:
            entries.append(entry._replace(hunk=hunk.text, noise=hunk.noise, is_image=hunk.is_image))
    for path, hunks in large.items():
        note = ", ".join(filter(None, [entry.note, f"{path} has {tally(hunks)}" if path else tally(hunks)]))
        entries.append(entry._replace(note=note, topic=Topic.DATA))
    return entries or [entry]


class Spot(NamedTuple):
    """A resource that has a change, in the app with this index."""

    app: int
    namespace: str
    name: str


@dataclass
class Block:
    """Hunks that the same resources have."""

    kind: str
    note: str
    spots: tuple[Spot, ...]
    is_compatible_crd: bool
    topic: Topic
    varies: bool = False  # The text is the first app's; the others have their own names in it.
    only_images: bool = True
    hunks: list[str] = field(default_factory=list)


@dataclass
class Group:
    """All that exactly these apps have in common."""

    apps: tuple[int, ...]
    blocks: list[Block]


def group(apps: Sequence[AppChange], entries: Sequence[Sequence[Entry]]) -> list[Group]:
    """The smallest groups come first: they are the odd ones out."""
    options = [[_spellings(entry, app) for entry in own] for app, own in zip(apps, entries, strict=True)]
    shared = Counter(key for own in options for key in {key for keys in own for key in keys})
    spots: dict[str, list[Spot]] = {}
    first: dict[str, tuple[str, Entry]] = {}  # With its literal spelling.
    varying: set[str] = set()
    for index, own in enumerate(options):
        for entry, keys in zip(entries[index], own, strict=True):
            key = max(keys, key=shared.__getitem__)
            spots.setdefault(key, []).append(Spot(index, entry.namespace, entry.name))
            if first.setdefault(key, (keys[0], entry))[0] != keys[0] and (
                entry.hunk or entry.note != first[key][1].note
            ):
                varying.add(key)
    groups: dict[tuple[int, ...], dict[tuple[str, str, tuple[Spot, ...]], Block]] = {}
    for key, found in spots.items():
        members = tuple(dict.fromkeys(spot.app for spot in found))
        literal, entry = first[key]
        kind, note, _, hunk = literal.split("\0")
        where = (kind, note, tuple(dict.fromkeys(found)))
        block = groups.setdefault(members, {}).setdefault(where, Block(*where, entry.is_compatible_crd, entry.topic))
        block.varies |= key in varying
        block.only_images &= entry.is_image and not note
        block.hunks += [hunk] if hunk else []
    for index, own in enumerate(options):
        if not own:
            groups.setdefault((index,), {})
    return [Group(members, list(groups[members].values())) for members in sorted(groups, key=lambda m: (len(m), m))]


def _generalised(text: str, app: AppChange) -> str:
    """With placeholders for what is the app's own."""
    own = {app.cluster: "{cluster}", app.destination_namespace: "{namespace}", app.name: "{app}"}
    marks = {name: chr(0xF0000 + index) for index, name in enumerate(own) if name and name in text}
    for name in sorted(marks, key=len, reverse=True):
        text = text.replace(name, marks[name])
    for name, mark in marks.items():
        text = text.replace(mark, own[name])
    return text


def _spellings(entry: Entry, app: AppChange) -> list[str]:
    """The literal one first. The others have placeholders, by which more apps may agree, and are never shown."""
    fields = (entry.note, "" if entry.hunk else entry.name, entry.hunk)
    text = "\0".join(part.replace("\0", "\\x00") for part in fields)
    kind = entry.kind.replace("\0", "\\x00") + "\0"
    by_name = text.replace(app.name, "{app}") if app.name else text
    return [kind + spelling for spelling in (text, by_name, _generalised(text, app)) if spelling.count("\0") == 2]
