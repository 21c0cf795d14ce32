"""What a tool printed: its manifests, or its error."""

from collections.abc import Collection
from typing import NamedTuple

from argoplan.errors import Broken
from argoplan.manifests.split import iter_manifests
from argoplan.manifests.values import Document


class Made(NamedTuple):
    """What one source gives."""

    documents: list[Document]
    volatile: bool = False
    salted: bool = False
    assumed_absent: Collection[str] = ()


def error_in(stderr: str) -> str:
    """Helm and kustomize print their warnings first."""
    return stderr[max(stderr.find("Error: "), 0) :].removeprefix("Error: ")


def manifests_in(output: bytes, tool: str) -> list[Document]:
    try:
        return [Document(document.value) for document in iter_manifests(output)]
    except Broken as error:
        raise Broken(f"in the output of {tool}, {error.message}") from None
