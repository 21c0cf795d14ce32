"""The generators inside a matrix or a merge."""

from argoplan.argocd.schema import NESTED
from argoplan.manifests.structs import unmarshal
from argoplan.manifests.values import Manifest


def children_of(spec: Manifest, where: str) -> list[tuple[Manifest, str]]:
    """Each with its path. The API server has not looked into a nested matrix or merge, so that is decoded here."""
    children = []
    for index, child in enumerate(spec["generators"]):
        place = f"{where}.generators[{index}]"
        nested = {
            kind: unmarshal(child[kind], NESTED, f"{place}.{kind}") for kind in ("matrix", "merge") if kind in child
        }
        children.append((child | nested, place))
    return children
