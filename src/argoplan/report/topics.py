"""The order in which a reviewer wants a large change, and the few lines that sum up its riskier topics."""

from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum

from argoplan.model.changes import Action, AppChange, Noise, Permission, ResourceChange
from argoplan.report.document import Line, Words, code, codes, joined, prose, strong
from argoplan.report.hunks import hunks_of
from argoplan.report.text import agree, count, plural


class Topic(IntEnum):
    APPLICATION = 0
    RBAC = 1
    ADMISSION = 2
    CRDS = 3
    STORAGE = 4
    WORKLOADS = 5
    OTHER = 6
    DATA = 7


TITLES = {
    Topic.APPLICATION: "Argo CD",
    Topic.RBAC: "RBAC",
    Topic.ADMISSION: "Admission",
    Topic.CRDS: "CRDs",
    Topic.STORAGE: "Storage",
    Topic.WORKLOADS: "Workloads",
    Topic.OTHER: "Other",
    Topic.DATA: "Rules, dashboards and large files",
}
_BY_GROUP = {
    "rbac.authorization.k8s.io": Topic.RBAC,
    "admissionregistration.k8s.io": Topic.ADMISSION,
    "apiextensions.k8s.io": Topic.CRDS,
    "apps": Topic.WORKLOADS,
    "batch": Topic.WORKLOADS,
}
_BY_KIND = {
    "Application": Topic.APPLICATION,
    "ApplicationSet": Topic.APPLICATION,
    "AppProject": Topic.APPLICATION,
    "PrometheusRule": Topic.DATA,
    "VMRule": Topic.DATA,
    "GrafanaDashboard": Topic.DATA,
}
_MOST_LINES = 4  # Of one topic.
_INCIDENTAL = (Noise.VERSION_LABEL, Noise.CHECKSUM)


def topic_of(resource: ResourceChange) -> Topic:
    if resource.storage:
        return Topic.STORAGE
    if resource.restarts:
        return Topic.WORKLOADS
    return _BY_GROUP.get(resource.group, _BY_KIND.get(resource.kind, Topic.OTHER))


def overview(apps: Sequence[AppChange], *, whole: bool) -> list[Line]:
    """Unless `whole`, only what the diffs below would not show: restarts that come from folded or random fields."""
    resources = [resource for app in apps for resource in app.resources if not resource.successor]
    restarting = [resource for resource in resources if resource.restarts]
    random = [ResourceChange("", kind, "", name, Action.CHANGED) for app in apps for kind, name in app.random_restarts]
    restarting += random
    if not whole:
        is_hidden = random or any(len(item.folds) == len(hunks_of(item)) for item in restarting if item.folds)
        return [_line("Restarts", _by_kind(restarting))] if is_hidden else []
    by_topic: dict[Topic, list[ResourceChange]] = {}
    for resource in resources:
        topic = topic_of(resource)
        if Topic.RBAC <= topic <= Topic.STORAGE and _is_more_than_labels(resource):
            by_topic.setdefault(topic, []).append(resource)
    rbac = sorted(by_topic.get(Topic.RBAC, ()), key=lambda item: (not item.granted, item.action is Action.REMOVED))
    added = [item for item in resources if item.action is Action.ADDED and not item.previous]
    added = [item for item in added if topic_of(item) >= Topic.WORKLOADS]
    return [
        *_lines(Topic.RBAC, rbac, _of_access),
        *_lines(Topic.ADMISSION, by_topic.get(Topic.ADMISSION, ()), _of_action),
        *_lines(Topic.CRDS, sorted(by_topic.get(Topic.CRDS, ()), key=_riskier_definition), _of_definition),
        *_lines(Topic.STORAGE, by_topic.get(Topic.STORAGE, ()), _of_storage),
        *([_line("Restarts", _by_kind(restarting))] if restarting else []),
        *([_line("Added", _by_kind(added))] if added else []),
    ]


