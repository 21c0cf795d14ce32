"""The fields and types of Application and ApplicationSet in the newest Argo CD, and what an older one drops of them.

`structs.define` explains the notation.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

from argoplan.argocd import versions
from argoplan.argocd.versions import Feature, Version
from argoplan.errors import Broken
from argoplan.manifests.structs import admit, define
from argoplan.manifests.values import Manifest, dig, dig_list

_TOOLS = "helm:Helm kustomize:Kustomize directory:Directory plugin:Plugin"
_SPEC = """syncPolicy:SyncPolicy ignoreDifferences:[]IgnoreDifferences info:[]Pair revisionHistoryLimit*:int
    sources:[]Source sourceHydrator:Hydrator"""

_APPLICATION = {
    "Pair": "name! value!",
    "HelmParameter": "name value forceString:bool",
    "HelmFileParameter": "name path",
    "Helm": """valueFiles:[] parameters:[]HelmParameter releaseName values fileParameters:[]HelmFileParameter version
        passCredentials:bool ignoreMissingValueFiles:bool skipCrds:bool valuesObject*:object namespace kubeVersion
        apiVersions:[] skipTests:bool skipSchemaValidation:bool""",
    "Replicas": "name! count!:int|text",
    "PatchTarget": "group version kind name namespace annotationSelector labelSelector",
    "Patch": "path patch target:PatchTarget options:{}bool",
    "Kustomize": """namePrefix nameSuffix images:[] commonLabels:{} version commonAnnotations:{} forceCommonLabels:bool
        forceCommonAnnotations:bool namespace commonAnnotationsEnvsubst:bool replicas:[]Replicas patches:[]Patch
        components:[] ignoreMissingComponents:bool labelWithoutSelector:bool kubeVersion apiVersions:[]
        labelIncludeTemplates:bool""",
    "JsonnetVariable": "name! value! code:bool",
    "Jsonnet": "extVars:[]JsonnetVariable tlas:[]JsonnetVariable libs:[]",
    "Directory": "recurse:bool jsonnet?:Jsonnet exclude include",
    "PluginParameter": "name* string* map*:{} array*:[]",
    "Plugin": "name env:[]Pair parameters:[]PluginParameter",
    "Source": f"repoURL! path targetRevision {_TOOLS} chart ref name tagPrefix",
    "DrySource": f"repoURL! targetRevision! path! {_TOOLS}",
    "SyncSource": "targetBranch! path! repoURL",
    "HydrateTo": "targetBranch!",
    "Hydrator": "drySource!:DrySource syncSource!:SyncSource hydrateTo:HydrateTo",
    "Destination": "server namespace name",
    "Automated": "prune*:bool selfHeal*:bool allowEmpty*:bool enabled*:bool",
    "Backoff": "duration factor*:int maxDuration",
    "Retry": "limit:int backoff:Backoff refresh:bool",
    "NamespaceMetadata": "labels:{} annotations:{}",
    "SyncPolicy": "automated:Automated syncOptions:[] retry:Retry managedNamespaceMetadata:NamespaceMetadata",
    "IgnoreDifferences": "group kind! name namespace jsonPointers:[] jqPathExpressions:[] managedFieldsManagers:[]",
    "Metadata": "name namespace labels:{} annotations:{} finalizers:[]",
    # The API server wants a project too, but Argo CD's own CLI and controller read none as `default`.
    "Spec": f"source:Source destination!:Destination project {_SPEC}",
    "Application": "metadata!:Metadata spec!:Spec",
    "TemplateSpec": f"source:Source destination!:Destination project! {_SPEC}",
    "Template": "metadata!:Metadata spec!:TemplateSpec",
}

_EXTRAS = "requeueAfterSeconds*:int template:Template values:{}"
_LEAF_GENERATORS = """list:List clusters:Clusters git:Git scmProvider:SCMProvider
    clusterDecisionResource:ClusterDecision pullRequest:PullRequest plugin:PluginGenerator selector:Selector"""

_APPLICATION_SET = {
    "Requirement": "key! operator! values:[]",
    "Selector": "matchLabels:{} matchExpressions:[]Requirement",
    "List": "elements:[]any template:Template elementsYaml",
    "Clusters": "selector:Selector template:Template values:{} flatList:bool",
    "GitPath": "path! exclude:bool",
    "Git": f"repoURL! directories:[]GitPath files:[]GitPath revision! pathParamPrefix {_EXTRAS}",
    # What all the hosting services have between them, less the references to credentials.
    "Host": "api organization owner group project teamProject repo labels:[] allBranches:bool insecure:bool",
    "RepositoryFilter": "repositoryMatch* pathsExist*:[] pathsDoNotExist*:[] labelMatch* branchMatch*",
    "SCMProvider": f"""github:Host gitlab:Host bitbucket:Host bitbucketServer:Host gitea:Host azureDevOps:Host
        awsCodeCommit:Host filters:[]RepositoryFilter cloneProtocol {_EXTRAS}""",
    "PullRequestFilter": "branchMatch* targetBranchMatch* titleMatch*",
    "PullRequest": f"""github:Host gitlab:Host gitea:Host bitbucketServer:Host bitbucket:Host azuredevops:Host
        filters:[]PullRequestFilter continueOnRepoNotFoundError:bool {_EXTRAS}""",
    "ClusterDecision": f"configMapRef! name labelSelector:Selector {_EXTRAS}",
    "Reference": "name!",
    "PluginInput": "parameters:{}any",
    "PluginGenerator": f"configMapRef!:Reference input:PluginInput {_EXTRAS}",
    "NestedGenerator": _LEAF_GENERATORS,
    "Nested": "generators!:[]NestedGenerator mergeKeys:[]",
    "ChildGenerator": f"{_LEAF_GENERATORS} matrix*:any merge*:any",
    "Matrix": "generators!:[]ChildGenerator template:Template",
    "Merge": "generators!:[]ChildGenerator mergeKeys!:[] template:Template",
    "Generator": f"{_LEAF_GENERATORS} matrix:Matrix merge:Merge",
    "SetSyncPolicy": "preserveResourcesOnDeletion:bool applicationsSync*",
    "StepRequirement": "key operator values:[]",
    "Step": "matchExpressions:[]StepRequirement maxUpdate*:int|text",
    "RollingSync": "steps:[]Step",
    "Strategy": "type rollingSync:RollingSync deletionOrder",
    "PreservedFields": "annotations:[] labels:[]",
    "IgnoredFields": "name jsonPointers:[] jqPathExpressions:[]",
    "SetSpec": """goTemplate:bool generators!:[]Generator template!:Template syncPolicy:SetSyncPolicy strategy:Strategy
        preservedFields:PreservedFields goTemplateOptions:[] applyNestedSelectors:bool
        ignoreApplicationDifferences:[]IgnoredFields templatePatch*""",
    "ApplicationSet": "metadata!:Metadata spec!:SetSpec",
}

_TYPES = define(_APPLICATION | _APPLICATION_SET)
_NESTING = ("matrix", "merge")
_POLICIES = ("sync", "create-only", "create-update", "create-delete")

TEMPLATE = _TYPES["Template"]
SOURCE = _TYPES["Source"]
KUSTOMIZE_PATCH = _TYPES["Patch"]
GENERATOR = _TYPES["Generator"]
NESTED = _TYPES["Nested"]  # A matrix or merge inside another, which the API server does not look into.
# These only modify another field, so alone they leave a `kustomize` section empty.
KUSTOMIZE_MODIFIERS = frozenset(
    {"forceCommonLabels", "forceCommonAnnotations", "commonAnnotationsEnvsubst"}
    | {"labelWithoutSelector", "labelIncludeTemplates"}
)


def check_application(manifest: Manifest) -> None:
    """Raises Broken, with the field's path, for a wrong type or a required field that is missing."""
    admit(manifest, _TYPES["Application"])


