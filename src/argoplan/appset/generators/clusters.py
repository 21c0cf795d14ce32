"""The clusters generator."""

import re

from argoplan.appset.functions import normalize
from argoplan.appset.generators.context import Context, Values
from argoplan.appset.inventory import NO_INVENTORY, SECRET_LABEL
from argoplan.appset.parameters import Parameters, Row, row_of
from argoplan.argocd.settings import IN_CLUSTER, Cluster
from argoplan.errors import Broken
from argoplan.gotemplate import StringMap
from argoplan.gotemplate.values import NilList
from argoplan.manifests.selectors import compile_selector
from argoplan.manifests.values import Manifest
from argoplan.model.evaluation import Unevaluated

_READS_METADATA = re.compile(r"\.metadata\b|metadata\.(?:labels|annotations)")


def generate(spec: Manifest, where: str, context: Context) -> list[Row]:
    selector = spec.get("selector", {})
    try:
        selects = compile_selector(selector | {"matchLabels": selector.get("matchLabels", {}) | SECRET_LABEL})
    except Broken as error:
        raise Broken(f"{where}.selector: {error.message}") from None
    with_secrets = (cluster for cluster in context.settings.clusters if cluster.has_secret)
    chosen = {cluster.name: cluster for cluster in with_secrets if selects({**cluster.labels, **SECRET_LABEL})}
    found = [_identity(cluster) | _metadata(cluster, context) for _, cluster in sorted(chosen.items())]
    if not selector and _has_implicit_local(context):
        found.append(_identity(IN_CLUSTER))
    if not context.settings.clusters_complete:
        context.gaps.append(Unevaluated(NO_INVENTORY, "clusters"))
    values = Values(spec, where, context.syntax)
    found = [values.added_to(parameters) for parameters in found]
    if spec.get("flatList"):
        return [row_of({"clusters": found or NilList()})]
    return [row_of(parameters) for parameters in found]


def _has_implicit_local(context: Context) -> bool:
    """The local cluster has no metadata unless it has a Secret. A set that reads metadata suggests an unseen one."""
    if any(cluster.server == IN_CLUSTER.server and cluster.has_secret for cluster in context.settings.clusters):
        return False
    return context.settings.clusters_complete or not _READS_METADATA.search(context.appset.content)


def _identity(cluster: Cluster) -> Parameters:
    name = cluster.name
    return {"name": name, "nameNormalized": normalize(name), "server": cluster.server, "project": cluster.project}


def _metadata(cluster: Cluster, context: Context) -> Parameters:
    sections = {"labels": {**cluster.labels, **SECRET_LABEL}, "annotations": cluster.annotations}
    if context.syntax.go:
        return {"metadata": {name: StringMap(entries) for name, entries in sections.items() if entries}}
    return {f"metadata.{name}.{key}": value for name, entries in sections.items() for key, value in entries.items()}
