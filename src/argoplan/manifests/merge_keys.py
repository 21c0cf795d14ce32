"""How client-side apply tells apart the items of a built-in kind's lists."""

from collections import Counter
from typing import Any

from argoplan.manifests.values import Manifest, dig, dig_map

# The lists that a patch merges, each with the fields that may identify an item.
MERGE_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "env", "volumes", "imagePullSecrets", "secrets"), ("name",)),
    "hostAliases": ("ip",),
    "ports": ("containerPort", "port"),
    "topologySpreadConstraints": ("topologyKey",),
    "volumeDevices": ("devicePath",),
    "volumeMounts": ("mountPath",),
}
_SORTED_STABLY = 12  # kubectl pairs the items by sorting them. In a longer list, Go may swap equal ones.


def merges_lists(manifest: Manifest) -> bool:
    return manifest.get("kind") not in ("NetworkPolicy", "Endpoints", "EndpointSlice")


def by_identity(name: str, items: Any) -> dict[str, Any]:
    """Of items that share one, the last. One that has none is under the empty text."""
    return {_identity(name, item): item for item in (items if isinstance(items, list) else ())}


def mixed_up(base: Any, target: Any, name: str = "") -> str:
    """The name of a list in which items share an identity, so that kubectl's patch may fail or edit the wrong one."""
    if base is None or base == target:
        return ""
    pairs = [(key, dig(base, key), item) for key, item in dig_map(target).items()]
    if isinstance(base, list) and isinstance(target, list) and name in MERGE_KEYS:
        old, new = ([_identity(name, item) for item in items] for items in (base, target))
        shared = {key for keys in (old, new) for key, count in Counter(keys).items() if key and count > 1}
        before, after = ([it for it in items if _identity(name, it) in shared] for items in (base, target))
        if before != after or (shared and old != new and max(len(old), len(new)) > _SORTED_STABLY):
            return name
        bases = by_identity(name, base)
        pairs = [("", bases.get(key), item) for key, item in by_identity(name, target).items()]
    return next(filter(None, (mixed_up(one, other, key) for key, one, other in pairs)), "")


def _identity(name: str, item: Any) -> str:
    return next((repr(item[key]) for key in MERGE_KEYS[name] if key in dig_map(item)), "")