def check_application_set(manifest: Manifest) -> None:
    """Raises Broken, with the field's path, for a wrong type or a required field that is missing."""
    application_set_spec(manifest)


def application_set_spec(manifest: Manifest, version: Version = versions.NEWEST) -> Manifest:
    """The spec as Argo CD's controller gets it, so that its shape can be trusted."""
    spec: Manifest = admit(manifest, _TYPES["ApplicationSet"])["spec"]
    if dig(spec, "syncPolicy", "applicationsSync") not in (None, *_POLICIES):
        raise Broken(f"spec.syncPolicy.applicationsSync must be one of {', '.join(_POLICIES)}")
    selects_nested = version.has(Feature.NESTED_SELECTORS) or bool(spec.get("applyNestedSelectors"))
    fields = [path for release in versions.after(version) for path in release.generator_fields]
    if not selects_nested:
        fields += (f"{outer}.generators.{inner}.generators.selector" for outer in _NESTING for inner in _NESTING)
    levels = ["", *(f"{outer}.generators." for outer in _NESTING)]
    levels += [f"{level}{inner}.generators." for level in levels[1:] for inner in _NESTING]
    return _without(spec, _split(f"generators.{level}{path}" for level in levels for path in fields))


def stored_app_spec(spec: Manifest, version: Version) -> Manifest:
    """Less the fields that the version does not have. It is the same object if it holds none."""
    return _without(spec, _later_app_fields(version))


def effective_app_spec(spec: Manifest, version: Version) -> Manifest:
    """Also less the sync options that the version stores, but does not act on."""
    spec = stored_app_spec(spec, version)
    if ignored := _later_sync_options(version):
        options = dig_list(spec, "syncPolicy", "syncOptions")
        kept = [option for option in options if not str(option).startswith(ignored)]
        if len(kept) < len(options):
            return spec | {"syncPolicy": spec["syncPolicy"] | {"syncOptions": kept}}
    return spec


@cache
def _later_app_fields(version: Version) -> list[list[str]]:
    later = versions.after(version)
    of_sources = (f"{key}.{path}" for each in later for path in each.source_fields for key in ("source", "sources"))
    return _split([*of_sources, *(path for each in later for path in each.app_fields)])


@cache
def _later_sync_options(version: Version) -> tuple[str, ...]:
    return tuple(f"{name}=" for release in versions.after(version) for name in release.app_sync_options)


def _split(paths: Iterable[str]) -> list[list[str]]:
    return [path.split(".") for path in paths]


def _without(value: Manifest, paths: list[list[str]]) -> Manifest:
    for path in paths:
        if path[0] in value:
            value = _dropped(value, path)
    return value


def _dropped(value: Any, path: list[str]) -> Any:
    """Copies only what it changes."""
    if isinstance(value, list):
        items = [_dropped(item, path) for item in value]
        return value if all(new is old for new, old in zip(items, value, strict=True)) else items
    name = path[0]
    if not isinstance(value, dict) or name not in value:
        return value
    if len(path) == 1:
        return {key: item for key, item in value.items() if key != name}
    inner = _dropped(value[name], path[1:])
    return value if inner is value[name] else value | {name: inner}
