"""The tools that argoplan runs, and the builds of them that it is tested with."""

from typing import NamedTuple


class Pin(NamedTuple):
    package: str  # On conda-forge. The program must run without any other package, since none is installed with it.
    version: str  # The default.
    version_arguments: tuple[str, ...]


PINS = {
    "helm": Pin("kubernetes-helm", "3.19.0", ("version", "--short")),
    "kustomize": Pin("kustomize", "5.8.1", ("version",)),
    "helmfile": Pin("helmfile", "1.5.2", ("--version",)),
}

# The SHA-256 of each file, by its path in the channel. Any other version or platform is looked up in the index.
CHECKSUMS = {
    "linux-64/helmfile-1.5.2-hfc2019e_0.conda": "4af62a6f581b3c221948ad513ac23d125853b5c64799b98239596853d49493ea",
    "linux-64/kubernetes-helm-3.19.0-h519d9b9_0.conda": (
        "fe3c66055645592d83f85603ad03392cb1df5fa205786f6b3dd5e8548009a899"
    ),
    "linux-64/kubernetes-helm-4.2.0-h519d9b9_0.conda": (
        "3ffe57d53a8e727ac8c896efad0c2cd334bda2aa9d79332a0b63beccbbff693b"
    ),
    "linux-64/kustomize-5.8.1-ha8f183a_0.conda": "be2209a7226f840c39efa6a794706dbabcea5638fa4c31c658b513a95d3c8856",
}
