"""What comes of evaluating one app or one set."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from argoplan.argocd.apps import Application
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import Document


class Included(Struct, frozen=True, order=True):
    """A Helm dependency, an inflated chart or a remote base: a source that an app's files name, and not its spec."""

    url: str
    revision: str
    chart: str = ""
    path: str = ""


class Inputs(Struct, frozen=True):
    """What an app reads, found with no tool and no network. Two apps with one fingerprint render alike.

    Paths are those of the side being planned; what is read from anywhere else counts by its URL and revision.
    """

    fingerprint: str
    paths: frozenset[str] = frozenset()  # Files, whole folders ("" is the whole tree), and paths that were absent.
    listed: frozenset[str] = frozenset()  # Folders that were searched: a change below one may alter `paths`.
    remote: bool = (
        False  # Some templates or manifests come from elsewhere, or from an archive, so we cannot search them.
    )
    included: frozenset[Included] = frozenset()


class Output(Struct, frozen=True):
    """What an app's sources make, in order, before the controller drops duplicates and excluded kinds."""

    documents: tuple[Document, ...]
    volatile: bool = False  # A template reads the clock or draws random values, so two renders may differ.
    unread: tuple[tuple[str, str], ...] = ()  # Encrypted inputs that were rendered around: path and content id.
    assumed_absent: tuple[str, ...] = ()  # The APIs that a chart asks about, and that nothing says the cluster has.
    salted: bool = False  # A random function has arguments, so only a repeatable render shows an edit to them.


class Rendered(Struct, frozen=True):
    """Resources with only a `generateName` are keyed by it, with `#2`, `#3`, ... after the first."""

    resources: Mapping[ResourceKey, Resource]
    excluded: tuple[Resource, ...] = ()  # Rendered, but of kinds that Argo CD is set to ignore.
    volatile: bool = False
    unread: tuple[tuple[str, str], ...] = ()
    assumed_absent: tuple[str, ...] = ()
    salted: bool = False


class Skipped(Struct, frozen=True):
    """Its inputs are the same on both sides, so nothing has asked for it."""


class Failed(Struct, frozen=True):
    message: str
    file: str | None = None
    line: int | None = None


class Unevaluated(Struct, frozen=True):
    message: str  # Says what would let us evaluate it.
    setting: str = ""  # The one that would, as in NotEvaluated.


RenderResult = Rendered | Failed | Unevaluated
Resources = RenderResult | Skipped


class Expansion(Struct, frozen=True):
    """What an ApplicationSet generates."""

    applications: tuple[Application, ...] = ()
    # Failed: the set halts and has no applications. Unevaluated: it has those that we can know of, and maybe more.
    problem: Failed | Unevaluated | None = None
    rejected: tuple[tuple[str, str], ...] = ()  # Name and cause of each app that was generated, but is invalid.
    unwritable: tuple[str, ...] = ()  # Those of them that pass Argo CD's checks, and that Kubernetes refuses.
    duplicates: tuple[str, ...] = ()  # Those of them that are generated more than once.
    parameters: tuple[tuple[Mapping[str, Any], ...], ...] = ()  # For each generator.
    # For each application, the files and folders of the side being planned that gave it its parameters.
    origins: tuple[tuple[str, ...], ...] = ()
