"""Decides whether a difference between base and head is only that of two random draws."""

import base64
from typing import NamedTuple

from msgspec.structs import replace

from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import Manifest, dig_text, same
from argoplan.model.evaluation import Rendered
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
