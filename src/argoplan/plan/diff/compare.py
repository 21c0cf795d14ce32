"""Both trees in, the apps and root objects that differ out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from argoplan.config.options import Config
from argoplan.manifests.identity import ARGO_GROUP, ResourceKey
from argoplan.manifests.values import Manifest, same
from argoplan.model.changes import Changes, ResourceChange, RootChange
from argoplan.model.evaluation import Rendered, Skipped
from argoplan.model.tree import AppNode, AppTree, Change
from argoplan.plan.diff.delta import Delta, normalised
from argoplan.plan.diff.describe import Describer, order
from argoplan.plan.diff.redaction import ManifestRedactor
from argoplan.plan.diff.renames import pair_renames, unambiguous
from argoplan.plan.diff.routine import only_versions
from argoplan.plan.redaction.redactor import Redactor


class _Declared(NamedTuple):
    path: str
    key: ResourceKey
    manifest: Manifest


_Pair = tuple[_Declared | None, _Declared | None]


def compare(change: Change, config: Config, redactor: Redactor) -> Changes:
    """Apps are in the order of their names."""
    deltas = sorted(_deltas(change), key=lambda delta: (delta.node.app.name, delta.node.place.id))
    pair_renames(deltas)
    describer = Describer(change, config, ManifestRedactor(redactor, config.readable_secrets))
    applications = tuple(filter(None, map(describer.app, deltas)))
    pairs = list(_pairs(change))
    differing = {app.id for app in applications}
    root_objects = ((_manifest(old), _manifest(new)) for old, new in pairs)
    return Changes(
        applications,
        _root_changes(pairs, deltas, describer),
        only_versions(
            [delta for delta in deltas if delta.node.id in differing],
            (pair for pair in root_objects if not same(*pair)),
            change.head,
        ),
    )


def _deltas(change: Change) -> Iterator[Delta]:
    for app_id, head in change.head.apps.items():
        base = change.base.apps.get(app_id)
        if base is None or not _untouched(base, head):
            yield Delta.between(head, base, head)
    for app_id, base in change.base.apps.items():
        if app_id not in change.head.apps:
            yield Delta.between(base, base, None)


def _untouched(base: AppNode, head: AppNode) -> bool:
    return (
        (isinstance(base.resources, Skipped) or isinstance(head.resources, Skipped))
        and base.inputs.fingerprint == head.inputs.fingerprint
        and base.app.is_written_like(head.app)
    )


def _root_changes(pairs: Sequence[_Pair], deltas: Sequence[Delta], describer: Describer) -> tuple[RootChange, ...]:
    """Of sets, projects and settings. Root Applications count among the apps."""
    by_path: dict[str, list[ResourceChange]] = {}
    for old, new in sorted(pairs, key=lambda pair: order(_either(*pair).key)):
        before, after = _manifest(old), _manifest(new)
        path, key, _ = _either(old, new)
        if same(before, after) or any(_shows(delta, key, before, after) for delta in deltas):
            continue
        described, _ = describer.resource((key, before) if before else None, (key, after) if after else None)
        by_path.setdefault(path, []).append(described)
    return tuple(RootChange(path, tuple(by_path[path])) for path in sorted(by_path))


def _manifest(side: _Declared | None) -> Manifest | None:
    return normalised(side.manifest) if side else None


def _either(old: _Declared | None, new: _Declared | None) -> _Declared:
    found = new or old
    assert found
    return found


def _shows(delta: Delta, key: ResourceKey, old: Manifest | None, new: Manifest | None) -> bool:
    return same(delta.old.get(key), old) and same(delta.new.get(key), new)


def _pairs(change: Change) -> Iterator[_Pair]:
    broken = {path for path, root in change.head.roots.items() if not isinstance(root.resources, Rendered)}
    shadowed = _shadowed(change.base) | _shadowed(change.head)
    old, new = _declared(change.base, shadowed), _declared(change.head, shadowed)
    for place in old.keys() & new.keys():
        before, after = old.pop(place), new.pop(place)
        if before.manifest is not after.manifest:
            yield before, after
    for before, after in list(unambiguous(old.values(), new.values(), [lambda declared: declared.key])):
        yield old.pop(before[:2]), new.pop(after[:2])
    yield from ((before, None) for before in old.values() if before.path not in broken)
    yield from ((None, after) for after in new.values())


def _shadowed(tree: AppTree) -> set[ResourceKey]:
    """Root Applications that run with the spec of a copy that an app manages, so that no app shows their own."""
    keys = set()
    for node in tree.apps.values():
        if node.place.is_root and node.place.parent is not None:
            key = ResourceKey(ARGO_GROUP, "Application", node.app.namespace, node.app.name)
            root = tree.roots[node.place.root].resources if node.place.root in tree.roots else None
            written = root.resources.get(key) if isinstance(root, Rendered) else None
            if written and not same(normalised(written.manifest), normalised(node.app.manifest)):
                keys.add(key)
    return keys


def _declared(tree: AppTree, shadowed: set[ResourceKey]) -> dict[tuple[str, ResourceKey], _Declared]:
    return {
        (path, key): _Declared(path, key, resource.manifest)
        for path, root in tree.roots.items()
        if isinstance(root.resources, Rendered)
        for key, resource in root.resources.resources.items()
        if key[:2] != (ARGO_GROUP, "Application") or key in shadowed
    }
