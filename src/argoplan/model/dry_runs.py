"""A question for a throwaway API server, with all that bears on the answer, and what the server says."""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct, field
from msgspec.structs import astuple

from argoplan.lazy import cached_property
from argoplan.manifests.values import Manifest, digest
from argoplan.model.notes import Note


class Method(StrEnum):
    """How Argo CD writes a manifest."""

    CLIENT_SIDE = "client-side"
    SERVER_SIDE = "server-side"
    REPLACE = "replace"


class DryRun(Struct, frozen=True, dict=True):
    """The verdict depends on these fields alone, so nothing of one cluster reaches the dry runs of another."""

    kube_version: str  # Empty if none is stated.
    namespace: str
    target: Manifest
    method: Method
    base: Manifest | None = None
    base_method: Method = Method.CLIENT_SIDE
    anew: bool = False  # The base's object is gone by then. It only tells what was wrong before the change.
    crd: Manifest | None = None
    base_crd: Manifest | None = None  # If the change gives the kind another schema.
    policies: tuple[Manifest, ...] = ()  # ValidatingAdmissionPolicies, their bindings and their parameters.
    namespace_labels: Mapping[str, str] = field(default_factory=dict)
    node_ports: tuple[int, ...] = ()  # Those that other Services hold.

    @cached_property
    def key(self) -> str:
        return digest(astuple(self))


class Refusal(Struct, frozen=True):
    message: str  # In the server's words, without long values or those of credentials.
    fields: tuple[str, ...] = ()
    invalid: bool = False  # kubectl answers such a refusal under --force by deleting the object.
    off_schema: bool = False  # Server-side apply cannot read the manifest, so neither can Argo CD's diff for it.
    mendable: bool = False  # By a mutating webhook: something is missing, or a policy objects.


class Verdict(Struct, frozen=True):
    """With no field set, the server takes the object as it is written."""

    refusal: Refusal | None = None
    unknown: Note | None = None  # Why the server's answer says nothing about the real cluster.
    ignored: tuple[str, ...] = ()  # The fields that it drops, and that the base did not have.


class DryRunFacts(Struct, frozen=True):
    verdicts: Mapping[str, Verdict] = {}  # By `DryRun.key`.
    policy_paths: frozenset[str] = frozenset()  # The head's files that may hold an admission policy, and their folders.
    texts: Mapping[str, tuple[str, str]] = {}  # Of changed files, at the base and at the head.
