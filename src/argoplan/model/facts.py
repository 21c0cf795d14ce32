"""What the rules are given, and how they ask for more. Both are plain data: a rule calls nothing outside itself."""

from collections.abc import Hashable, Mapping

from msgspec import Struct
from msgspec.structs import astuple

from argoplan.argocd.apps import ArgoObject
from argoplan.argocd.settings import Cluster
from argoplan.model.chart_values import ValuesAnswer, ValuesQuestion
from argoplan.model.dry_runs import DryRun, DryRunFacts
from argoplan.model.risks import Deletion
from argoplan.model.tree import AppNode, Change, Node, Place


class Variant(Struct, frozen=True):
    """A spec that the head does not have, such as the base's, on the head's files and settings."""

    item: ArgoObject
    place: Place
    clusters: tuple[Cluster, ...] | None = None  # In place of the head's.

    @property
    def key(self) -> Hashable:
        return self.place.id, self.item.content, ascii(self.clusters)


class Summary(Struct, frozen=True):
    """What an app may contain, judged by the text of its spec and of its inputs, with no render."""

    texts: tuple[bytes, ...] = ()
    opaque: bool = False  # Part of it cannot be searched, so it may contain anything.
    makes_apps: bool = False  # Its files mention Argo CD's kinds, or could not be fetched.

    def may_mention(self, word: str) -> bool:
        needle = word.encode(errors="replace")
        return self.opaque or any(needle in text for text in self.texts)


class Facts(Struct, frozen=True):
    """All that is known so far. An app that has been rendered has its resources, in the trees and in `variants`."""

    change: Change
    variants: Mapping[Hashable, Node] = {}  # By `Variant.key`.
    summaries: Mapping[str, Summary] = {}  # By fingerprint.
    values: Mapping[ValuesQuestion, ValuesAnswer] = {}
    dry_runs: DryRunFacts = DryRunFacts()
    deleted_otherwise: tuple[Deletion, ...] = ()  # By versions of Argo CD that render the change otherwise.


class Need(Struct, frozen=True):
    """What a rule lacks. The resolver meets all of it, and asks again."""

    why: str  # Names the question, for a run that does not settle.
    renders: tuple[AppNode, ...] = ()
    summaries: tuple[AppNode, ...] = ()
    variants: tuple[Variant, ...] = ()
    repeats: tuple[str, ...] = ()  # Fingerprints to render a second time.
    values: tuple[ValuesQuestion, ...] = ()
    dry_runs: tuple[DryRun, ...] = ()
    texts: tuple[str, ...] = ()  # Changed files to read.

    def __bool__(self) -> bool:
        return any(astuple(self)[1:])
