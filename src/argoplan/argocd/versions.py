"""All that differs between the versions of Argo CD. docs/compatibility.md says how each is known."""

import re
from collections.abc import Iterable
from enum import IntEnum, auto
from typing import NamedTuple


class Feature(IntEnum):
    """Each comment says what the versions without it do instead."""

    ANNOTATION_TRACKING = auto()  # They track by label, unless argocd-cm says otherwise.
    MARKS_CRD_WITH_NAMESPACE = auto()  # They mark no CRD as an app's, even if it is written with a namespace.
    NESTED_SELECTORS = auto()  # They drop the selectors in a nested matrix or merge, without `applyNestedSelectors`.
    PROJECT_VARIABLE = auto()  # They do not set ARGOCD_APP_PROJECT_NAME.
    WINDOW_AND_OPERATOR = auto()  # They drop `andOperator` from a sync window.
    OCI_SOURCES = auto()  # They fail on an oci:// URL.
    SKIP_FILE_MARKER = auto()  # They read a file that says +argocd:skip-file-rendering.
    EMPTY_LIST_FILES = auto()  # A git generator's file that holds `[]` gives them one set of parameters.
    DUPLICATES_ALL_DROPPED = auto()  # Of a set's apps that share a name, they create the first.
    NIL_FLAT_LIST = auto()  # A `flatList` of no clusters prints as [] and not as null.
    SERVER_DIFF_OF_IGNORED_FIELDS = auto()  # They leave the ignored fields out of a server-side diff's dry run.
    PRE_DELETE_HOOKS = auto()  # They run no hook before they delete an app.
    LIVE_REPLACE_AND_FORCE = auto()  # They read Replace and Force from the new manifest alone.
    KUBE_PATCH_VERSION = auto()  # They tell tools a cluster's version as MAJOR.MINOR.
    PROJECT_RESOURCE_NAMES = auto()  # They drop `name` from a project's lists of cluster resources.
    PRUNE_CONFIRM_HOLDS_CASCADE = auto()  # When they delete an app, only Delete=confirm makes them wait.
    FIRST_CONSENT_COUNTS = auto()  # Of several Prune= or Delete= options on a resource, they heed each.
    REPLACE_SKIPS_RBAC_RECONCILE = auto()  # They recreate a binding for a new `roleRef` under Replace=true too.
    VALUE_FILE_GLOBS = auto()  # They take a pattern for a file's name.
    SELECT_BY_STRING_MAPS = auto()  # A post selector on Go templates sees neither `values` nor a cluster's metadata.
    VALUES_SEE_OWN_GENERATOR = auto()  # In a matrix, they render the second child's `values` with the first's row.
    VALUES_SEE_BOTH_GENERATORS = auto()  # They render those `values` with one child's row only.
    HELM_V4 = auto()  # They refuse `helm.version: v4`.


class Version(NamedTuple):
    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"

    def has(self, feature: Feature) -> bool:
        return self >= _SINCE[feature]


class Release(NamedTuple):
    """What a version comes with, and what it adds to the one before.

    An older version drops the fields without a word, and ignores the sync options. A field is a path in its object's
    spec, which passes through lists.
    """

    helm: str
    kustomize: str
    first_chart: tuple[int, int, int]  # The first version of the argo-cd chart that installs it.
    features: tuple[Feature, ...] = ()
    source_fields: tuple[str, ...] = ()
    app_fields: tuple[str, ...] = ()
    generator_fields: tuple[str, ...] = ()
    app_sync_options: tuple[str, ...] = ()

    @property
    def tools(self) -> dict[str, str]:
        return {"helm": self.helm, "kustomize": self.kustomize}

    @property
    def follows_oci_index(self) -> bool:
        """Helm lost that in 3.18, and has it again in 4.2."""
        return not self.helm.startswith(("3.18.", "3.19."))


