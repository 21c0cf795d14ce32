"""The head's render as it would be had chance fallen as it did at the base."""

import base64

from msgspec.structs import replace

from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import Manifest, dig_text, same
from argoplan.model.evaluation import Rendered
from argoplan.plan.diff.normal import in_namespace, normalised
from argoplan.plan.diff.volatile import Settler


def steadied(base: Rendered, base_again: Rendered, head: Rendered, head_again: Rendered) -> tuple[Rendered, int]:
    """Also how many fields the second renders prove to be random."""
    old, old_again, new, new_again = (
        {key: normalised(resource.manifest) for key, resource in side.resources.items()}
        for side in (base, base_again, head, head_again)
    )
    settler = Settler()
    settled: dict[ResourceKey, Manifest] = settler.settle(old, old_again, new, new_again)
    resources: dict[ResourceKey, Resource] = {}
    # Settling may give a resource the base's random name, but keeps the order.
    for (key, manifest), resource in zip(settled.items(), head.resources.values(), strict=True):
        if same(manifest, new[resource.key]):
            resources[key] = resource
            continue
        written = base.resources[key].manifest if same(manifest, old.get(key)) else _written(key, manifest)
        namespace = dig_text(resource.manifest, "metadata", "namespace")
        if namespace != dig_text(written, "metadata", "namespace"):
            written = in_namespace(written, namespace)
        resources[key] = replace(resource, key=key, manifest=written)
    return replace(head, resources=resources), settler.count


def _written(key: ResourceKey, manifest: Manifest) -> Manifest:
    """A normalised Secret has its values in clear, and in a list each one that was not base64."""
    if key[:2] != ("", "Secret") or "data" not in manifest:
        return manifest
    data = {name: _encoded(value) if isinstance(value, str) else value[0] for name, value in manifest["data"].items()}
    return manifest | {"data": data}


def _encoded(text: str) -> str:
    return base64.b64encode(text.encode(errors="surrogateescape")).decode()
