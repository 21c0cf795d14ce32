"""The tools that argoplan runs, and the build of each that it is tested with."""

from typing import NamedTuple


class Pin(NamedTuple):
    package: str  # On conda-forge.
    version: str
    version_arguments: tuple[str, ...]
    linux_64_build: str
    linux_64_sha256: str


PINS = {
    "helm": Pin(
        "kubernetes-helm",
        "3.19.0",
        ("version", "--short"),
        "h519d9b9_0",
        "fe3c66055645592d83f85603ad03392cb1df5fa205786f6b3dd5e8548009a899",
    ),
    "kustomize": Pin(
        "kustomize",
        "5.8.1",
        ("version",),
        "ha8f183a_0",
        "be2209a7226f840c39efa6a794706dbabcea5638fa4c31c658b513a95d3c8856",
    ),
    "helmfile": Pin(
        "helmfile",
        "1.5.2",
        ("--version",),
        "hfc2019e_0",
        "4af62a6f581b3c221948ad513ac23d125853b5c64799b98239596853d49493ea",
    ),
}