def _is_more_than_labels(resource: ResourceChange) -> bool:
    incidental = sum(fold.reason in _INCIDENTAL for fold in resource.folds)
    return not incidental or resource.action is not Action.CHANGED or incidental < len(hunks_of(resource))


def _line(title: str, words: Words) -> Line:
    return Line([strong(f"{title}:"), " ", *words], "bullet")


def _lines(
    topic: Topic, resources: Sequence[ResourceChange], effect: Callable[[ResourceChange], Words]
) -> Iterator[Line]:
    alike: dict[object, list[ResourceChange]] = {}
    for resource in resources:
        alike.setdefault(tuple(effect(resource)), []).append(resource)
    groups = list(alike.values())
    shown = groups if len(groups) <= _MOST_LINES + 1 else groups[:_MOST_LINES]
    for these in shown:
        names = list(dict.fromkeys(resource.name for resource in these))
        subject = codes(names, 2) if topic is Topic.CRDS else _by_kind(these, 2)
        yield _line(TITLES[topic], [*subject, " · ", *effect(these[0])])
    if rest := [resource for these in groups[len(shown) :] for resource in these]:
        yield _line(TITLES[topic], ["also ", *_by_kind(rest, 2)])


def _by_kind(resources: Sequence[ResourceChange], most: int = 6) -> Words:
    names: dict[str, dict[str, None]] = {}
    for resource in resources:
        names.setdefault(resource.kind, {})[resource.name] = None
    kinds = sorted(names, key=lambda kind: kind != "StatefulSet")
    shown: list[Words] = [
        [prose(agree(len(names[kind]), kind, plural(kind))), " ", *codes(list(names[kind]), most)] for kind in kinds[:5]
    ]
    rest = sum(len(names[kind]) for kind in kinds[5:])
    return joined([*shown, [count(rest, "other resource")] if rest else []], "; ")


def _of_action(resource: ResourceChange) -> Words:
    return ["renamed" if resource.previous else resource.action.value]


def _of_storage(resource: ResourceChange) -> Words:
    is_workload = resource.restarts or resource.group in ("apps", "batch")
    return ["claims changed"] if is_workload else _of_action(resource)


def _of_access(resource: ResourceChange) -> Words:
    if resource.action is Action.REMOVED or not (resource.granted or resource.revoked):
        return _of_action(resource)
    is_new = resource.action is Action.ADDED and not resource.previous
    gains = _permissions("added, with " if is_new else "gains ", resource.granted)
    return joined([gains, _permissions("loses ", resource.revoked)], "; ")


def _permissions(lead: str, permissions: Sequence[Permission]) -> Words:
    def is_mild(target: str) -> bool:
        return not target.startswith(("*", "secrets"))

    ordered = sorted(permissions, key=lambda item: (all(map(is_mild, item.targets)), "*" not in item.verbs))
    shown: list[Words] = [
        [code(", ".join(item.verbs)), " on ", *codes(sorted(item.targets, key=is_mild), 3)] for item in ordered[:2]
    ]
    rest = sum(len(item.targets) for item in ordered[2:])
    return [lead, *joined([*shown, [f"others on {rest:,} more"] if rest else []], ", and ")] if shown else []


def _riskier_definition(resource: ResourceChange) -> tuple[bool, ...]:
    return not resource.removed_versions, not resource.stored_version, not resource.added_versions


def _of_definition(resource: ResourceChange) -> Words:
    facts: list[Words] = [
        [strong("no longer serves"), " ", *codes(resource.removed_versions, 3)] if resource.removed_versions else [],
        ["now stored as ", code(resource.stored_version)] if resource.stored_version else [],
        ["now serves ", *codes(resource.added_versions, 3)] if resource.added_versions else [],
    ]
    if resource.action is not Action.CHANGED:
        facts.insert(0, _of_action(resource))
    return joined(facts, ", ") or ["changed, with the same versions"]
