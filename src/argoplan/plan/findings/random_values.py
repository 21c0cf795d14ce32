"""What a sync does to values that differ on every render. Under Argo CD, `lookup` finds nothing to keep them by."""

from collections.abc import Iterator

from msgspec.structs import replace

from argoplan.argocd import ignore_differences
from argoplan.argocd.sync_options import is_applied, sync_annotations
from argoplan.manifests.identity import Resource
from argoplan.manifests.values import Manifest, dig, same
from argoplan.model.notes import Code, note
from argoplan.model.randomness import RandomResource, RandomResources
from argoplan.model.risks import Finding, Rule
from argoplan.plan.diff.delta import normalised
from argoplan.plan.findings.apps import finding
from argoplan.plan.index import PlanIndex
from argoplan.plan.sync.merged import Merge
from argoplan.plan.sync.simulate import Sync


def find(merge: Merge, index: PlanIndex) -> Iterator[Finding]:
    for sync in merge.syncs:
        random, head = index.change.random.get(sync.node.id), index.head.apps.get(sync.node.id)
        if not random or not head or head.inputs.fingerprint != sync.node.inputs.fingerprint:
            continue
        has_secret = any(key.kind == "Secret" for key in random)
        for key, item in random.items():
            if not is_applied(item.drawn) or not (live := sync.state.live(key)):
                continue
            is_secret, fields = key[:2] == ("", "Secret"), _rewritten(sync, live, item)
            # A checksum of a random Secret says nothing more than the Secret does.
            newly = [it for it in fields if it in item.were_fixed and not (has_secret and _is_checksum(it))]
            data = [path[-1] for path in fields if path[0] == "data" and path not in newly]
            if newly and (is_secret or not item.drawn.is_hook):
                names = [path[-1] if is_secret else ".".join(path) for path in newly]
                what = (note(Code.OF_RESOURCE, key.title), note(Code.NOW_RANDOM, *names))
                yield finding(Rule.RANDOM_VALUE, head, *what, at=item.drawn)
            if is_secret and data and _is_applied_on_merge(sync, live, item, random):
                what = (note(Code.OF_RESOURCE, key.title), note(Code.ROTATES, *data))
                yield finding(Rule.SECRET_ROTATES, head, *what, at=item.drawn)


def _rewritten(sync: Sync, live: Resource, item: RandomResource) -> list[tuple[str, ...]]:
    """The random fields that a sync sets. It respects no ignored field of what it creates anew."""
    is_kept = sync.node.app.sync_options.respect_ignored and not sync_annotations(item.drawn).deleted_before_sync
    return _heeded(sync, live, item) if is_kept else list(item.fields)


def _heeded(sync: Sync, live: Resource, item: RandomResource) -> list[tuple[str, ...]]:
    """The random fields that `ignoreDifferences` does not name."""
    kept = normalised(ignore_differences.compared(sync.node.app, sync.node.settings, live, item.drawn))
    if "stringData" in item.drawn.manifest:
        # Argo CD moves `stringData` into `data` before it compares, so a rule may name either.
        drawn = replace(item.drawn, manifest=kept)
        kept = ignore_differences.compared(sync.node.app, sync.node.settings, _in_clear(live), drawn)
    old: Manifest = normalised(live.manifest)
    return [path for path in item.fields if not same(dig(kept, *path), dig(old, *path))]


def _is_checksum(path: tuple[str, ...]) -> bool:
    return path[-2:-1] == ("annotations",) and "checksum" in path[-1]


def _in_clear(secret: Resource) -> Resource:
    return replace(secret, manifest=normalised(secret.manifest))


def _is_applied_on_merge(sync: Sync, live: Resource, item: RandomResource, random: RandomResources) -> bool:
    if sync.delay or (live.manifest.get("immutable") is True and not item.drawn.is_hook):
        return False
    may_be_passed = sync.node.app.sync_options.out_of_sync_only and not item.drawn.is_hook
    if may_be_passed and live.key not in sync.state.changed and not _heeded(sync, live, item):
        return False
    hold = sync.hold(item.drawn)
    if hold is None or hold.waits_for is None or hold.waits_for.code is not Code.WAIT_NEXT_SYNC:
        return hold is None
    # Nothing else differs, but a random field is enough to put the app out of sync.
    others = ((sync.state.live(key), each) for key, each in random.items() if not each.drawn.is_hook)
    return any(old and _heeded(sync, old, each) for old, each in others)
