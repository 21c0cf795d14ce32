"""The SCM provider generator, on the repositories of the parameters file."""

from argoplan.appset.functions import normalize
from argoplan.appset.generators.context import Context, Values, host_of, passes
from argoplan.appset.given import Entry
from argoplan.appset.parameters import Parameters, Row, row_of
from argoplan.manifests.values import Manifest

_BRANCH_CONDITIONS = frozenset({"branchMatch", "pathsExist", "pathsDoNotExist"})


def generate(spec: Manifest, where: str, context: Context) -> list[Row]:
    host = host_of(spec, where, context)
    organization = next((host[key] for key in ("organization", "owner", "group", "project") if key in host), "")
    filters = [condition for condition in spec.get("filters", ()) if condition]
    on_branches = [condition for condition in filters if not _BRANCH_CONDITIONS.isdisjoint(condition)]
    on_repositories = [condition for condition in filters if _BRANCH_CONDITIONS.isdisjoint(condition)]
    values = Values(spec, where, context.syntax)
    return [
        row_of(values.added_to(_parameters({"organization": organization} | entry)))
        for entry in context.given.entries(context.appset.name, "scmProvider", spec)
        # One filter of each kind must match, if there are any of that kind.
        if all(any(_holds(one, entry, where) for one in kind) for kind in (on_repositories, on_branches) if kind)
    ]


def _holds(condition: Manifest, entry: Entry, where: str) -> bool:
    return (
        passes(condition, "repositoryMatch", [entry["repository"]], where)
        and passes(condition, "branchMatch", [entry.get("branch", "")], where)
        and passes(condition, "labelMatch", entry.get("labels", ()), where)
        and ("paths" not in entry or _paths_fit(condition, entry["paths"]))
    )


def _paths_fit(condition: Manifest, paths: list[str]) -> bool:
    def exists(wanted: str) -> bool:
        return any(f"{path}/".startswith(wanted.rstrip("/") + "/") for path in paths)

    return all(map(exists, condition.get("pathsExist", ()))) and not any(
        map(exists, condition.get("pathsDoNotExist", ()))
    )


def _parameters(entry: Entry) -> Parameters:
    given = {
        key: str(entry.get(key, "")) for key in ("organization", "repository", "repository_id", "url", "branch", "sha")
    }
    return {
        **given,
        "branchNormalized": normalize(given["branch"]),
        "short_sha": given["sha"][:8],
        "short_sha_7": given["sha"][:7],
        "labels": ",".join(entry.get("labels", ())),
    }
