"""The tools that argoplan runs, and the builds of them that it is tested with."""

from typing import NamedTuple


class Pin(NamedTuple):
    package: str  # On conda-forge. The program must run without any other package, since none is installed with it.
    version: str  # The default.
    version_arguments: tuple[str, ...]
    others: tuple[str, ...] = ()  # For the other versions of Argo CD.

    def nearest(self, wanted: str) -> str:
        """conda-forge does not have every release. A build of the same minor version is best, then the next one up."""
        builds = sorted((self.version, *self.others), key=_minor)
        return next((build for build in builds if _minor(build) >= _minor(wanted)), builds[-1])


def _minor(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:2]]


PINS = {
    "helm": Pin("kubernetes-helm", "3.19.0", ("version", "--short"), ("3.16.4", "3.17.1", "3.18.5", "4.2.0")),
    "kustomize": Pin("kustomize", "5.8.1", ("version",), ("5.4.3", "5.7.1")),
    "helmfile": Pin("helmfile", "1.5.2", ("--version",)),
    "etcd": Pin("etcd", "3.4.16", ("--version",)),
    "kube-apiserver": Pin("kubernetes-server", "1.34.3", ("--version",)),
}

# A dry run takes the one that is nearest to its cluster's version.
API_SERVERS = ("1.24.3", "1.25.3", "1.29.4", "1.30.3", "1.31.4", "1.32.3", "1.33.4", "1.34.3")

# The SHA-256 of each file, by its path in the channel. Any other version or platform is looked up in the index.
CHECKSUMS = {
    "linux-64/etcd-3.4.16-ha8f183a_0.tar.bz2": "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
    "linux-64/kubernetes-server-1.24.3-h889fc20_0.tar.bz2": (
        "f4cdd0e63210d630d5d5e1591039154c4f178c6543edb4d14e904298e3a6294d"
    ),
    "linux-64/kubernetes-server-1.25.3-h449c3f6_0.conda": (
        "3b8410040ff355d871ce90bcbccc6fba8482d097411da99a73d7bfb7e13bf264"
    ),
    "linux-64/kubernetes-server-1.29.4-hca7a7c1_0.conda": (
        "5faca8d0481bde579f00d1fda0b4a97e0b33f36526a9ea1188a75a0fbfe381d3"
    ),
    "linux-64/kubernetes-server-1.30.3-haa56f51_0.conda": (
        "f56586392571c56af013cdf364167ae8dc7d7ab93acc06bab90d5133f62a60f6"
    ),
    "linux-64/kubernetes-server-1.31.4-h6d84b8b_0.conda": (
        "ff4ff75dcfa1b8642d89129c31eca5b10898364553d1e4a8815766a5e8a636f8"
    ),
    "linux-64/kubernetes-server-1.32.3-h6d84b8b_0.conda": (
        "2eef4c59ad4505b7b42c3e5aff72bb62fffa1d1c58f8ed8c90a339ff5f58cf6d"
    ),
    "linux-64/kubernetes-server-1.33.4-hc050d84_0.conda": (
        "a961963d4f91b4763933e3ca79fe67572a9a3a3826b1dfea4e159d0aca2f4cb9"
    ),
    "linux-64/kubernetes-server-1.34.3-h6950dcc_0.conda": (
        "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907"
    ),
    "linux-64/helmfile-1.5.2-hfc2019e_0.conda": "4af62a6f581b3c221948ad513ac23d125853b5c64799b98239596853d49493ea",
    "linux-64/kubernetes-helm-3.16.4-h519d9b9_0.conda": (
        "fdecdb35c6a9acda031a67d45cb7687d8038aa58e40b2fc8a6cf5e3a0e935620"
    ),
    "linux-64/kubernetes-helm-3.17.1-h519d9b9_0.conda": (
        "902cb53e3bffda16249ae07563be8fbfea1bc05e47501e2d8886108d88ae196f"
    ),
    "linux-64/kubernetes-helm-3.18.5-h519d9b9_0.conda": (
        "a8fa26cde5b66329bf40689d19c5e3f4455faa40333185d91df7f73a8985427e"
    ),
    "linux-64/kubernetes-helm-3.19.0-h519d9b9_0.conda": (
        "fe3c66055645592d83f85603ad03392cb1df5fa205786f6b3dd5e8548009a899"
    ),
    "linux-64/kubernetes-helm-4.2.0-h519d9b9_0.conda": (
        "3ffe57d53a8e727ac8c896efad0c2cd334bda2aa9d79332a0b63beccbbff693b"
    ),
    "linux-64/kustomize-5.4.3-ha8f183a_0.conda": "d3536f22aae550ffa08640430486ff9bba30db49e5e7607b7e63021838f0a5b0",
    "linux-64/kustomize-5.7.1-ha8f183a_0.conda": "f74b75dd3e45de9e750ebf9c32f9b0b818f4cd91acf952bda6a315f3d92215a6",
    "linux-64/kustomize-5.8.1-ha8f183a_0.conda": "be2209a7226f840c39efa6a794706dbabcea5638fa4c31c658b513a95d3c8856",
}
