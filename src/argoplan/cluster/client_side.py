"""What kubectl's client-side apply makes of a live object."""

import json
from typing import Any

from argoplan.argocd.metadata import LAST_APPLIED
from argoplan.manifests.merge_keys import MERGE_KEYS, by_identity, merges_lists
from argoplan.manifests.values import Manifest, dig_map

_RETAINS_KEYS = ("strategy", "volumes")  # Of these, a patch keeps only the fields that the manifest has.


def annotated(manifest: Manifest) -> Manifest:
    """With the copy of itself that the next apply reads. It counts towards the limit on annotations."""
    metadata, written = dig_map(manifest, "metadata"), dig_map(manifest, "metadata", "annotations")
    if not written and metadata.get("annotations"):
        return manifest  # They are no map, which is for the server to say.
    own = {name: value for name, value in written.items() if name != LAST_APPLIED}
    copy = manifest | {"metadata": metadata | {"annotations": own}}
    text = json.dumps(copy, separators=(",", ":"), ensure_ascii=False)
    for char in "<>&":  # As Go writes JSON.
        text = text.replace(char, f"\\u{ord(char):04x}")
    return manifest | {"metadata": metadata | {"annotations": own | {LAST_APPLIED: text + "\n"}}}


def merged(live: Manifest, base: Manifest, target: Manifest, *, is_builtin: bool) -> Manifest:
    """What the base set and the target does not is removed. What the server filled in stays."""
    strategic = is_builtin and merges_lists(target)
    return dict(_merged("", live, base, target, strategic))


def _merged(name: str, live: Any, base: Any, target: Any, strategic: bool) -> Any:
    if isinstance(target, list) and strategic and name in MERGE_KEYS:
        return _merged_list(name, live, base, target)
    if not isinstance(target, dict):
        return target
    live, base = dig_map(live), dig_map(base)
    retains = strategic and name in _RETAINS_KEYS and base != target
    result = {} if retains else {key: value for key, value in live.items() if key not in base and key not in target}
    for key, value in target.items():
        if value is not None:
            result[key] = _merged(key, live.get(key), base.get(key), value, strategic)
    return result


def _merged_list(name: str, live: Any, base: Any, target: list[Any]) -> list[Any]:
    lives, bases, targets = (by_identity(name, items) for items in (live, base, target))
    if "" in targets or (len(targets) < len(target) and not lives):
        return target
    # Items with one identity become one, so a patch gets away with a duplicate that a creation would not.
    return [_merged(name, lives.get(key), bases.get(key), item, True) for key, item in targets.items()]
