"""Builds the tree of one side. Apps may bring settings that change other apps, so it repeats until those hold."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, partial

from msgspec import Struct
from msgspec.structs import replace

from argoplan import limits
from argoplan.argocd.apps import APP_KINDS, ArgoObject, Destination
from argoplan.argocd.clusters import cluster_secrets
from argoplan.argocd.settings import IN_CLUSTER, ArgoSettings, ClusterSecret
from argoplan.config.options import Config
from argoplan.discovery.roots import Root, RootContent, read_root
from argoplan.discovery.settings import SettingsFinder, is_setting
from argoplan.errors import RunError
from argoplan.git.side import Side
from argoplan.manifests.identity import Resource, is_argo
from argoplan.manifests.values import Document, dig_map, dig_text
from argoplan.model.evaluation import Output, Rendered, Skipped
from argoplan.model.tree import AppTree, RootNode
from argoplan.tree.last_known import LastKnownChildren
from argoplan.tree.pairing import Name, name_of_node
from argoplan.tree.parents import ParentTest
from argoplan.tree.traversal import (
    Declared,
    Renders,
    StandIns,
    Traversal,
    WalkContext,
    deploys_to_own_cluster,
    stand_in_key,
)

_SHARED = ""  # The group whose settings every group has.
_ROOT_BUILD_OPTIONS = "--enable-helm --load-restrictor LoadRestrictionsNone"


class GivenSets(Struct, frozen=True):
    """ApplicationSets from outside the repository, which take the place of those with their names."""

    path: str
    documents: tuple[Document, ...]


class TreeBuilder:
    def __init__(self, renders: Renders, finder: SettingsFinder, config: Config) -> None:
        self._renders = renders
        self._finder = finder
        self._config = config
        # People apply roots with their own kustomize, not with Argo CD's options.
        self._root_settings = ArgoSettings(
            config={"kustomize.buildOptions": _ROOT_BUILD_OPTIONS}, kube_version=config.kube_version or None
        )
        self._contents: dict[tuple[Root, Side], RootContent] = {}
        self._objects: dict[str, ArgoObject] = {}
        self._known_settings: dict[str, ArgoSettings] = {}
        self.may_have_children = cache(ParentTest)

    def build(
        self,
        roots: Sequence[Root],
        side: Side,
        base: AppTree | None = None,
        given: GivenSets | None = None,
        stand_ins: StandIns | None = None,
    ) -> AppTree:
        """Pass `base` for a head, so that what is broken there keeps the children that it had."""
        contents = self._read(roots, side)
        namespaces = self._namespaces(contents, base)
        earlier = _cluster_secrets(base, namespaces) if base and self._config.clusters else {}
        declared = [self._declared(root.path, root.group, content, namespaces) for root, content in contents.items()]
        for index, root in enumerate(declared if stand_ins else ()):
            if isinstance(found := (stand_ins or {}).get(stand_in_key(root.node)), Rendered):
                declared[index] = Declared(replace(root.node, resources=found), tuple(found.resources.values()))
        if given:
            declared = self._with_given(declared, given, namespaces, base)
        context = WalkContext(
            self._renders,
            side,
            declared,
            self.may_have_children(side),
            LastKnownChildren(base, side.snapshot),
            self._objects,
            stand_ins or {},
            given.path if given else None,
        )
        settings = self._settings(context, namespaces, AppTree({}, {}, {}), earlier)
        managed_specs: dict[str, ArgoObject] = {}
        for _ in range(limits.SETTINGS_PASSES):
            before = (settings, dict(managed_specs))
            tree = Traversal(context, settings, managed_specs).run()
            settings = self._settings(context, namespaces, tree, earlier)
            if (settings, managed_specs) == before:
                return tree
        raise RunError(
            f"the settings and clusters that the apps bring do not settle in {limits.SETTINGS_PASSES} passes; "
            "look for a set whose apps change the clusters that it selects"
        )

    def _read(self, roots: Sequence[Root], side: Side) -> dict[Root, RootContent]:
        render = partial(self._renders.render_root, side=side, settings=self._root_settings)
        unread = [root for root in roots if (root, side) not in self._contents]
        contents = self._renders.workers(lambda root: read_root(root, side, render), unread)
        self._contents.update(((root, side), content) for root, content in zip(unread, contents, strict=True))
        return {root: self._contents[root, side] for root in roots}

    def _namespaces(self, contents: dict[Root, RootContent], base: AppTree | None) -> dict[str, str]:
        """Argo CD's own namespace in each group: where its settings are, else where its root objects are."""
        votes: dict[str, Counter[str]] = {_SHARED: Counter()}
        for root, content in contents.items():
            tally = votes.setdefault(root.group, Counter())
            for manifest, _, _ in content.documents:
                if namespace := dig_text(manifest, "metadata", "namespace"):
                    if dig_text(manifest, "metadata", "name") == "argocd-cm" or is_argo(
                        manifest, "AppProject", "ArgoCD"
                    ):
                        tally[namespace] += 1_000_000
                    elif is_argo(manifest, *APP_KINDS):
                        tally[namespace] += 1_000 if namespace == "argocd" else 1
        for node in base.roots.values() if base else ():  # Objects that the change adds elsewhere do not move Argo CD.
            if node.namespace in votes.get(node.group, ()):
                votes[node.group] = Counter([node.namespace])
        return {
            group: self._config.argocd_namespace or max(tally, key=tally.__getitem__, default="argocd")
            for group, tally in votes.items()
        }

    def _declared(self, path: str, group: str, content: RootContent, namespaces: dict[str, str]) -> Declared:
        destination = Destination(IN_CLUSTER.server, "", namespaces[group])
        rendered = self._renders.controller.admit(
            Output(content.documents, content.volatile, salted=content.salted), destination, self._root_settings
        )
        node = RootNode(path, group, content.problem or rendered, content.paths, content.fingerprint, namespaces[group])
        return Declared(node, tuple(rendered.resources.values()))

    def _with_given(
        self, declared: list[Declared], given: GivenSets, namespaces: dict[str, str], base: AppTree | None
    ) -> list[Declared]:
        sets = (document.value for document in given.documents if is_argo(document.value, "ApplicationSet"))
        names = {dig_text(manifest, "metadata", "name") for manifest in sets}

        def without_namesakes(root: Declared) -> Declared:
            kept = {r.key: r for r in root.resources if not (r.key.kind == "ApplicationSet" and r.key.name in names)}
            node = root.node
            if isinstance(node.resources, Rendered):
                node = replace(node, resources=replace(node.resources, resources=kept))
            return Declared(node, tuple(kept.values()))

        replaced = [node for node in (base.sets.values() if base else ()) if node.appset.name in names]
        groups = [base.roots[node.place.root].group for node in replaced if base and node.place.root in base.roots]
        group = next(
            (group for group in [*groups, *(root.node.group for root in declared)] if group in namespaces), _SHARED
        )
        content = RootContent(given.documents)
        return [self._declared(given.path, group, content, namespaces), *map(without_namesakes, declared)]

    def _settings(
        self, context: WalkContext, namespaces: dict[str, str], tree: AppTree, earlier: dict[str, list[ClusterSecret]]
    ) -> dict[str, ArgoSettings]:
        found: dict[str, list[Document]] = {group: [] for group in namespaces}
        for root in context.roots:
            carried = () if isinstance(root.node.resources, Rendered) else context.last_known.resources_of(root.node)
            found[root.node.group] += _settings_among((*carried, *root.resources))
        for node in tree.apps.values():
            if not isinstance(node.resources, Skipped) and deploys_to_own_cluster(node):
                result = node.resources
                resources = (
                    result.resources.values() if isinstance(result, Rendered) else context.last_known.resources_of(node)
                )
                found[tree.roots[node.place.root].group] += _settings_among(resources)
        secrets = {group: [item for item in own if cluster_secrets(item.value)] for group, own in found.items()}
        lenders = {} if self._config.roots else _lenders(secrets, tree)

        @cache
        def build(group: str, others: tuple[str, ...], namespace: str) -> ArgoSettings:
            servers = {server for item in secrets[group] for server in _servers(item)} if group else set()
            lent = (item for other in others for item in secrets[other] if servers.isdisjoint(_servers(item)))
            documents = [*found[_SHARED], *lent, *(found[group] if group else ())]
            return self._finder.build(context.side.snapshot, documents, namespace)

        settings = {}
        for group in {root.node.group for root in context.roots}:
            built = build(group if found[group] else _SHARED, lenders.get(group, ()), namespaces[group])
            settings[group] = self._interned(self._finder.after(built, earlier.get(group, ())))
        return settings

    def _interned(self, settings: ArgoSettings) -> ArgoSettings:
        """Equal settings are one object, which makes comparing them cheap."""
        return self._known_settings.setdefault(settings.fingerprint, settings)


