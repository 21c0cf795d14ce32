"""Decides whether a difference between base and head is only that of two random draws."""

import base64
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import Manifest, dig, dig_text, same
from argoplan.model.evaluation import Rendered
from argoplan.model.randomness import RandomResource, RandomResources
from argoplan.plan.diff.delta import in_namespace, normalised
from argoplan.resolve.random_fields import RandomFields, keeping_edits


class Renders(NamedTuple):
    """Of one app on one side."""

    first: Rendered
    second: Rendered
    repeatable: Rendered | None  # Wanted on both sides if either is salted. None also where it failed.


def without_random_fields(base: Renders, head: Renders) -> tuple[Rendered, int]:
    """The head's render with the base's value in each field that is proved random, and how many those are."""
    if any(side.first.salted and side.repeatable is None for side in (base, head)):
        return head.first, 0  # Any random field may hide an edit.
    old, old_again, new, new_again = map(_manifests, (base.first, base.second, head.first, head.second))
    if base.first.salted or head.first.salted:
        new_again = keeping_edits(new, new_again, *(_manifests(side.repeatable or side.first) for side in (base, head)))
    fields = RandomFields()
    result: dict[ResourceKey, Manifest] = fields.leave_out(old, old_again, new, new_again)
    resources: dict[ResourceKey, Resource] = {}
    # A resource may now have the base's random name, but the order is the head's.
    for (key, manifest), resource in zip(result.items(), head.first.resources.values(), strict=True):
        if same(manifest, new[resource.key]):
            resources[key] = resource
            continue
        written = base.first.resources[key].manifest if same(manifest, old.get(key)) else _written(key, manifest)
        namespace = dig_text(resource.manifest, "metadata", "namespace")
        if namespace != dig_text(written, "metadata", "namespace"):
            written = in_namespace(written, namespace)
        resources[key] = replace(resource, key=key, manifest=written)
    return replace(head.first, resources=resources), fields.count


def random_resources(base: Renders | None, head: Renders) -> RandomResources:
    """Those of the head that differ between its two renders, under one name."""
    old, old_again = (_manifests(base.first), _manifests(base.second)) if base else ({}, {})
    again = _manifests(head.second)
    found = {}
    for key, manifest in _manifests(head.first).items():
        if key in again and (fields := tuple(_unlike(manifest, again[key], ()))):
            before = ((path, dig(old.get(key), *path), dig(old_again.get(key), *path)) for path in fields)
            were_fixed = tuple(path for path, one, other in before if one is not None and same(one, other))
            found[key] = RandomResource(head.second.resources[key], fields, were_fixed)
    return found


def _unlike(one: Any, other: Any, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if same(one, other):
        return
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        for name, value in one.items():
            yield from _unlike(value, other[name], (*path, name))
    else:
        yield path


def _manifests(rendered: Rendered) -> dict[ResourceKey, Manifest]:
    return {key: normalised(resource.manifest) for key, resource in rendered.resources.items()}


def _written(key: ResourceKey, manifest: Manifest) -> Manifest:
    """A normalised Secret has its values in clear, and in a list each one that was not base64."""
    if key[:2] != ("", "Secret") or "data" not in manifest:
        return manifest
    data = {name: _encoded(value) if isinstance(value, str) else value[0] for name, value in manifest["data"].items()}
    return manifest | {"data": data}


def _encoded(text: str) -> str:
    return base64.b64encode(text.encode(errors="surrogateescape")).decode()
