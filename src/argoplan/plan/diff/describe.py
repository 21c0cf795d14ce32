"""Makes the Plan's record of an app or a resource that differs."""

import re
from collections.abc import Callable, Iterator, Mapping

from msgspec.structs import replace

from argoplan.argocd.apps import Application
from argoplan.argocd.metadata import HELM_HOOK, HELM_PHASES, HOOK
from argoplan.config.options import Config
from argoplan.manifests.identity import ARGO_GROUP, Resource, ResourceKey
from argoplan.manifests.values import Manifest, dig_text
from argoplan.model.changes import Action, AppChange, Counterpart, Fold, ResourceChange, VersionChange
from argoplan.model.paths import upwards
from argoplan.model.tree import AppNode, Change, Node, label, object_of
from argoplan.plan.diff.causes import Causes
from argoplan.plan.diff.delta import Delta, in_namespace, normalised, rendered
from argoplan.plan.diff.edits import Edit, edits_between, unified
from argoplan.plan.diff.effects import random_restarts, with_effects
from argoplan.plan.diff.folds import folds_of
from argoplan.plan.diff.redaction import ManifestRedactor
from argoplan.plan.diff.routine import CHART_LABEL, IMAGE

_MOST_CAUSES = 20

Side = tuple[ResourceKey, Manifest] | None
_TRAITS: tuple[Callable[[Node], str], ...] = (
    lambda node: node.place.root,
    lambda node: node.place.file or "",
    lambda node: node.cluster if isinstance(node, AppNode) else "",
    lambda node: object_of(node).namespace,
)


