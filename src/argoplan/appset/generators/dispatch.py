"""Runs the generators that an entry of `generators` names, and applies its post selector."""

from collections.abc import Callable

from argoplan.appset.generators import (
    cluster_decision,
    clusters,
    elements,
    git,
    matrix,
    merge,
    plugin,
    pull_request,
    scm_provider,
)
from argoplan.appset.generators.context import Context
from argoplan.appset.parameters import Row, check_count, flattened
from argoplan.argocd.versions import Feature
from argoplan.errors import Broken
from argoplan.manifests.selectors import compile_selector
from argoplan.manifests.values import Manifest

_GENERATORS: dict[str, Callable[[Manifest, str, Context], list[Row]]] = {
    "list": elements.generate,
    "clusters": clusters.generate,
    "git": git.generate,
    "scmProvider": scm_provider.generate,
    "clusterDecisionResource": cluster_decision.generate,
    "pullRequest": pull_request.generate,
    "matrix": matrix.generate,
    "merge": merge.generate,
    "plugin": plugin.generate,
}


def kinds_of(entry: Manifest) -> list[str]:
    """At the top, Argo CD runs every generator of an entry, and passes over an entry with none."""
    return [kind for kind in _GENERATORS if kind in entry]


def generate(entry: Manifest, kind: str, where: str, context: Context) -> list[Row]:
    try:
        selects = compile_selector(entry["selector"], any_value=True) if entry.get("selector") else None
    except Broken as error:
        raise Broken(f"{where}.selector: {error.message}") from None
    rows = _GENERATORS[kind](entry[kind], f"{where}.{kind}", context)
    check_count(len(rows), f"{where}.{kind}")
    context.count(1 + len(rows))
    string_maps = context.settings.version.has(Feature.SELECT_BY_STRING_MAPS)
    return [row for row in rows if selects(flattened(row.parameters, string_maps=string_maps))] if selects else rows


def generate_child(entry: Manifest, where: str, context: Context) -> list[Row]:
    kinds = kinds_of(entry)
    if len(kinds) > 1:
        raise Broken(f"{where} has several generators ({', '.join(kinds)}); give each an entry of its own")
    if not kinds:
        raise Broken(f"{where} has no generator; a matrix or merge may hold others only one level deep")
    return generate(entry, kinds[0], where, context)
