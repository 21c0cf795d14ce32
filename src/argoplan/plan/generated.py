"""ConfigMaps and Secrets whose names end in a hash of their content, so that each edit makes a new one."""

import re
from collections.abc import Iterable

from argoplan.manifests.identity import ResourceKey

# Kustomize writes ten characters from an alphabet of its own; charts cut a hexadecimal sum to some length.
_HASHED = re.compile(r".+-(?:[2456789bcdfghkmt]{10}|[0-9a-f]{8,64})")


def is_generated(key: ResourceKey) -> bool:
    return not key.group and key.kind in ("ConfigMap", "Secret") and _HASHED.fullmatch(key.name) is not None


def successors(removed: Iterable[ResourceKey], added: Iterable[ResourceKey]) -> dict[ResourceKey, ResourceKey]:
    """For each removed key, the added one that differs from it in the hash alone, where there is no doubt which."""
    new = _by_stem(added)
    return {old[0]: new[stem][0] for stem, old in _by_stem(removed).items() if len(old) == len(new.get(stem, ())) == 1}


def _by_stem(keys: Iterable[ResourceKey]) -> dict[ResourceKey, list[ResourceKey]]:
    stems: dict[ResourceKey, list[ResourceKey]] = {}
    for key in keys:
        if is_generated(key):
            stems.setdefault(key._replace(name=key.name.rpartition("-")[0]), []).append(key)
    return stems