class Describer:
    def __init__(self, change: Change, config: Config, redactor: ManifestRedactor) -> None:
        self._change = change
        self._config = config
        self._redactor = redactor
        self._causes = Causes(change)
        self._qualifiers = qualifiers(change)

    def app(self, delta: Delta) -> AppChange | None:
        """None if nothing about it differs after all."""
        node, base, head = delta.node, delta.base, delta.head
        before = delta.previous.base if delta.previous else base
        edits, diff, folds = self._spec(before, head) if not delta.successor else ([], "", ())
        unread = _unread(delta)
        base_known, head_known = not base or bool(rendered(base)), not head or bool(rendered(head))
        if base and head and not (edits or delta.old or delta.new or unread or (head_known and not base_known)):
            return None
        causes = self._causes.of_app(node.place.id)
        declared = [*_source_versions(before.app, head.app, self._redactor)] if before and head and edits else []
        declared += self._own_charts(head, causes) if base and head else ()
        in_bump = any(move.kind == "chart" for move in declared)
        moves: set[VersionChange] = set()
        resources = tuple(
            self._held(delta, key, moves, in_bump) for key in sorted(delta.old.keys() | delta.new.keys(), key=order)
        )
        tree = self._change.head if head else self._change.base
        return AppChange(
            id=node.place.id,
            name=node.app.name,
            namespace=node.app.namespace,
            owner=tree.owner(node),
            action=_action(base, head),
            resources=resources,
            diff=diff,
            folds=folds,
            cluster=node.cluster,
            destination_namespace=node.app.destination.namespace,
            root=node.place.root,
            lineage=tuple(map(label, reversed(tree.lineage(node)))),
            automated=node.app.automated,
            caused_by=tuple(causes[:_MOST_CAUSES]),
            more_causes=len(causes[_MOST_CAUSES:]),
            versions=_distinct([*declared, *sorted(moves)]),
            previous=_app_counterpart(delta.previous),
            successor=_app_counterpart(delta.successor),
            base_known=base_known,
            head_known=head_known,
            unread=unread,
            qualifier=self._qualifiers.get(node.place.id, ""),
            spec_differs=bool(edits),
            random_restarts=random_restarts(self._change.random.get(node.id, {})) if resources else (),
        )

    def resource(
        self,
        old: Side,
        new: Side,
        node: AppNode | None = None,
        renamed: Mapping[str, str] | None = None,
        *,
        in_bump: bool = False,
    ) -> tuple[ResourceChange, list[Edit]]:
        edits, diff, folds = self._diff(old, new, node, renamed or {}, in_bump)
        either = new or old
        assert either
        key, manifest = either
        described = ResourceChange(*key, _action(old, new), diff, folds, _hook(key, manifest))
        before, after = (side[1] if side else None for side in (old, new))
        return with_effects(described, key, before, after, edits, self._redactor.mask), edits

    def _own_charts(self, node: AppNode, causes: list[str]) -> Iterator[VersionChange]:
        """Its causes may also hold the chart of its parent."""
        for file in causes:
            if file in self._change.chart_versions and not node.inputs.paths.isdisjoint(upwards(file)):
                yield from self._change.chart_versions[file]

    def _held(self, delta: Delta, key: ResourceKey, moves: set[VersionChange], in_bump: bool) -> ResourceChange:
        if key in delta.went_to:
            owner, new_key = delta.went_to[key]
            successor, generated = _counterpart(owner, new_key), key in owner.generated
            hook = _hook(key, delta.old[key])
            return ResourceChange(*key, Action.REMOVED, hook=hook, successor=successor, generated=generated)
        source, old_key = delta.came_from.get(key, (delta, key))
        old = (old_key, source.old[old_key]) if old_key in source.old else None
        new = (key, delta.new[key]) if key in delta.new else None
        renamed = {before.name: after.name for before, after in delta.generated.items()}
        described, edits = self.resource(old, new, delta.node, renamed, in_bump=in_bump)
        moved = dict(_resource_versions(edits))
        moves.update(moved.values())
        if images := tuple(hunk for hunk, move in moved.items() if move.kind == "image" and described.diff):
            described = replace(described, image_hunks=images)
        if key not in delta.came_from:
            return described
        previous = _counterpart(source, old_key)
        return replace(described, action=Action.ADDED, previous=previous, generated=old_key in delta.generated)

    def _spec(self, base: AppNode | None, head: AppNode | None) -> tuple[list[Edit], str, tuple[Fold, ...]]:
        if base and head and base.app.is_written_like(head.app):
            return [], "", ()
        old, new = (
            (ResourceKey(ARGO_GROUP, "Application", node.app.namespace, node.app.name), normalised(node.app.manifest))
            if node
            else None
            for node in (base, head)
        )
        return self._diff(old, new, head, {}, in_bump=False)

    def _diff(
        self, old: Side, new: Side, node: AppNode | None, renamed: Mapping[str, str], in_bump: bool
    ) -> tuple[list[Edit], str, tuple[Fold, ...]]:
        before, after = (side[1] if side else None for side in (old, new))
        if old and new and old[0].namespace != new[0].namespace:
            before, after = in_namespace(old[1], old[0].namespace), in_namespace(new[1], new[0].namespace)
        before = self._redactor.opened(old[0], before) if old and before else None
        after = self._redactor.opened(new[0], after) if new and after else None
        edits = edits_between(before, after, self._redactor)
        if self._config.names_only:
            return edits, "", ()
        folds = folds_of(edits, *new, node, self._config, renamed, in_bump=in_bump) if new else ()
        return edits, unified(edits, _file_name(old), _file_name(new), self._redactor), folds


def order(key: ResourceKey) -> tuple[str, ...]:
    return key.kind, key.namespace, key.name, key.group


def _file_name(side: Side) -> str:
    name = "/".join(filter(None, side[0][1:])) if side else ""
    return name if name.isprintable() else ascii(name)[1:-1]


def _action(old: object, new: object) -> Action:
    return Action.CHANGED if old and new else Action.ADDED if new else Action.REMOVED


def _counterpart(owner: Delta, key: ResourceKey) -> Counterpart:
    return Counterpart(owner.node.app.name, key.namespace, key.name)


def _app_counterpart(other: Delta | None) -> Counterpart | None:
    return Counterpart(other.node.app.name, other.node.app.namespace, other.node.app.name) if other else None


