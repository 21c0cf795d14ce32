"""The annotations, sync options and finalizers that steer Argo CD."""

import math
import re
from collections.abc import Iterable
from typing import Any

from argoplan.argocd.apps import RESOURCES_FINALIZER, Application, ArgoObject
from argoplan.argocd.metadata import HELM_HOOK, HELM_PHASES, HOOK, SYNC_OPTIONS
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import dig, dig_list, dig_text

_HELM_DELETE_POLICIES = {
    "before-hook-creation": "BeforeHookCreation",
    "hook-succeeded": "HookSucceeded",
    "hook-failed": "HookFailed",
}
_PHASES = frozenset(("PreSync", "Sync", "PostSync", "SyncFail", "Skip", "PreDelete", "PostDelete"))
_CASCADING = (RESOURCES_FINALIZER, f"{RESOURCES_FINALIZER}/background", f"{RESOURCES_FINALIZER}/foreground")
_SELF_CLEARING = (
    *_CASCADING,
    "foregroundDeletion",
    *(f"{when}-delete-finalizer.argocd.argoproj.io{stage}" for when in ("pre", "post") for stage in ("", "/cleanup")),
)
_INTEGER = re.compile(r"[+-]?[0-9]{1,15}")


def listed(resource: Resource, annotation: str) -> list[str]:
    text = resource.annotations.get(annotation)
    return [item.strip() for item in text.split(",")] if isinstance(text, str) else []


def has_option(resource: Resource | None, option: str) -> bool:
    return resource is not None and option in listed(resource, SYNC_OPTIONS)


def option_source(resource: Resource, app: Application, name: str, value: str) -> str:
    """Who sets `name=value` for the resource, as a phrase; empty if nobody does. The app's is only a default."""
    if not resource.annotations and not app.sync_options:
        return ""
    own = _value(listed(resource, SYNC_OPTIONS), name)
    if own is not None:
        return f"it is annotated {name}={value}" if own == value else ""
    return f"the app has the sync option {name}={value}" if _value(app.sync_options, name) == value else ""


def _value(options: Iterable[Any], name: str) -> str | None:
    prefix = f"{name}="
    return next((item[len(prefix) :] for item in options if isinstance(item, str) and item.startswith(prefix)), None)


def automates(app: Application, feature: str) -> bool:
    """Whether automated sync is on, and with it `prune`, `selfHeal` or `allowEmpty`."""
    return app.automated and dig(app.spec, "syncPolicy", "automated", feature) is True


def cascades(owner: ArgoObject) -> bool:
    return any(finalizer in _CASCADING for finalizer in owner.finalizers)


def has_foreign_finalizer(owner: ArgoObject) -> bool:
    return any(finalizer not in _SELF_CLEARING for finalizer in owner.finalizers)


def is_crd(key: ResourceKey) -> bool:
    return key.kind == "CustomResourceDefinition" and key.group == "apiextensions.k8s.io"


def is_namespace(key: ResourceKey) -> bool:
    return key.kind == "Namespace" and not key.group


def is_owned(resource: Resource) -> bool:
    return bool(dig_list(resource.manifest, "metadata", "ownerReferences"))


def wave(resource: Resource) -> float:
    """Its place in a sync. The phases before and after the main one count as one wave each."""
    if resource.is_hook and "Sync" not in (found := phases(resource)):
        return -math.inf if "PreSync" in found else math.inf
    for annotation in ("argocd.argoproj.io/sync-wave", "helm.sh/hook-weight"):
        if _INTEGER.fullmatch(text := dig_text(resource.annotations, annotation)):
            return int(text)
    return 0


def phases(resource: Resource) -> set[str]:
    own = _PHASES.intersection(listed(resource, HOOK))
    return set(own) or {HELM_PHASES[hook] for hook in listed(resource, HELM_HOOK) if hook in HELM_PHASES}


def runs_before_deletion(resource: Resource) -> bool:
    return "PreDelete" in listed(resource, HOOK) or "pre-delete" in listed(resource, HELM_HOOK)


def delete_policies(hook: Resource) -> set[str]:
    policies = set(_HELM_DELETE_POLICIES.values()).intersection(listed(hook, "argocd.argoproj.io/hook-delete-policy"))
    helm = listed(hook, "helm.sh/hook-delete-policy")
    policies.update(_HELM_DELETE_POLICIES[policy] for policy in helm if policy in _HELM_DELETE_POLICIES)
    return policies or {"BeforeHookCreation"}


def is_applied(resource: Resource) -> bool:
    """Whether a sync that goes well creates it."""
    if resource.is_hook:
        return not phases(resource).isdisjoint(("PreSync", "Sync", "PostSync"))
    return HOOK not in resource.annotations


def is_live(resource: Resource) -> bool:
    """Whether it is in the cluster once its app has synced."""
    return is_applied(resource) and not (resource.is_hook and "HookSucceeded" in delete_policies(resource))


def title(key: ResourceKey) -> str:
    return f"{key.kind} {key.namespace}/{key.name}" if key.namespace else f"{key.kind} {key.name}"
