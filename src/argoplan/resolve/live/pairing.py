"""Pairs the head's apps and sets with the live ones, and gives each side its manifest."""

from typing import Any

from msgspec.structs import replace

from argoplan.argocd.apps import Application, ApplicationSet
from argoplan.argocd.ignore_differences import Ignored, Rule, settings_rules
from argoplan.argocd.settings import ArgoSettings
from argoplan.cluster import ownership
from argoplan.cluster.projection import project
from argoplan.cluster.schema import UNKNOWN
from argoplan.manifests.identity import ResourceKey
from argoplan.manifests.values import Manifest, dig, dig_list, dig_map, same
from argoplan.model.evaluation import Unevaluated
from argoplan.model.tree import AppNode, AppTree, Node, SetNode, object_of
from argoplan.plan.index import key_of
from argoplan.resolve.live.family import Family

_POLICIES = (("metadata", "finalizers"), ("spec", "syncPolicy"))


class Pairing:
    """The head, and the live apps and sets that go with it, before any resource is read."""

    def __init__(self, family: Family, settings: ArgoSettings, head: AppTree, *, whole: bool, replacing: str) -> None:
        """The sets of the root `replacing` take the place of the live ones, where others are applied over them."""
        self._family = family
        self._rules = settings_rules(settings.config)
        live = family.tree(head)
        self.base: dict[str, Node] = {node.id: node for node in live.nodes()}
        self.head: dict[str, Node] = {node.id: node for node in head.nodes()}
        self.foreign = {name for name, node in self.head.items() if not family.is_local(node, head)}
        self.has_children = {node.place.parent for node in self.base.values()}
        for name in self.base.keys() & self.head.keys():
            node = self.head[name]
            # A set's controller writes the whole of each app.
            is_whole = (
                whole
                or isinstance(head.node(node.place.parent), SetNode)
                or (node.place.is_root and node.place.root == replacing)
            )
            self.base[name], self.head[name] = self._paired(self.base[name], node, whole=is_whole)

    def rules_of(self, app: ResourceKey | None) -> list[Rule]:
        """The live app's ignoreDifferences, which are those that its sync status goes by, and argocd-cm's."""
        written = dig_list(self._family.objects.get(app) if app else None, "spec", "ignoreDifferences")
        return [*map(Rule.parse, written), *self._rules]

    def is_unedited(self, name: str) -> bool:
        return name in self.base and name in self.head and object_of(self.base[name]) is object_of(self.head[name])

    def _paired(self, base: Node, head: Node, *, whole: bool) -> tuple[Node, Node]:
        key, item = key_of(head), object_of(head)
        owner = self._family.owners.get(key)
        ignored = Ignored.of(key, self.rules_of(owner) if owner and owner.kind == "Application" else ())
        old, new = _both_sides(self._family.objects[key], item.manifest, whole=whole, ignored=ignored)
        # Carried or not, whatever keeps it from being compared is a failure of this run.
        head = replace(head, place=replace(head.place, carried=False))
        after = item if new is item.manifest else type(item)(new, key.namespace)
        before = after if old is new else type(item)(old, key.namespace)
        if isinstance(base, AppNode) and isinstance(head, AppNode):
            assert isinstance(before, Application)
            assert isinstance(after, Application)
            return replace(base, app=before), replace(head, app=after)
        assert isinstance(base, SetNode)
        assert isinstance(head, SetNode)
        assert isinstance(before, ApplicationSet)
        assert isinstance(after, ApplicationSet)
        # Of a set that we cannot expand, the live apps are all that we know, on both sides.
        expansion = head.expansion if isinstance(head.expansion.problem, Unevaluated) else base.expansion
        return replace(base, appset=before, expansion=expansion), replace(head, appset=after)


def _both_sides(live: Manifest, target: Manifest, *, whole: bool, ignored: Ignored) -> tuple[Manifest, Manifest]:
    """They are one object if nothing has drifted.

    An apply leaves the finalizers and the sync policy that were added by hand, or that the parent ignores. Those are
    no drift, but they decide what is deleted, so both sides get them.
    """
    shown = project(live, target, UNKNOWN, whole=whole, appliers=ownership.APPLIERS, ignored=ignored)
    if whole and not ignored.rules:
        return shown, target
    actual = project(live, target, UNKNOWN, whole=True)
    wanted, seen = (ignored.kept(actual, manifest) for manifest in (target, shown))
    old, new = shown, target
    for path in _POLICIES:
        old = _with(old, *path, dig(actual, *path))
        new = _with(new, *path, _joined(dig(wanted, *path), dig(actual, *path), dig(seen, *path)))
    return (old, old) if shown is target else (old, new)


def _joined(wanted: Any, actual: Any, seen: Any) -> Any:
    """`wanted`, and what `actual` has beyond `seen`."""
    if wanted is None and seen is None:
        return actual
    if isinstance(actual, dict) and isinstance(wanted, dict):
        inner = {name: _joined(wanted.get(name), item, dig(seen, name)) for name, item in actual.items()}
        return wanted | {name: item for name, item in inner.items() if item is not None}
    if isinstance(actual, list) and isinstance(wanted, list):
        return [*wanted, *(item for item in actual if item not in (*wanted, *(seen or ())))]
    return wanted


def _with(manifest: Manifest, section: str, name: str, value: Any) -> Manifest:
    if same(value, dig(manifest, section, name)):
        return manifest
    fields = {key: item for key, item in dig_map(manifest, section).items() if key != name}
    return manifest | {section: fields if value is None else fields | {name: value}}
