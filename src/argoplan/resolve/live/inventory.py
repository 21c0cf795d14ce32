"""The cluster inventory that a live Argo CD gives, and how a committed one differs from it."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from argoplan.argocd.metadata import SECRET_TYPE
from argoplan.argocd.settings import IN_CLUSTER, Cluster
from argoplan.manifests.values import Manifest, dig_text
from argoplan.model.plan import Problem, Status
from argoplan.plan.redaction.redactor import Redactor
from argoplan.plan.redaction.teaching import credentials_in
from argoplan.plan.redaction.words import is_credential, suspicion
from argoplan.plan.secrets import secret_data
from argoplan.report.text import listed
from argoplan.resolve.live.argocd import LiveArgo

# The first ones hold a copy or a hash of the whole Secret. The others would only make the file go out of date.
_BOOKKEEPING = re.compile(
    r""".*/(last-applied.*|data-hash) | kapp\.k14s\.io/.* | objectset\.rio\.cattle\.io/.*
    | argocd\.argoproj\.io/(refresh|tracking-id|installation-id)""",
    re.VERBOSE,
)
_LOGIN_IN_URL = re.compile(r"(?<=://)[^\s/@]*@")


class Exported(NamedTuple):
    clusters: tuple[Cluster, ...]
    withheld: tuple[str, ...]  # The labels and annotations that may hold a credential, each as a phrase.


def export(argo: LiveArgo) -> Exported:
    clusters = argo.completed([cluster for cluster, _ in argo.declared])
    return without_credentials(clusters, [secret for _, secret in argo.declared])


def without_credentials(clusters: Sequence[Cluster], secrets: Sequence[Manifest]) -> Exported:
    credentials = {text for secret in secrets for text in _credentials(secret)}
    redactor = Redactor()
    for credential in credentials:
        redactor.learn_value(credential)
    withheld: list[str] = []

    def may_hold_credential(key: str, value: str) -> bool:
        return value in credentials or is_credential(value, suspicion(key)) or redactor.mask(value) != value

    def safe(cluster: Cluster, noun: str, entries: Mapping[str, str]) -> dict[str, str]:
        entries = _meaningful(entries)
        unsafe = [key for key, value in entries.items() if may_hold_credential(key, value)]
        withheld.extend(f"the {noun} {key} of {cluster.name}" for key in unsafe)
        return {key: value for key, value in entries.items() if key not in unsafe}

    cleaned = [
        replace(
            cluster,
            server=_LOGIN_IN_URL.sub("", cluster.server),
            labels=safe(cluster, "label", cluster.labels),
            annotations=safe(cluster, "annotation", cluster.annotations),
        )
        for cluster in clusters
    ]
    return Exported(tuple(cleaned), tuple(withheld))


def staleness(committed: Sequence[Cluster], live: Sequence[Cluster], in_git: Collection[str]) -> list[Problem]:
    """`in_git` names the clusters whose Secrets the repository holds, which an inventory need not repeat."""
    old, new = ({cluster.name: cluster for cluster in clusters} for clusters in (committed, live))
    faults = [f"it lacks {name}" for name, item in new.items() if item.has_secret and name not in (*old, *in_git)]
    faults += (f"Argo CD has no {name}" for name in old if name not in new)
    for name in sorted(old.keys() & new.keys()):
        if fields := list(_stale_fields(old[name], new[name])):
            faults.append(f"{name} differs in {listed(fields)}")
    if not faults:
        return []
    more = f"; and {len(faults) - 5} more" if len(faults) > 5 else ""
    message = (
        f"The cluster inventory is out of date: {'; '.join(faults[:5])}{more}. "
        "`argoplan clusters export` writes it anew."
    )
    return [Problem("Config", "clusters", message, status=Status.NOTICE)]


def _stale_fields(old: Cluster, new: Cluster) -> Iterator[str]:
    """Versions count only where both state them, and a patch release does not."""
    is_local = new.server.rstrip("/") == IN_CLUSTER.server
    differs = {
        "server": old.server.rstrip("/") != new.server.rstrip("/"),
        "labels": _meaningful(old.labels) != new.labels,
        "annotations": _meaningful(old.annotations) != new.annotations,
        "project": old.project != new.project,
        "has-secret": is_local and old.has_secret != new.has_secret,
        "kube-version": old.kube_version and new.kube_version and _minor(old.kube_version) != _minor(new.kube_version),
        "api-versions": old.api_versions and new.kube_version and set(old.api_versions) != set(new.api_versions),
    }
    return (field for field, stale in differs.items() if stale)


def _minor(version: str) -> list[str]:
    return re.findall(r"\d+", version)[:2]


def _meaningful(entries: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in entries.items() if key != SECRET_TYPE and not _BOOKKEEPING.fullmatch(key)}


def _credentials(secret: Manifest) -> Iterator[str]:
    """Those of a cluster's `config`. The rest of it, such as a region, may well be a label too."""
    with suppress(ValueError, RecursionError):
        yield from credentials_in(json.loads(dig_text(secret_data(secret), "config")))
