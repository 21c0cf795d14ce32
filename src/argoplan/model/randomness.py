"""What two renders of the same inputs prove to be random."""

from collections.abc import Mapping

from msgspec import Struct

from argoplan.manifests.identity import Resource, ResourceKey


class RandomResource(Struct, frozen=True):
    """The head's tree has the base's values in its random fields, so there it may look unchanged. No sync sees that."""

    drawn: Resource  # As one more render of the head gives it: what a sync applies over the live object.
    fields: tuple[tuple[str, ...], ...]  # A Secret's values are all under `data`, and a list is one field.
    were_fixed: tuple[tuple[str, ...], ...] = ()  # Those of them that had one value at the base.


RandomResources = Mapping[ResourceKey, RandomResource]
