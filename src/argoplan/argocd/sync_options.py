"""What steers a sync: an app's sync policy, sync options, and a resource's annotations for hooks and waves."""

import math
import re
from enum import StrEnum
from functools import lru_cache
from typing import Any

from msgspec import Struct

from argoplan.argocd.metadata import COMPARE_OPTIONS, HELM_HOOK, HELM_PHASES, HOOK, SYNC_OPTIONS
from argoplan.argocd.versions import Feature, Version
from argoplan.manifests.identity import Resource
from argoplan.manifests.values import dig, dig_list, dig_text

_WAVES = ("argocd.argoproj.io/sync-wave", "helm.sh/hook-weight")
_DELETE_POLICY = "argocd.argoproj.io/hook-delete-policy"
_HELM_DELETE_POLICY = "helm.sh/hook-delete-policy"
_RESOURCE_POLICY = "helm.sh/resource-policy"
_READ = frozenset(
    (SYNC_OPTIONS, COMPARE_OPTIONS, HOOK, HELM_HOOK, *_WAVES, _DELETE_POLICY, _HELM_DELETE_POLICY, _RESOURCE_POLICY)
)
_PHASES = frozenset(("PreSync", "Sync", "PostSync", "SyncFail", "Skip", "PreDelete", "PostDelete"))
_INTEGER = re.compile(r"[+-]?[0-9]{1,15}")


class Consent(StrEnum):
    """The value of `Prune=` or `Delete=`."""

    TRUE = "true"  # Or any value that Argo CD does not know.
    FALSE = "false"
    CONFIRM = "confirm"


class Propagation(StrEnum):
    BACKGROUND = "background"
    ORPHAN = "orphan"
    FOREGROUND = "foreground"


class SyncOptions(Struct, frozen=True):
    """Of an app, or of one resource."""

    prune: tuple[Consent, ...]  # Each value that is written, in order.
    delete: tuple[Consent, ...]
    propagation: Propagation
    prune_last: bool
    replace: bool
    force: bool
    server_side: bool
    client_side: bool
    create_namespace: bool
    out_of_sync_only: bool
    fail_on_shared: bool
    respect_ignored: bool
    skip_dry_run: bool

    @classmethod
    def parse(cls, written: list[Any]) -> "SyncOptions":
        chosen = (each for each in Propagation if f"PrunePropagationPolicy={each}" in written)
        return cls(
            prune=_consents(written, "Prune="),
            delete=_consents(written, "Delete="),
            propagation=next(chosen, Propagation.FOREGROUND),
            prune_last="PruneLast=true" in written,
            replace="Replace=true" in written,
            force="Force=true" in written,
            server_side="ServerSideApply=true" in written,
            client_side="ServerSideApply=false" in written,
            create_namespace="CreateNamespace=true" in written,
            out_of_sync_only="ApplyOutOfSyncOnly=true" in written,
            fail_on_shared="FailOnSharedResource=true" in written,
            respect_ignored="RespectIgnoreDifferences=true" in written,
            skip_dry_run="SkipDryRunOnMissingResource=true" in written,
        )


class SyncPolicy(Struct, frozen=True):
    automated: bool
    prune: bool  # This and the next two are false without automated sync.
    self_heal: bool
    allow_empty: bool
    retries: bool
    manages_namespace: bool
    options: SyncOptions

    @classmethod
    def parse(cls, written: Any) -> "SyncPolicy":
        section, retry = dig(written, "automated"), dig(written, "retry")
        automated = isinstance(section, dict) and section.get("enabled") is not False
        return cls(
            automated,
            prune=automated and section.get("prune") is True,
            self_heal=automated and section.get("selfHeal") is True,
            allow_empty=automated and section.get("allowEmpty") is True,
            # An automated sync with no `retry` is tried five times more.
            retries=automated if retry is None else bool(dig(retry, "limit")),
            manages_namespace=dig(written, "managedNamespaceMetadata") is not None,
            options=SyncOptions.parse(dig_list(written, "syncOptions")),
        )


class SyncAnnotations(Struct, frozen=True):
    options: SyncOptions
    wave: float  # The phases before and after the main one count as one wave each.
    is_applied: bool  # A sync that goes well creates it.
    is_live: bool  # It is in the cluster once its app has synced.
    deleted_before_sync: bool
    deleted_on_failure: bool
    runs_before_deletion: bool
    ignore_extraneous: bool
    helm_keeps: bool


def sync_annotations(resource: Resource) -> SyncAnnotations:
    written = resource.annotations
    if not written or _READ.isdisjoint(written):
        return _PLAIN
    return _parse(tuple((name, dig_text(written, name)) for name in _READ if name in written), resource.is_hook)


def wave(resource: Resource) -> float:
    return sync_annotations(resource).wave


def is_live(resource: Resource) -> bool:
    return sync_annotations(resource).is_live


def is_applied(resource: Resource) -> bool:
    return sync_annotations(resource).is_applied


def consents(own: tuple[Consent, ...], apps: tuple[Consent, ...], version: Version) -> tuple[Consent, ...]:
    """The values of `Prune=` or `Delete=` that count for a resource. Its own come before its app's."""
    return (own or apps)[:1] if version.has(Feature.FIRST_CONSENT_COUNTS) else own


def comma_separated(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


@lru_cache(maxsize=4096)
def _parse(entries: tuple[tuple[str, str], ...], is_hook: bool) -> SyncAnnotations:
    written = dict(entries)
    lists = {name: comma_separated(written.get(name, "")) for name in _READ}
    phases = _PHASES.intersection(lists[HOOK]) or {HELM_PHASES.get(hook) for hook in lists[HELM_HOOK]}
    before, succeeded, failed = (
        is_hook and (own in lists[_DELETE_POLICY] or helm in lists[_HELM_DELETE_POLICY])
        for own, helm in (
            ("BeforeHookCreation", "before-hook-creation"),
            ("HookSucceeded", "hook-succeeded"),
            ("HookFailed", "hook-failed"),
        )
    )
    place: float = next((int(written[name]) for name in _WAVES if _INTEGER.fullmatch(written.get(name, ""))), 0)
    if is_hook and "Sync" not in phases:
        place = -math.inf if "PreSync" in phases else math.inf
    applied = not phases.isdisjoint(("PreSync", "Sync", "PostSync")) if is_hook else HOOK not in written
    return SyncAnnotations(
        options=SyncOptions.parse(lists[SYNC_OPTIONS]),
        wave=place,
        is_applied=applied,
        is_live=applied and not succeeded,
        deleted_before_sync=before or (is_hook and not succeeded and not failed),
        deleted_on_failure=failed,
        runs_before_deletion="PreDelete" in lists[HOOK] or "pre-delete" in lists[HELM_HOOK],
        ignore_extraneous="IgnoreExtraneous" in lists[COMPARE_OPTIONS],
        helm_keeps="keep" in lists[_RESOURCE_POLICY],
    )


def _consents(written: list[Any], prefix: str) -> tuple[Consent, ...]:
    known = {f"{prefix}{each}": each for each in Consent}
    return tuple(known.get(it, Consent.TRUE) for it in written if isinstance(it, str) and it.startswith(prefix))


_PLAIN = _parse((), False)
