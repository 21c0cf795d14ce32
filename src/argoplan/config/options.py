"""Every setting, declared once. The flags, the file's schema and the reference in docs/ are made from this table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any

from msgspec import Struct

from argoplan.argocd.settings import Cluster
from argoplan.manifests.values import Manifest


class Guard(StrEnum):
    """From the mildest to the strictest."""

    NONE = "none"
    STATEFUL = "stateful"
    APPS = "apps"
    ANY = "any"


class Match(Struct, frozen=True):
    """Globs that must all hold."""

    app: str = "*"
    kind: str = "*"
    namespace: str = "*"
    name: str = "*"


class FoldRule(Match, frozen=True):
    """Fields whose changes the reports count instead of showing. Paths are written as the diffs print them."""

    paths: tuple[str, ...] = ()


class Option(Struct, frozen=True):
    attribute: str
    help: str
    flag: str | None  # None for what only the file can hold.
    metavar: str
    scope: str  # The commands that take the flag: shared, plan, github or live.
    in_file: bool

    @property
    def key(self) -> str:
        return self.attribute.replace("_", "-")


def _option(
    default: Any, text: str, flag: str | None = None, metavar: str = "", *, scope: str = "shared", in_file: bool = True
) -> Any:
    metadata = {"help": text, "flag": flag, "metavar": metavar, "scope": scope, "in_file": in_file}
    if isinstance(default, dict):
        return field(default_factory=dict, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Config:
    # What is planned.
    roots: tuple[str, ...] = _option(
        (),
        "a manifest file, a folder, a Kustomize folder or CHART[:VALUES,...], here or as URL//PATH?ref=REV; "
        "default: discover them",
        "root",
        "PATH",
    )
    apps: tuple[str, ...] = _option((), "show only Applications whose name matches", "app", "GLOB")
    selector: str = _option(
        "", "show only Applications whose labels match, as in env=prod,tier!=db", "selector", "LABELS"
    )
    repo_urls: tuple[str, ...] = _option((), "another URL by which apps name this repository", "repo-url", "URL")
    target_branch: str = _option("", "the branch that the change merges into", "target-branch", "BRANCH", in_file=False)
    follows: tuple[str, ...] = _option((), "another revision whose apps follow the change", "follow", "REV")
    all: bool = _option(False, "render every app, even those whose inputs did not change", "all")
    strict: bool = _option(
        False, "render every app, and count any that is broken or not evaluated as a failure", "strict"
    )
    closed_world: bool = _option(
        False, "the repository lists every cluster, project, namespace and CRD", "closed-world"
    )

    unplanned_apps: tuple[str, ...] = _option(
        (), "globs on the apps, sets and roots that are known not to render here; an edit to one is no failure"
    )
    # What git does not show.
    clusters: tuple[Cluster, ...] | None = _option(None, "the cluster inventory")
    clusters_file: str = _option(
        "", "a file of the repository that holds the cluster inventory", "clusters-file", "FILE"
    )
    parameters_file: str = _option(
        "", "a file of the repository with parameters for generators that need the network", "parameters-file", "FILE"
    )
    kube_version: str = _option("", "the Kubernetes version of clusters that state none", "kube-version", "VERSION")
    argocd_version: str = _option(
        "", "Argo CD's version, such as 3.1; default: the one that the repository installs", "argocd-version", "VERSION"
    )
    argocd_namespace: str = _option(
        "", "Argo CD's own namespace; default: as the roots show", "argocd-namespace", "NAME"
    )
    argocd_cm: Mapping[str, str] = _option({}, "entries of argocd-cm that the repository does not declare")
    argocd_cmd_params: Mapping[str, str] = _option({}, "entries of argocd-cmd-params-cm that it does not declare")
    checkouts: Mapping[str, str] = _option(
        {}, "read another repository from a local clone", "checkout", "URL=DIR", in_file=False
    )

    # Tools.
    plugins: bool = _option(False, "run config management plugins, which is code from the repository", "plugins")
    plugin_definitions: tuple[Manifest, ...] = _option(
        (), "ConfigManagementPlugins that the repository does not declare"
    )
    helm: str = _option(
        "", "a version, 'pinned', or (not in the file) a path; default: PATH, else pinned", "helm", "TOOL"
    )
    kustomize: str = _option("", "the same choice, for kustomize", "kustomize", "TOOL")
    helmfile: str = _option("", "the same choice, for helmfile", "helmfile", "TOOL")
    cache_dir: str = _option("", "where renders, charts and tools are kept", "cache-dir", "DIR", in_file=False)
    cache_size: int = _option(1024, "the bound on cached renders and downloads, in MiB", "cache-size", "MIB")
    no_cache: bool = _option(False, "neither read nor keep renders and downloads", "no-cache", in_file=False)
    jobs: int = _option(0, "how many tools run at once; default: by the number of cores", "jobs", "N", in_file=False)
    shard: str = _option(
        "", "only render part I of N of the changed apps into the cache", "shard", "I/N", scope="plan", in_file=False
    )

    no_validate: bool = _option(
        False, "do not ask a throwaway API server whether the syncs will succeed", "no-validate"
    )

    # The guard.
    guard: Guard = _option(Guard.NONE, "which deletions block the merge", "guard", scope="plan")
    max_deleted_apps: int | None = _option(
        None, "block a merge that deletes more Applications than this", "max-deleted-apps", "N", scope="plan"
    )
    guard_exceptions: tuple[Match, ...] = _option((), "deletions that the guard lets through")
    stateful_kinds: tuple[str, ...] = _option((), "more kinds that hold data, as globs on KIND or KIND.GROUP")
    blocking_rules: tuple[str, ...] = _option(
        (), "a rule whose findings block the merge", "blocking-rule", "RULE", scope="plan"
    )

    # Reports.
    names_only: bool = _option(
        False, "list the apps that differ, without their resources' diffs", "names-only", scope="plan"
    )
    folds: tuple[FoldRule, ...] = _option((), "fields whose changes are counted instead of shown")
    readable_secrets: tuple[str, ...] = _option(
        (),
        "Secrets that are really configuration, whose diffs are shown, as globs on [NAMESPACE/]NAME",
    )
    no_fold: bool = _option(False, "show the changes that are otherwise folded as noise", "no-fold", scope="plan")
    title: str = _option("argoplan", "the name at the top of each report", "title", "TEXT", scope="plan")
    argocd_url: str = _option(
        "", "Argo CD's UI, or a link pattern with {name} and {namespace}", "argocd-url", "URL", scope="plan"
    )

    # GitHub.
    comment_id: str = _option(
        "",
        "tells this workflow's comment and check from those of others",
        "comment-id",
        "ID",
        scope="github",
        in_file=False,
    )
    commit_status: bool = _option(
        False, "set a commit status as well as the check run", "commit-status", scope="github"
    )
    no_self_approval: bool = _option(
        False, "the approving label does not count from the pull request's author", "no-self-approval", scope="github"
    )

    # The live cluster.
    kube_context: str = _option(
        "", "the kubeconfig context of Argo CD's cluster", "kube-context", "NAME", scope="live", in_file=False
    )
    destination_contexts: Mapping[str, str] = _option(
        {},
        "the kubeconfig context of a destination's name or server",
        "destination-context",
        "CLUSTER=CONTEXT",
        scope="live",
    )
    diff_strategy: str = _option(
        "subset",
        "subset: the fields that git sets or used to set; all: every field",
        "diff-strategy",
        "subset|all",
        scope="live",
    )


TOOL_SETTINGS = ("helm", "kustomize", "helmfile")
OPTIONS = tuple(Option(attribute=item.name, **item.metadata) for item in fields(Config))
