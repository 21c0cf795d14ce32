"""`broken-reference`: the change takes away what a workload needs, or the last pod that a Service selects.

What git never had is presumed to exist, so the search starts from what the change removes.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial

from msgspec import Struct

from argoplan.argocd.sync_options import is_applied
from argoplan.manifests import kinds
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import Manifest, canonical, dig_map
from argoplan.model.notes import Code, note
from argoplan.model.risks import Finding, Rule
from argoplan.model.tree import AppNode
from argoplan.plan.findings.apps import finding
from argoplan.plan.findings.pods import Provision, Reference, pod_template, provisions, references
from argoplan.plan.index import ClusterId, Held, PlanIndex, grouped, known
from argoplan.plan.nearby import Nearby
from argoplan.plan.sync.merged import Merge

# Every release changes these, so no other app can select by them.
_RELEASE_LABELS = frozenset(("helm.sh/chart", "chart", "app.kubernetes.io/version"))
# Controllers put these on pods, so no template has them.
_ADDED_LABELS = frozenset(
    (
        *("statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "controller-revision-hash"),
        *("pod-template-hash", "rollouts-pod-template-hash", "job-name", "batch.kubernetes.io/job-name"),
    )
)
# `default` is also a function and a project, so it counts only as the value of a namespace.
_WORD = re.compile(rb"""(?:amespace["']?[:=] *["']?|\b(?!default\b))([a-z0-9][-a-z0-9]*)""")

_Namespace = tuple[ClusterId, str]
_Offer = tuple[str | None, Provision]  # With the namespace of what makes it, if an app holds that.


class _Holdings(Struct, frozen=True):
    """Of one app."""

    by_namespace: Mapping[str, list[Held]]
    offers: Mapping[ResourceKey, list[_Offer]]


class _Contents:
    """Of one namespace, on one side."""

    def __init__(self, held: list[Held]) -> None:
        self.held = held

    def selected(self, selector: Manifest) -> list[Held]:
        fewest = min((self._by_label.get(_label(*pair), []) for pair in selector.items()), key=len, default=[])
        return [it for it in fewest if selector.items() <= _labels(it.resource).items()]

    @cached_property
    def by_key(self) -> Mapping[ResourceKey, list[Resource]]:
        return grouped((item.key, item) for _, item in self.held)

    @cached_property
    def provisions(self) -> Mapping[ResourceKey, list[Provision]]:
        return grouped((each.target, each) for _, item in self.held for each in provisions(item))

    @cached_property
    def may_make_pods(self) -> list[ResourceKey]:
        return [key for key, items in self.by_key.items() if _may_make_pods(items[-1])]

    @cached_property
    def _by_label(self) -> Mapping[tuple[str, str], list[Held]]:
        return grouped((_label(*pair), it) for it in self.held for pair in _labels(it.resource).items())


def find(merge: Merge, index: PlanIndex) -> Iterator[Finding]:
    search = _Search(merge, index)
    yield from search.missing_objects()
    yield from search.empty_services()


class _Search:
    def __init__(self, merge: Merge, index: PlanIndex) -> None:
        self._index = index
        self._syncs = [sync for sync in merge.syncs if sync.node is index.head.apps.get(sync.node.id)]
        self._departures = {
            (item.cluster, item.key): item for item in merge.removals.departures.values() if item.app and not item.node
        }
        self._words: dict[bytes, frozenset[bytes]] = {}  # By text, which many apps share.
        self._naming = Nearby(index, self._words_on)
        self._touched = {side: Nearby(index, partial(self._touched_on, at_head=side)) for side in (False, True)}
        self._offers = Nearby(index, self._offers_on)
        self._deleted_namespaces = Nearby(index, lambda cluster: self._namespaces_going.get(cluster, ()))
        self._contents: dict[tuple[_Namespace, bool, bool], _Contents] = {}
        self._far_offers: dict[tuple[ClusterId, ResourceKey], list[_Offer]] = {}
        self._holdings: dict[str, _Holdings] = {}

    def missing_objects(self) -> Iterator[Finding]:
        lost = grouped(((cluster, item.target.namespace), (item, far)) for cluster, item, far in self._lost())
        for where, items in lost.items():
            had = grouped((item.target, item) for item, _ in items)
            for held in self._staying(where, neighbours=any(far for _, far in items)).held:
                for reference in dict.fromkeys(references(held.resource)):
                    if any(item.meets(reference) for item in had.get(reference.target, ())):
                        yield from self._unmet(where, held, reference)

    def empty_services(self) -> Iterator[Finding]:
        for where, neighbours in self._reselected().items():
            for app, service in self._staying(where, neighbours=neighbours).held:
                if _selector(service) and self._emptied(where, service):
                    labels = ",".join(f"{name}={value}" for name, value in _selector(service).items())
                    what = note(Code.SELECTS_NOTHING, service.key.title, labels)
                    yield finding(Rule.BROKEN_REFERENCE, app, what, at=service)

    def _lost(self) -> Iterator[tuple[ClusterId, Provision, bool]]:
        """What the base provides and the head may not, and whether an app that the change leaves alone may need it."""
        for cluster, old, new, superseded in self._replaced:
            kept = list(provisions(new)) if new else []
            for item in provisions(old):
                wanted = [Reference(item.target, entry) for entry in ("", *(item.entries or ()))]
                is_kept = all(any(each.meets(reference) for each in kept) for reference in wanted)
                narrowed = item.entries is None and any(each.entries is not None for each in kept)
                stays = any(each.target == item.target for each in kept)
                if (narrowed or not is_kept) and (item.owned or stays) and item.target.namespace:
                    yield cluster, item, not superseded

    def _unmet(self, where: _Namespace, needer: Held, reference: Reference) -> Iterator[Finding]:
        cluster, target, (app, workload) = where[0], reference.target, needer
        inside, offered = self._staying(where, neighbours=True).provisions, []
        for key in (target, target._replace(namespace="")):
            # What is copied from another namespace, or made by a resource that has none.
            far = (*self._offers.named(cluster, key), *self._untouched_offers(cluster, key))
            offered += [*inside.get(key, ()), *(each for namespace, each in far if namespace != where[1])]
        if not any(each.meets(reference) for each in offered):
            stays = any(each.meets(Reference(target)) for each in offered)
            code, more = (Code.ENTRY_REMOVED, [reference.entry]) if stays else (Code.REFERENCE_REMOVED, [])
            what = note(code, workload.key.title, f"{target.kind} {target.name}", *more)
            yield finding(Rule.BROKEN_REFERENCE, app, what, at=workload)

    def _reselected(self) -> dict[_Namespace, bool]:
        """Where a selector changes or a pod loses a label, and whether another app's Service may depend on that."""
        found: dict[_Namespace, bool] = {}
        for cluster, old, new, _ in self._replaced:
            where, before, after = (cluster, old.key.namespace), _labels(old), _labels(new) if new else {}
            if dropped := {name for name, value in before.items() if after.get(name) != value}:
                found[where] = found.get(where, False) or not dropped <= _RELEASE_LABELS
            elif new and _selector(old) != _selector(new):
                found.setdefault(where, False)
        return found

    def _emptied(self, where: _Namespace, service: Resource) -> bool:
        selector = _selector(service)
        if any(self._staying(where, neighbours=far).selected(selector) for far in (False, True)):
            return False
        before = self._in(where, at_head=False, neighbours=True)
        old = next(map(_selector, before.by_key.get(service.key, ())), {})
        selected = [held.resource.key for held in before.selected(old)]
        if not selected or any(map(self._stays_as_it_is, before.selected(selector))):
            return False
        # An operator's pods may take over from a workload that goes, and git does not show their labels.
        after = self._staying(where, neighbours=True)
        stays = any(key in after.by_key for key in selected)
        return stays or all(key in before.by_key for key in after.may_make_pods)

    def _staying(self, where: _Namespace, *, neighbours: bool) -> _Contents:
        """What the head has in a namespace, unless the Namespace is deleted with it."""
        if self._deleted_namespaces.by_cluster(*where):
            return _Contents([])
        return self._in(where, at_head=True, neighbours=neighbours)

    @cached_property
    def _namespaces_going(self) -> Mapping[ClusterId, list[tuple[str, ResourceKey]]]:
        return grouped(
            (cluster, (key.name, key))
            for (cluster, key), item in self._departures.items()
            if key.is_namespace and item.disposition.due and item.disposition.certain
        )

    def _stays_as_it_is(self, held: Held) -> bool:
        identity = (self._index.cluster(held.app), held.resource.key)
        departure = self._departures.get(identity)
        return identity in self._refused or bool(departure and not departure.disposition.due)

    @cached_property
    def _replaced(self) -> list[tuple[ClusterId, Resource, Resource | None, bool]]:
        """Each live object that is deleted or edited, what takes its place, and whether it is superseded."""
        found: list[tuple[ClusterId, Resource, Resource | None, bool]] = []
        for (cluster, key), item in self._departures.items():
            if item.app and item.disposition.due and (old := known(item.app).get(key)):
                found.append((cluster, old, None, item.superseded))
        for sync in self._syncs:
            cluster = self._index.cluster(sync.node)
            edits = ((sync.state.live(new.key), new) for new in sync.state.edited if new.key not in sync.failing)
            found += [(cluster, old, new, False) for old, new in edits if old]
        return found

    @cached_property
    def _refused(self) -> set[tuple[ClusterId, ResourceKey]]:
        return {(self._index.cluster(sync.node), key) for sync in self._syncs for key in sync.failing}

    # Which apps to look in. That never depends on which of them happen to be rendered.

    def _in(self, where: _Namespace, *, at_head: bool, neighbours: bool) -> _Contents:
        """What the apps that the change touches hold in a namespace, and with `neighbours` what the others do."""
        if (where, at_head, neighbours) not in self._contents:
            found = self._touched[at_head].named(*where)
            for app in self._untouched_near(*where) if neighbours else ():
                found += self._holdings_of(app).by_namespace.get(where[1], ())
            self._contents[where, at_head, neighbours] = _Contents(found)
        return self._contents[where, at_head, neighbours]

    def _untouched_near(self, cluster: ClusterId, name: str) -> list[AppNode]:
        """Those that deploy to a namespace of this name, or spell it out in their spec or their files."""
        return self._naming.named(cluster, name.partition(".")[0].encode(errors="replace"))

    def _untouched_offers(self, cluster: ClusterId, key: ResourceKey) -> list[_Offer]:
        if (cluster, key) not in self._far_offers:
            near = map(self._holdings_of, self._untouched_near(cluster, key.name))
            self._far_offers[cluster, key] = [offer for each in near for offer in each.offers.get(key, ())]
        return self._far_offers[cluster, key]

    def _holdings_of(self, app: AppNode) -> _Holdings:
        """Of an untouched app. A parent's files name every namespace, so it is asked again and again."""
        if app.id not in self._holdings:
            held = list(_applied(app, self._index))
            by_namespace = grouped((it.resource.key.namespace, it) for it in held)
            self._holdings[app.id] = _Holdings(by_namespace, grouped(_offers(held)))
        return self._holdings[app.id]

    def _offers_on(self, cluster: ClusterId) -> Iterator[tuple[ResourceKey, _Offer]]:
        """Of its roots, and of the apps that the change touches."""
        for _, item in self._index.root_objects(cluster, at_head=True):
            yield from ((each.target, (None, each)) for each in provisions(item))
        yield from _offers(held for _, held in self._touched_on(cluster, at_head=True))

    def _touched_on(self, cluster: ClusterId, *, at_head: bool) -> Iterator[tuple[str, Held]]:
        index = self._index
        apps = (app for app in index.apps_on(cluster, at_head=at_head) if not index.is_untouched(app.id))
        return ((it.resource.key.namespace, it) for app in apps for it in _applied(app, index))

    def _words_on(self, cluster: ClusterId) -> Iterator[tuple[bytes, AppNode]]:
        index = self._index
        apps = (app for app in index.apps_on(cluster, at_head=True) if index.is_untouched(app.id))
        return ((word, app) for app in apps for word in self._words_of(app))

    def _words_of(self, app: AppNode) -> set[bytes]:
        words = {app.app.destination.namespace.encode(errors="replace")}
        for text in (canonical(app.app.sources).encode(errors="replace"), *self._index.summary(app).texts):
            if text not in self._words:
                self._words[text] = frozenset(_WORD.findall(text))
            words |= self._words[text]
        return words


def _applied(app: AppNode, index: PlanIndex) -> Iterator[Held]:
    """An app that the change breaks goes on running what it has."""
    resources = index.resources(app)
    if resources is None:
        resources = known(index.base.apps.get(app.id, app))
    return (Held(app, item) for item in resources.values() if is_applied(item))


def _labels(resource: Resource) -> Manifest:
    return dig_map(pod_template(resource), "metadata", "labels")


def _selector(resource: Resource) -> Manifest:
    if resource.key[:2] != ("", "Service") or dig_map(resource.manifest, "spec").get("type") == "ExternalName":
        return {}
    selector = dig_map(resource.manifest, "spec", "selector")
    return {name: value for name, value in selector.items() if name not in _ADDED_LABELS}


def _label(name: str, value: object) -> tuple[str, str]:
    """A value that is no string may be no key either."""
    return name, value if isinstance(value, str) else ""


def _offers(held: Iterable[Held]) -> Iterator[tuple[ResourceKey, _Offer]]:
    return ((each.target, (item.key.namespace, each)) for _, item in held for each in provisions(item))


def _may_make_pods(resource: Resource) -> bool:
    is_custom = not kinds.is_builtin(resource.key.group, resource.key.kind)
    return is_custom and not pod_template(resource) and not any(provisions(resource))
