"""What else in a cluster bears on whether its API server takes an object: CRDs, policies, labels and node ports.

A chart from a repository cannot be searched without rendering it. Which of those are rendered for a question depends on
their specs alone, so the answer is the same whatever else is rendered.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from msgspec import Struct

from argoplan.argocd.sync_options import wave
from argoplan.lazy import cached_property
from argoplan.manifests import kinds
from argoplan.manifests.crds import defined_kind
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import Manifest, canonical, dig, dig_list, dig_map, dig_text
from argoplan.model.dry_runs import Verdict
from argoplan.model.tree import AppNode
from argoplan.plan.index import ClusterId, PlanIndex, Resources, grouped
from argoplan.plan.sync import prune
from argoplan.plan.sync.comparison import redefined

_POLICY, _BINDING = "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"
_ABOUT_THE_USER = re.compile(r"userInfo|authorizer")  # Git does not show as whom Argo CD reaches a cluster.
_LABEL = re.compile(rb"[a-z0-9][-a-z0-9]*")
_FEW_CHARTS = 4
_COMMON_WORDS = ("com", "dev", "k8s", "x-k8s", "net", "org")


class _Declarers(Struct, frozen=True):
    """Of one cluster's Namespaces. The numbers are places among its apps: of two declarations, the later counts."""

    by_name: defaultdict[str, list[tuple[int, Resource]]]
    readers: defaultdict[bytes, list[tuple[int, AppNode]]]  # The untouched apps that may hold one, by their texts.
    texts: defaultdict[bytes, list[bytes]]  # Those texts, by each word in them that could name a namespace.


