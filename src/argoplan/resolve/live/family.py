"""The live Applications and sets, who owns each, and which of them belong to the repository's plan."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from msgspec.structs import replace

from argoplan.appset.expander import Expander
from argoplan.argocd.apps import Application, ApplicationSet
from argoplan.argocd.ignore_differences import Ignored
from argoplan.argocd.settings import ArgoSettings
from argoplan.cluster.ownership import Tracker
from argoplan.cluster.projection import as_written
from argoplan.cluster.schema import UNKNOWN
from argoplan.errors import ConfigError
from argoplan.git.side import Side
from argoplan.manifests.identity import ARGO_GROUP, ResourceKey
from argoplan.manifests.values import Manifest, dig_list, dig_text
from argoplan.model.evaluation import Expansion, Inputs, Skipped
from argoplan.model.tree import AppNode, AppTree, Node, Place, SetNode
from argoplan.plan.index import key_of
from argoplan.resolve.live.argocd import LiveArgo
from argoplan.tree.traversal import deploys_to_own_cluster

_FIELDS = ("labels", "annotations")


class Family:
    def __init__(self, argo: LiveArgo, settings: ArgoSettings, objects: Mapping[ResourceKey, Manifest]) -> None:
        self.objects = objects
        self.tracker = Tracker.of(settings)
        self.argo = argo
        self._settings = settings
        self._written: dict[ResourceKey, Manifest] = {}
        self.holders = {self.tracker.instance_name(key): key for key in objects if key.kind == "Application"}
        self.owners = {key: owner for key in objects if (owner := self._owner(key))}
        self._children: dict[ResourceKey, list[ResourceKey]] = {}
        for key, owner in self.owners.items():
            self._children.setdefault(owner, []).append(key)

    def written(self, key: ResourceKey) -> Manifest:
        if key not in self._written:
            manifest = as_written(self.objects[key], UNKNOWN)
            self._written[key] = manifest | {"metadata": manifest["metadata"] | {"namespace": key.namespace}}
        return self._written[key]

    def is_local(self, node: Node, tree: AppTree) -> bool:
        """Whether it is meant for this Argo CD, and not for one on a cluster that an app of ours deploys to."""
        return all(
            deploys_to_own_cluster(parent)
            or self.argo.destinations.is_home(self.argo.server_of(parent.app.destination, parent.settings))
            for parent in tree.lineage(node)
            if isinstance(parent, AppNode)
        )

    def tree(self, head: AppTree) -> AppTree:
        """The head's apps and sets that are live, under the head's ids, and all that those own. None is rendered."""
        places = {key: node.place for key, node in self._counterparts(head).items()}
        pending = list(places)
        for key in pending:
            for child in self._children.get(key, ()):
                if child not in places:
                    places[child] = _place_below(places[key], child, head)
                    pending.append(child)
        nodes = []
        for key, place in places.items():
            parent = places.get(self.owners[key]) if key in self.owners else None
            nodes.append(self._node(key, replace(place, parent=parent.id if parent else None, carried=False)))
        unordered = AppTree.of({}, nodes)
        return AppTree.of({}, sorted(nodes, key=lambda node: len(unordered.lineage(node))))

    def outsiders(self, base: AppTree) -> Iterator[ResourceKey]:
        """Those that the plan leaves out, and that nothing owns."""
        planned = set(map(key_of, base.nodes()))
        return (key for key in self.objects if key not in planned and self.owners.get(key, key) == key)

    def _counterparts(self, head: AppTree) -> dict[ResourceKey, Node]:
        found: dict[ResourceKey, Node] = {}
        for node in head.nodes():
            key = key_of(node)
            if key not in self.objects or not self.is_local(node, head):
                continue
            other = found.setdefault(key, node)
            if other.place.installation != node.place.installation:
                raise ConfigError(
                    f"{other.place.root} and {node.place.root} both make the {key.kind} {key.name}, so they are for "
                    "different Argo CDs; name this one's roots with --root"
                )
            if (parent := head.node(node.place.parent)) and key_of(parent) == self.owners.get(key):
                found[key] = node
        return found

    def _owner(self, key: ResourceKey) -> ResourceKey | None:
        for reference in dig_list(self.objects[key], "metadata", "ownerReferences"):
            owner = ResourceKey(ARGO_GROUP, "ApplicationSet", key.namespace, dig_text(reference, "name"))
            if dig_text(reference, "kind") == owner.kind and owner in self.objects:
                return owner
        return self.holders.get(self.tracker.holder(self.objects[key]))

    def _node(self, key: ResourceKey, place: Place) -> Node:
        if key.kind == "Application":
            app = Application(self.written(key), key.namespace, self._settings.version)
            return AppNode(place, app, self._settings, Inputs(f"live {place.id}"), Skipped())
        apps = (Application(self.written(child), child.namespace) for child in self._children.get(key, ()))
        return SetNode(place, ApplicationSet(self.written(key), key.namespace), self._settings, Expansion((*apps,)))


def _place_below(parent: Place, key: ResourceKey, head: AppTree) -> Place:
    node_id = "/".join(key[1:])
    return Place(f"{node_id}#live" if head.node(node_id) else node_id, parent.id, parent.root, parent.installation)


class LiveExpander(Expander):
    """Expands sets as their controller does over apps that exist: those keep the fields that a set leaves to others."""

    def __init__(self, family: Family, given_parameters: Mapping[str, Any], on_private: Callable[[], None]) -> None:
        super().__init__(given_parameters, on_private)
        self._family = family
        self._keeping = cache(self._with_kept_fields)  # Equal apps must stay one object.

    def expand(self, appset: ApplicationSet, side: Side, settings: ArgoSettings) -> Expansion:
        expansion = super().expand(appset, side, settings)
        kept = tuple(settings.params.get(f"applicationsetcontroller.global.preserved.{field}", "") for field in _FIELDS)
        return replace(
            expansion, applications=tuple(self._keeping(app, appset, kept) for app in expansion.applications)
        )

    def _with_kept_fields(self, app: Application, appset: ApplicationSet, kept: tuple[str, ...]) -> Application:
        key = ResourceKey(ARGO_GROUP, "Application", app.namespace, app.name)
        ignored = Ignored.by_set(appset, app.name)
        paths = [
            ("metadata", field, str(name).strip())
            for field, everywhere in zip(_FIELDS, kept, strict=True)
            for name in (*dig_list(appset.spec, "preservedFields", field), *everywhere.split(","))
            if name
        ]
        if key not in self._family.objects or not (ignored.rules or paths):
            return app
        live = self._family.written(key)
        # A preserved entry that the live app lacks comes from the template, while an ignored one stays absent.
        manifest = Ignored(paths=paths).restored(ignored.kept(live, app.manifest), live)
        return Application(manifest, app.namespace)
