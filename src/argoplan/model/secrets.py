"""What the repository's files say of Secrets, with no render."""

from msgspec import Struct

from argoplan.manifests.values import Manifest


class WrittenSecrets(Struct, frozen=True):
    """Of both sides, whichever app reads them."""

    secrets: tuple[Manifest, ...] = ()  # Plain ones, and what Kustomize's generators would make.
    settings: tuple[str, ...] = ()  # The text of value files and the like that mention a credential.
    templates: frozenset[str] = frozenset()  # The paths of the templates that make a Secret.


NONE_WRITTEN = WrittenSecrets()
