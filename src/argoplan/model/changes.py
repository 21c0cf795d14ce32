"""The part of the Plan that says what differs."""

from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct

from argoplan.manifests.identity import ARGO_GROUP


class Action(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"


class Noise(StrEnum):
    """Why the reports count a hunk instead of showing it."""

    VERSION_LABEL = "version-label"
    CHECKSUM = "checksum"
    GENERATED_NAME = "generated-name"
    IGNORE_DIFFERENCES = "ignore-differences"
    LARGE_CRD = "large-crd"
    LARGE_DATA = "large-data"
    RULE = "rule"


class Fold(Struct, frozen=True):
    hunk: int  # Its place in the diff, from 0.
    reason: Noise


class Counterpart(Struct, frozen=True):
    """The other half of a rename or a move."""

    application: str
    namespace: str
    name: str


class Permission(Struct, frozen=True):
    verbs: tuple[str, ...]
    targets: tuple[str, ...]  # Such as "pods/log", "deployments.apps", "secrets NAME" or "/metrics".


class ResourceChange(Struct, frozen=True):
    """`diff` is a unified diff with a hunk for each field, whose path is the hunk's heading.

    A rename is a removed resource with a `successor` and no diff, and an added one with a diff against its `previous`.
    """

    group: str
    kind: str
    namespace: str
    name: str
    action: Action
    diff: str = ""
    folds: tuple[Fold, ...] = ()
    hook: str = ""  # When it runs, such as "PreSync"; empty for what is no hook.
    previous: Counterpart | None = None
    successor: Counterpart | None = None
    generated: bool = False  # It differs from its counterpart by the hash in its name.
    removed_versions: tuple[str, ...] = ()  # Of a CustomResourceDefinition: those that it no longer serves.
    image_hunks: tuple[int, ...] = ()  # The places of the hunks that only give an image another tag or digest.
    added_versions: tuple[str, ...] = ()  # Of a CustomResourceDefinition: those that it starts to serve.
    stored_version: str = ""  # Of one that stores its objects in another version from now on.
    granted: tuple[Permission, ...] = ()  # Of a Role or ClusterRole: what it did not allow before.
    revoked: tuple[Permission, ...] = ()
    storage: bool = False  # It is a volume, a claim or their class, or the edit is to a workload's claims.
    restarts: bool = False  # Its pods are replaced.


class VersionChange(Struct, frozen=True, order=True):
    kind: str  # "chart", "revision", "image", or "image-repository", whose `old` and `new` are whole references.
    name: str
    old: str
    new: str


class AppChange(Struct, frozen=True):
    id: str  # Tells same-named apps apart.
    name: str
    namespace: str
    owner: str | None
    action: Action
    resources: tuple[ResourceChange, ...] = ()
    diff: str = ""  # Of the Application itself.
    cluster: str = ""
    folds: tuple[Fold, ...] = ()
    destination_namespace: str = ""
    root: str = ""
    lineage: tuple[str, ...] = ()  # From the root down to its owner, each as KIND/NAME.
    automated: bool = False
    caused_by: tuple[str, ...] = ()  # The changed files that it reads, or the first of them.
    more_causes: int = 0  # How many such files `caused_by` leaves out.
    versions: tuple[VersionChange, ...] = ()
    previous: Counterpart | None = None
    successor: Counterpart | None = None
    base_known: bool = True  # False: it does not render at the base, so all of the head's resources count as added.
    head_known: bool = True  # False: it does not render at the head, so none of its resources is listed.
    unread: tuple[str, ...] = ()  # Encrypted inputs that differ, with an effect that we cannot see.
    qualifier: str = ""  # What tells it from other apps of its name, if there are any.
    spec_differs: bool = False  # Of the Application itself, for which `--names-only` leaves no diff.
    # The kind and name of each workload whose pods any sync replaces, since their template has a random field.
    random_restarts: tuple[tuple[str, str], ...] = ()

    @property
    def title(self) -> str:
        return f"{self.name} ({self.qualifier})" if self.qualifier else self.name


AppKey = tuple[str, str, Action, str]


def app_keys(apps: Sequence[AppChange]) -> set[AppKey]:
    return set(map(_app_key, apps))


def is_among(resource: ResourceChange, apps: set[AppKey]) -> bool:
    """A child app is both an app and a resource of its parent, and is shown as the app."""
    return (resource.group, resource.kind) == (ARGO_GROUP, "Application") and _app_key(resource) in apps


def _app_key(change: AppChange | ResourceChange) -> AppKey:
    """With the edit, since two parents may each edit an Application of one name."""
    return change.namespace, change.name, change.action, change.diff if change.action is Action.CHANGED else ""


def with_own_changes(apps: Sequence[AppChange]) -> list[AppChange]:
    """Without the parents whose only change is to children that are among `apps`."""
    keys = app_keys(apps)
    return [
        app
        for app in apps
        if app.action is not Action.CHANGED
        or app.spec_differs
        or app.diff
        or app.unread
        or not (app.base_known and app.resources and all(is_among(resource, keys) for resource in app.resources))
    ]


class RootChange(Struct, frozen=True):
    path: str
    resources: tuple[ResourceChange, ...] = ()


class Changes(Struct, frozen=True):
    applications: tuple[AppChange, ...] = ()
    roots: tuple[RootChange, ...] = ()
    only_versions: bool = False  # They move versions, and do nothing else.