def _unread(delta: Delta) -> tuple[str, ...]:
    base, head = rendered(delta.base), rendered(delta.head)
    return tuple(sorted({path for path, _ in {*base.unread} ^ {*head.unread}})) if base and head else ()


def _distinct(moves: list[VersionChange]) -> tuple[VersionChange, ...]:
    """A chart's label repeats what its source says, with or without a `v`, and with `_` for `+`."""
    plain: dict[tuple[str, ...], VersionChange] = {}
    for move in moves:
        versions = (version.lstrip("v").replace("+", "_") for version in (move.old, move.new))
        plain.setdefault((move.kind, move.name, *versions), move)
    return tuple(plain.values())


def _hook(key: ResourceKey, manifest: Manifest) -> str:
    resource = Resource(key, manifest)
    if not resource.is_hook:
        return ""
    given = resource.annotations.get(HOOK) or resource.annotations.get(HELM_HOOK)
    phases = (phase.strip() for phase in str(given).split(","))
    return ", ".join(dict.fromkeys(HELM_PHASES.get(phase, phase) for phase in phases))


def _resource_versions(edits: list[Edit]) -> Iterator[tuple[int, VersionChange]]:
    """The images and charts that move, each with the place of its hunk."""
    for hunk, (path, _, old, new) in enumerate(edits):
        if not (isinstance(old, str) and isinstance(new, str)):
            continue
        if path[-1] in ("image", "imageName"):
            before, after = IMAGE.fullmatch(old), IMAGE.fullmatch(new)
            if before and after and before[1] == after[1]:
                yield hunk, VersionChange("image", after[1], _tag(before), _tag(after))
            elif before and after:
                yield hunk, VersionChange("image-repository", after[1], old, new)
        elif path[-2:] in (("labels", "helm.sh/chart"), ("labels", "chart")):
            before, after = CHART_LABEL.fullmatch(old), CHART_LABEL.fullmatch(new)
            if before and after and before[1] == after[1]:
                yield hunk, VersionChange("chart", after[1], before[2], after[2])


def _source_versions(old: Application, new: Application, redactor: ManifestRedactor) -> Iterator[VersionChange]:
    before, after = _revisions(old), _revisions(new)
    for source, revisions in after.items():
        gone, come = before.get(source, set()) - revisions, revisions - before.get(source, set())
        if len(gone) == len(come) == 1:
            yield VersionChange(source[0], *map(redactor.mask, (source[1], *gone, *come)))


def _revisions(app: Application) -> dict[tuple[str, str], set[str]]:
    found: dict[tuple[str, str], set[str]] = {}
    for source in app.sources:
        chart = dig_text(source, "chart")
        key = ("chart", chart) if chart else ("revision", dig_text(source, "repoURL"))
        found.setdefault(key, set()).add(dig_text(source, "targetRevision") or "HEAD")
    return found


def _tag(image: re.Match[str]) -> str:
    return (image[2] or "") + (image[3] or "")[:20] or "latest"


def qualifiers(change: Change) -> dict[str, str]:
    """By id, what tells an app or a set from others of its name, as when a repository serves several Argo CDs."""
    by_name: dict[str, list[Node]] = {}
    for node in {node.id: node for tree in (change.base, change.head) for node in tree.nodes()}.values():
        by_name.setdefault(label(node), []).append(node)
    found: dict[str, str] = {}
    for nodes in (nodes for nodes in by_name.values() if nodes[1:]):
        texts = max(([trait(node) for node in nodes] for trait in _TRAITS), key=lambda texts: len(set(texts)))
        found.update(zip((node.place.id for node in nodes), _without_common_parts(texts), strict=True))
    return found


def _without_common_parts(paths: list[str]) -> list[str]:
    parts = [re.split("[/:]", path) for path in paths]
    common = set(parts[0]).intersection(*parts)
    short = ["/".join(part for part in own if part not in common) for own in parts]
    return short if all(short) and len(set(short)) == len(set(paths)) else paths