def _cluster_secrets(base: AppTree, groups: Iterable[str]) -> dict[str, list[ClusterSecret]]:
    """Those that each group had at the base. A new group may be any of the old ones, renamed."""
    had = {
        base.roots[node.place.root].group: node.settings.cluster_secrets
        for node in base.nodes()
        if node.place.root in base.roots
    }
    gone = [secret for group, secrets in had.items() if group not in groups for secret in secrets]
    return {group: list(had.get(group, gone)) for group in groups}


def _servers(item: Document) -> set[str]:
    return {secret.cluster.server or secret.name for secret in cluster_secrets(item.value)}


def _lenders(secrets: dict[str, list[Document]], tree: AppTree) -> dict[str, tuple[str, ...]]:
    """Discovered roots may all be for one Argo CD, so each gets the others' clusters, unless an app's name clashes."""
    if not (owners := [group for group, own in secrets.items() if group != _SHARED and own]):
        return {}
    names: dict[str, set[Name]] = {group: set() for group in secrets}
    for node in tree.nodes():
        if node.place.parent not in tree.sets:  # What a set generates depends on the answer.
            names[tree.roots[node.place.root].group].add(name_of_node(node))

    @cache
    def apart_from(own: frozenset[Name]) -> tuple[str, ...]:
        return tuple(owner for owner in owners if own.isdisjoint(names[owner]))

    return {group: apart_from(frozenset(names[group])) for group in secrets if group != _SHARED}


def _settings_among(resources: Iterable[Resource]) -> list[Document]:
    return [Document(_in_namespace(item), item.file, item.line) for item in resources if is_setting(item.manifest)]


def _in_namespace(resource: Resource) -> object:
    metadata = dig_map(resource.manifest, "metadata")
    if metadata.get("namespace") or not resource.key.namespace:
        return resource.manifest
    return resource.manifest | {"metadata": metadata | {"namespace": resource.key.namespace}}