class Admission:
    def __init__(self, index: PlanIndex) -> None:
        self._index = index
        self.alike: dict[tuple[object, ...], Verdict] = {}  # What holds for an object of any name, on any cluster.
        self._found: dict[tuple[ClusterId, str, tuple[str, ...], str], list[Resource]] = {}
        self._declarers: dict[ClusterId, _Declarers] = {}
        self._app_namespaces: dict[str, defaultdict[str, list[Resource]]] = {}
        self._policies: dict[ClusterId, list[Resource]] = {}
        self._old_crds: dict[ClusterId, dict[tuple[str, str], Manifest]] = {}

    def crd(self, node: AppNode, key: ResourceKey) -> Manifest | None:
        def among(items: Iterable[Resource]) -> Manifest | None:
            return next((it.manifest for it in items if it.key.is_crd and defined_kind(it.manifest) == key[:2]), None)

        return among(self._own(node)) or among(self._search(node, "CustomResourceDefinition", (key.group,), key.group))

    def old_crd(self, node: AppNode, key: ResourceKey) -> Manifest | None:
        """The base's, if the change gives the kind another schema, in whichever app."""
        index = self._index
        if (cluster := index.cluster(node)) not in self._old_crds:
            apps = (app for app in index.apps_on(cluster, at_head=True) if not index.is_untouched(app.id))
            self._old_crds[cluster] = {
                kind: crd for app in apps for kind, crd in redefined(self._before(app), self._own(app)).items()
            }
        return self._old_crds[cluster].get(key[:2])

    def policies(self, node: AppNode, own: Iterable[Resource], key: ResourceKey) -> tuple[Manifest, ...]:
        """Those that may deny such an object, each with its bindings and their parameters. `own` are the app's."""
        declared = {item.key: item.manifest for item in (*self._declared_policies(node), *own)}
        found: list[Manifest] = []
        for name, policy in declared.items():
            rules = dig_list(policy, "spec", "matchConstraints", "resourceRules")
            if name.kind != _POLICY or not _any_matches(rules, key) or _ABOUT_THE_USER.search(canonical(policy)):
                continue
            bound = [
                item
                for other, binding in declared.items()
                if other.kind == _BINDING and dig(binding, "spec", "policyName") == name.name
                if "Deny" in dig_list(binding, "spec", "validationActions")
                for item in self._with_parameters(node, policy, binding)
            ]
            found += [policy, *bound] if bound else []
        return tuple(found)

    def namespace_labels(self, node: AppNode, name: str) -> dict[str, str]:
        labels: dict[str, Any] = {}
        if name == node.app.destination.namespace and node.app.sync_options.create_namespace:
            labels |= dig_map(node.app.spec, "syncPolicy", "managedNamespaceMetadata", "labels")
        for item in (*self._namespaces(self._index.cluster(node), name), *self._own(node)) if name else ():
            if item.key.is_namespace and item.key.name == name:
                labels |= dig_map(item.manifest, "metadata", "labels")
        return {key: value for key, value in labels.items() if isinstance(value, str)}

    def _namespaces(self, cluster: ClusterId, name: str) -> list[Resource]:
        """Each app may ask for another name, so no search is repeated for each."""
        if cluster not in self._declarers:
            self._declarers[cluster] = self._declarers_on(cluster)
        declarers = self._declarers[cluster]
        if texts := declarers.texts.pop(name.encode(errors="replace"), None):
            for place, app in {place: app for text in texts for place, app in declarers.readers[text]}.items():
                declarers.by_name[name] += ((place, it) for it in self._declared_by(app)[name])
            declarers.by_name[name].sort(key=lambda pair: pair[0])
        return [item for _, item in declarers.by_name[name]]

    def _declared_by(self, app: AppNode) -> defaultdict[str, list[Resource]]:
        if app.id not in self._app_namespaces:
            self._app_namespaces[app.id] = grouped((it.key.name, it) for it in self._own(app) if it.key.is_namespace)
        return self._app_namespaces[app.id]

    def _declarers_on(self, cluster: ClusterId) -> _Declarers:
        index, untouched, held = self._index, [], []
        apps = index.apps_on(cluster, at_head=True)
        for place, app in enumerate(apps):
            if not index.is_untouched(app.id):
                held += [(place, item) for item in self._own(app)]
            elif any(b"Namespace" in text for text in index.summary(app).texts):
                untouched += [(text, (place, app)) for text in index.summary(app).texts]
        held += [(len(apps), item) for _, item in index.root_objects(cluster, at_head=True)]
        readers = grouped(untouched)
        texts = grouped((word, text) for text in readers for word in set(_LABEL.findall(text.replace(rb"\n", b" "))))
        return _Declarers(
            grouped((pair[1].key.name, pair) for pair in held if pair[1].key.is_namespace), readers, texts
        )

    def taken_ports(self, node: AppNode, live: Manifest | None, target: Resource) -> tuple[int, ...]:
        """The node ports that it newly asks for, and that another Service keeps, or gets first in the same sync."""
        wanted = _node_ports(target.manifest) - _node_ports(live)
        return tuple(port for port in sorted(wanted) if set(self._holders(node, target, port)) - {target.key})

    def _holders(self, node: AppNode, target: Resource, port: int) -> Iterator[ResourceKey]:
        index = self._index
        for other in self._apps(node, ("nodePort", str(port))):
            before, after, is_own = self._before(other), index.resources(other) or {}, other.id == node.id
            held, wanted = ({key for number, key in _services(it) if number == port} for it in (before, after))
            yield from (key for key in wanted if key in held or (is_own and key < target.key))
            # Another app's prune may come late, but the sync is retried.
            gone, due = [it for key, it in before.items() if key not in after], wave(target) if is_own else math.inf
            yield from (it.key for it in gone if it.key in held and prune.outlasts(it, gone, other, due))
        for app, key in self._left_behind.get((index.cluster(node), port), ()):
            still = index.resources(index.app_on_head(app))  # It may prune once more.
            if key not in (index.resources(node) or {}) and (still is None or key in still):
                yield key

    @cached_property
    def _left_behind(self) -> Mapping[tuple[ClusterId, int], list[tuple[AppNode, ResourceKey]]]:
        """The Services of apps that are removed without them, by node port."""
        index = self._index
        apps = (it for it in index.removed_nodes() if isinstance(it, AppNode) and not it.app.cascades)
        found = ((app, port, key) for app in apps for port, key in _services(index.resources(app) or {}))
        return grouped(((index.cluster(app), port), (app, key)) for app, port, key in found)

    def is_mutated(self, node: AppNode, key: ResourceKey) -> bool:
        """Whether a webhook that we do not run may fill something in."""
        kind = "MutatingWebhookConfiguration"
        return any(
            _any_matches(dig_list(webhook, "rules"), key)
            for item in (*self._own(node), *self._search(node, kind, (), key.group))
            if item.key.kind == kind
            for webhook in dig_list(item.manifest, "webhooks")
        )

    def _own(self, node: AppNode) -> Iterable[Resource]:
        return (self._index.resources(node) or {}).values()

    def _before(self, node: AppNode) -> Resources:
        base = self._index.base.apps.get(node.id)
        return (base and self._index.resources(base)) or {}

    def _declared_policies(self, node: AppNode) -> list[Resource]:
        """Every edit asks this, so it looks only at the apps that read a file of this repository with one."""
        index, paths = self._index, self._index.policy_paths
        if not paths:
            return []
        if (cluster := index.cluster(node)) not in self._policies:
            apps = (app for app in index.apps_on(cluster, at_head=True) if not paths.isdisjoint(app.inputs.paths))
            self._policies[cluster] = list(filter(is_policy, self._resources(cluster, apps)))
        return self._policies[cluster]

    def _with_parameters(self, node: AppNode, policy: Manifest, binding: Manifest) -> list[Manifest]:
        """Nothing if git does not have them: the binding would then deny everything."""
        if not (kind := dig_text(policy, "spec", "paramKind", "kind")):
            return [binding]
        name, namespace = (dig_text(binding, "spec", "paramRef", part) for part in ("name", "namespace"))
        for item in self._search(node, kind, (name,)) if name else ():
            if item.key[2:] == (namespace, name) and kinds.is_builtin(*item.key[:2]):
                return [item.manifest | {"metadata": item.manifest["metadata"] | {"namespace": namespace}}, binding]
        return []

    def _search(self, node: AppNode, kind: str, words: tuple[str, ...], group: str = "") -> list[Resource]:
        question = self._index.cluster(node), kind, words, group
        if question not in self._found:
            found = self._resources(question[0], self._apps(node, (kind, *words), group))
            self._found[question] = [item for item in found if item.key.kind == kind]
        return self._found[question]

    def _apps(self, node: AppNode, words: tuple[str, ...], group: str = "") -> list[AppNode]:
        """Those of the head that have all the words, or that the change touches.

        For what comes with an operator of `group`, also the charts that are named like it, or all if they are few.
        """
        index, found, charts = self._index, [], []
        for app in index.apps_on(index.cluster(node), at_head=True):
            if not index.is_untouched(app.id):
                found.append(app)
                continue
            summary = index.summary(app)
            if all(any(word.encode(errors="replace") in text for text in summary.texts) for word in words):
                found.append(app)
            elif summary.opaque and "." in group:
                charts.append(app)
        hints = [word for word in group.split(".") if len(word) > 2 and word not in _COMMON_WORDS]
        return found + [app for app in charts if len(charts) <= _FEW_CHARTS or _is_named(app, ["crd", *hints])]

    def _resources(self, cluster: ClusterId, apps: Iterable[AppNode]) -> Iterator[Resource]:
        yield from (item for app in apps for item in self._own(app))
        yield from (item for _, item in self._index.root_objects(cluster, at_head=True))


