"""Walks one side. Apps may bring settings that change what other apps are, so it goes round until they hold still."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from argoplan.argocd.apps import APP_KINDS, ArgoObject, Destination
from argoplan.argocd.settings import IN_CLUSTER, ArgoSettings
from argoplan.config.options import Config
from argoplan.discovery.roots import Root, RootContent, read_root
from argoplan.discovery.settings.build import SettingsFinder, is_setting
from argoplan.git.side import Side
from argoplan.manifests.identity import Resource, is_argo
from argoplan.manifests.values import Document, dig_map, dig_text
from argoplan.model.evaluation import Output, Rendered, Skipped
from argoplan.model.tree import AppTree, RootNode
from argoplan.tree.evaluations import Evaluations
from argoplan.tree.last_known import LastKnownChildren
from argoplan.tree.parents import ParentTest
from argoplan.tree.traversal import Declared, Traversal, WalkContext, deploys_to_own_cluster

_PASSES = 6
_SHARED = ""  # The group whose settings every group has.
_ROOT_BUILD_OPTIONS = "--enable-helm --load-restrictor LoadRestrictionsNone"


class GivenSets(Struct, frozen=True):
    """ApplicationSets from outside the repository, which take the place of those with their names."""

    path: str
    documents: tuple[Document, ...]


class TreeBuilder:
    def __init__(
        self, evaluations: Evaluations, finder: SettingsFinder, config: Config, own_urls: Sequence[str]
    ) -> None:
        self._evaluations = evaluations
        self._finder = finder
        self._config = config
        self._own_urls = own_urls
        # People apply roots with their own kustomize, not with Argo CD's options.
        self._root_settings = ArgoSettings(
            config={"kustomize.buildOptions": _ROOT_BUILD_OPTIONS}, kube_version=config.kube_version or None
        )
        self._contents: dict[tuple[Root, int], RootContent] = {}
        self._parent_tests: dict[int, ParentTest] = {}
        self._objects: dict[str, ArgoObject] = {}
        self._known_settings: list[ArgoSettings] = []

    def walk(
        self, roots: Sequence[Root], side: Side, base: AppTree | None = None, given: GivenSets | None = None
    ) -> AppTree:
        """Pass `base` for a head, so that what is broken there keeps the children that it had."""
        last_known = LastKnownChildren(base, side.snapshot)
        contents = self._read(roots, side)
        namespaces = self._namespaces(contents)
        declared = [self._declared(root.path, root.group, content, namespaces) for root, content in contents.items()]
        if given:
            declared = self._with_given(declared, given, namespaces, base)
        if id(side) not in self._parent_tests:
            self._parent_tests[id(side)] = ParentTest(side.snapshot, self._own_urls)
        may_have_children = self._parent_tests[id(side)].may_have_children
        superseding = given.path if given else None
        ground = WalkContext(
            self._evaluations, side, declared, may_have_children, last_known, self._objects, superseding
        )

        settings = self._settings(ground, namespaces, AppTree({}, {}, {}))
        managed_specs: dict[str, ArgoObject] = {}
        for _ in range(_PASSES):
            before = (settings, dict(managed_specs))
            walk = Traversal(ground, settings, managed_specs).run()
            settings = self._settings(ground, namespaces, walk)
            if (settings, managed_specs) == before:
                break
        return walk

    def fingerprints(self, roots: Sequence[Root], side: Side) -> dict[str, str]:
        """By path, of the roots whose renders are volatile."""
        return {root.path: content.volatile for root, content in self._read(roots, side).items() if content.volatile}

    def _read(self, roots: Sequence[Root], side: Side) -> dict[Root, RootContent]:
        render = partial(self._evaluations.render_root, side=side, settings=self._root_settings)
        # A volatile render may have been amended since.
        unread = [root for root in roots if not (known := self._contents.get((root, id(side)))) or known.volatile]
        contents = self._evaluations.run_all(lambda root: read_root(root, side, render), unread)
        self._contents.update(((root, id(side)), content) for root, content in zip(unread, contents, strict=True))
        return {root: self._contents[root, id(side)] for root in roots}

    def _namespaces(self, contents: dict[Root, RootContent]) -> dict[str, str]:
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
        return {
            group: self._config.argocd_namespace or max(tally, key=tally.__getitem__, default="argocd")
            for group, tally in votes.items()
        }

    def _declared(self, path: str, group: str, content: RootContent, namespaces: dict[str, str]) -> Declared:
        destination = Destination(IN_CLUSTER.server, "", namespaces[group])
        rendered = self._evaluations.controller.admit(Output(content.documents), destination, self._root_settings)
        node = RootNode(path, group, content.problem or rendered, content.paths)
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

    def _settings(self, ground: WalkContext, namespaces: dict[str, str], walk: AppTree) -> dict[str, ArgoSettings]:
        found: dict[str, list[Document]] = {group: [] for group in namespaces}
        for root in ground.roots:
            carried = () if isinstance(root.node.resources, Rendered) else ground.last_known.resources_of(root.node)
            found[root.node.group] += _settings_among((*carried, *root.resources))
        for node in walk.apps.values():
            if not isinstance(node.resources, Skipped) and deploys_to_own_cluster(node):
                opened = node.resources
                resources = (
                    opened.resources.values() if isinstance(opened, Rendered) else ground.last_known.resources_of(node)
                )
                found[walk.roots[node.place.root].group] += _settings_among(resources)
        groups = {root.node.group for root in ground.roots}
        shared = found[_SHARED]
        return {
            group: self._interned(
                self._finder.build(ground.side.snapshot, [*(shared if group else ()), *found[group]], namespaces[group])
            )
            for group in groups
        }

    def _interned(self, settings: ArgoSettings) -> ArgoSettings:
        known = next((known for known in self._known_settings if known is settings or known == settings), None)
        if known is None:
            self._known_settings.append(settings)
        return known or settings


def _settings_among(resources: Iterable[Resource]) -> list[Document]:
    return [Document(_in_namespace(item), item.file, item.line) for item in resources if is_setting(item.manifest)]


def _in_namespace(resource: Resource) -> object:
    metadata = dig_map(resource.manifest, "metadata")
    if metadata.get("namespace") or not resource.key.namespace:
        return resource.manifest
    return resource.manifest | {"metadata": metadata | {"namespace": resource.key.namespace}}
