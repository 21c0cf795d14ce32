"""An edit to the cluster inventory. The inventory describes clusters and makes none, so an edit deletes nothing."""

from msgspec import Struct

from argoplan.argocd.settings import Cluster


class InventoryEdit(Struct, frozen=True):
    file: str
    before: tuple[Cluster, ...]
    after: tuple[Cluster, ...]
    is_unproven: bool = False  # It is the first, and a guard is on, so it does not prove that there are no others.


class InventoryPreview(Struct, frozen=True):
    """The apps that the sets would gain and lose, once the clusters are as `file` now says."""

    file: str
    gained: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()