def is_policy(resource: Resource) -> bool:
    return resource.key.kind in (_POLICY, _BINDING) and resource.key.group == "admissionregistration.k8s.io"


def _is_named(app: AppNode, words: list[str]) -> bool:
    charts = [dig_text(source, "chart") for source in app.app.sources]
    names = " ".join([app.app.name, *charts, *(item.chart or item.url for item in app.inputs.included)])
    return any(word in names for word in words)


def _any_matches(rules: list[Any], key: ResourceKey) -> bool:
    """In doubt it does: a kind does not tell its plural."""
    stem = key.kind.lower()[:-1] if kinds.is_builtin(key.group, key.kind) else ""
    return any(
        any(group in ("*", key.group) for group in dig_list(rule, "apiGroups"))
        and any(str(name).startswith(("*", stem)) for name in dig_list(rule, "resources"))
        for rule in rules
    )


def _services(resources: Resources) -> Iterator[tuple[int, ResourceKey]]:
    services = (item for key, item in resources.items() if key[:2] == ("", "Service"))
    return ((port, item.key) for item in services for port in _node_ports(item.manifest))


def _node_ports(service: Manifest | None) -> set[int]:
    ports = dig_list(service, "spec", "ports") if dig(service, "spec", "type") in ("NodePort", "LoadBalancer") else []
    return {number for port in ports if type(number := dig(port, "nodePort")) is int and number}
