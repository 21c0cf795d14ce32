"""The clusters generator, and the advice for someone whose sets need a cluster inventory."""

import json
import re
from collections.abc import Iterable, Iterator

from argoplan.appset.functions import normalize
from argoplan.appset.generators.context import Context, Values
from argoplan.appset.parameters import Parameters, Row, row_of
from argoplan.argocd.apps import ApplicationSet, generators_of_kind
from argoplan.argocd.metadata import SECRET_TYPE
from argoplan.argocd.settings import IN_CLUSTER, Cluster
from argoplan.argocd.versions import Feature
from argoplan.errors import Broken
from argoplan.gotemplate import StringMap
from argoplan.gotemplate.values import NilList
from argoplan.manifests.selectors import compile_selector
from argoplan.manifests.values import Manifest, dig_list, dig_map, dig_text
from argoplan.model.evaluation import Unevaluated

_READS_METADATA = re.compile(r"\.metadata\b|metadata\.(?:labels|annotations)")

NO_INVENTORY = (
    "its clusters generator may match clusters that the repository does not declare. "
    "List your clusters in .argoplan.yaml"
)
SECRET_LABEL = {SECRET_TYPE: "cluster"}

_ANY = "VALUE"
_OTHER_VALUES = 3
# `.metadata.labels.env`, `metadata.labels.example.com/env` and `index .metadata.labels "env"`, within JSON text.
_READ = re.compile(r'metadata\.(labels|annotations)(?:\.([\w./-]+)|\)?\s+(?:\\"|`)([\w./-]+))')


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
        is_nil = not found and context.settings.version.has(Feature.NIL_FLAT_LIST)
        return [row_of({"clusters": NilList() if is_nil else found})]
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


def advice_for(appsets: Iterable[ApplicationSet]) -> str:
    """An inventory entry to paste. It says that there are no other clusters, so it has to serve every set at once."""
    wanted: dict[str, dict[str, set[str]]] = {"labels": {}, "annotations": {}}
    for appset in appsets:
        for section, dotted, indexed in _READ.findall(appset.content):
            wanted[section].setdefault(dotted or indexed, set())
        for key, values in _selected(appset):
            wanted["labels"].setdefault(key, set()).update(v for v in values if isinstance(v, str) and "{{" not in v)
    lines = [f"{NO_INVENTORY}:", "clusters:", "  - name: NAME", "    server: https://SERVER"]
    for section, entries in wanted.items():
        keys = sorted(entries.keys() - SECRET_LABEL.keys() - {""})
        lines += [f"    {section}:"] if keys else []
        for key in keys:
            first, *others = sorted(entries[key]) or [_ANY]
            more = f" and {len(others) - _OTHER_VALUES} more" if len(others) > _OTHER_VALUES else ""
            choices = f"  # or {', '.join(map(json.dumps, others[:_OTHER_VALUES]))}{more}" if others else ""
            lines.append(f"      {key}: {json.dumps(first)}{choices}")
    return "\n".join(lines)


def _selected(appset: ApplicationSet) -> Iterator[tuple[str, list[object]]]:
    """Each label that its clusters generators select by, with the values that they accept."""
    for generator in generators_of_kind(appset, "clusters"):
        yield from ((key, [value]) for key, value in dig_map(generator, "selector", "matchLabels").items())
        for expression in dig_list(generator, "selector", "matchExpressions"):
            accepted = dig_list(expression, "values") if dig_text(expression, "operator") == "In" else []
            yield dig_text(expression, "key"), accepted