RELEASES = {
    Version(2, 14): Release("3.16.3", "5.4.3", (7, 8, 0)),
    Version(3, 0): Release(
        "3.17.1",
        "5.6.0",
        (8, 0, 0),
        (
            Feature.ANNOTATION_TRACKING,
            Feature.MARKS_CRD_WITH_NAMESPACE,
            Feature.NESTED_SELECTORS,
            Feature.PROJECT_VARIABLE,
            Feature.WINDOW_AND_OPERATOR,
        ),
        source_fields=("kustomize.ignoreMissingComponents", "kustomize.labelIncludeTemplates"),
        generator_fields=("pullRequest.values",),
    ),
    Version(3, 1): Release(
        "3.18.4",
        "5.7.0",
        (8, 3, 0),
        (Feature.OCI_SOURCES, Feature.SKIP_FILE_MARKER),
        app_fields=("syncPolicy.automated.enabled",),
        generator_fields=("git.files.exclude", "pullRequest.gitea.labels"),
        app_sync_options=("SkipDryRunOnMissingResource",),
    ),
    Version(3, 2): Release(
        "3.18.4",
        "5.7.0",
        (9, 1, 0),
        (
            Feature.EMPTY_LIST_FILES,
            Feature.DUPLICATES_ALL_DROPPED,
            Feature.NIL_FLAT_LIST,
            Feature.SERVER_DIFF_OF_IGNORED_FIELDS,
        ),
        app_fields=("syncPolicy.retry.refresh",),
        generator_fields=("pullRequest.continueOnRepoNotFoundError", "pullRequest.filters.titleMatch"),
    ),
    Version(3, 3): Release(
        "3.19.4",
        "5.8.1",
        (9, 4, 0),
        (
            Feature.PRE_DELETE_HOOKS,
            Feature.LIVE_REPLACE_AND_FORCE,
            Feature.KUBE_PATCH_VERSION,
            Feature.PROJECT_RESOURCE_NAMES,
        ),
        app_fields=tuple(f"sourceHydrator.drySource.{tool}" for tool in ("helm", "kustomize", "directory", "plugin")),
    ),
    Version(3, 4): Release(
        "3.19.4",
        "5.8.1",
        (9, 5, 12),
        (
            Feature.PRUNE_CONFIRM_HOLDS_CASCADE,
            Feature.FIRST_CONSENT_COUNTS,
            Feature.REPLACE_SKIPS_RBAC_RECONCILE,
            Feature.VALUE_FILE_GLOBS,
            Feature.SELECT_BY_STRING_MAPS,
            Feature.VALUES_SEE_OWN_GENERATOR,
        ),
        app_sync_options=("Prune", "Delete"),
    ),
    Version(3, 5): Release(
        "4.2.1",
        "5.8.1",
        (10, 2, 3),
        (Feature.VALUES_SEE_BOTH_GENERATORS, Feature.HELM_V4),
        source_fields=("tagPrefix",),
        app_fields=("sourceHydrator.syncSource.repoURL",),
    ),
}

DEFAULT = Version(3, 4)
OLDEST, NEWEST = min(RELEASES), max(RELEASES)

_SINCE = {feature: version for version, release in RELEASES.items() for feature in release.features}
_WRITTEN = re.compile(r"v?([0-9]{1,4})\.([0-9]{1,4})(?:[.+@-]\S*)?")


class Installed(NamedTuple):
    """What is known of the Argo CD that will act on the merge."""

    version: Version = DEFAULT  # The one to render as.
    possible: tuple[Version, ...] = tuple(RELEASES)  # A deletion counts if one of these would make it.
    upgrades: tuple[tuple[Version, Version], ...] = ()  # From which version to which the change itself moves one.

    @classmethod
    def among(cls, found: Iterable[Version | None]) -> "Installed":
        """None stands for an installation whose version nothing tells.

        The newest is rendered, since an older one would fail what its neighbour accepts.
        """
        versions = {version and nearest(version) for version in found} or {None}
        newest = max(version or DEFAULT for version in versions)
        return cls(newest) if None in versions else cls(newest, tuple(sorted(filter(None, versions))))

    @property
    def is_known(self) -> bool:
        return len(self.possible) == 1


UNKNOWN = Installed()


def since(feature: Feature) -> Version:
    return _SINCE[feature]


def parse(text: str) -> Version | None:
    """Of `3.1`, `v3.1.9` or an image's tag."""
    found = _WRITTEN.fullmatch(text.strip())
    return Version(int(found[1]), int(found[2])) if found else None


def is_supported(text: str) -> bool:
    version = parse(text)
    return version is not None and version >= OLDEST


def nearest(version: Version) -> Version:
    """The one of the table that stands for it."""
    return max((known for known in RELEASES if known <= version), default=OLDEST)


def of_chart(chart: tuple[int, int, int]) -> Version:
    return max((version for version, release in RELEASES.items() if release.first_chart <= chart), default=OLDEST)


def lacking(version: Version, what: str) -> str:
    """For an error, which may be ours if the version is not the user's."""
    return f"Argo CD {version} has no {what} (if you run another, set argocd-version)"


def after(version: Version) -> list[Release]:
    """Those whose additions it lacks."""
    return [release for later, release in RELEASES.items() if later > version]
