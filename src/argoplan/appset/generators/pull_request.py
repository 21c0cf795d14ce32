"""The pull request generator, on the pull requests of the parameters file."""

from argoplan.appset.functions import slug
from argoplan.appset.generators.context import Context, Values, host_of, passes
from argoplan.appset.given import Entry
from argoplan.appset.parameters import Parameters, Row, row_of
from argoplan.gotemplate import StringList
from argoplan.manifests.values import Manifest

_FILTERED = {"branchMatch": "branch", "targetBranchMatch": "target_branch", "titleMatch": "title"}


def generate(spec: Manifest, where: str, context: Context) -> list[Row]:
    labels = set(host_of(spec, where, context).get("labels", ()))
    values = Values(spec, where, context.syntax)
    return [
        row_of(values.added_to(_parameters(entry, context)))
        for entry in context.given.entries(context.appset.name, "pullRequest", spec)
        if labels.issubset(entry.get("labels", ())) and _is_wanted(entry, spec.get("filters", [{}]), where)
    ]


def _is_wanted(entry: Entry, filters: list[Manifest], where: str) -> bool:
    return any(
        all(passes(condition, name, [entry.get(key, "")], where) for name, key in _FILTERED.items())
        for condition in filters
    )


def _parameters(entry: Entry, context: Context) -> Parameters:
    given = {
        key: str(entry.get(key, "")) for key in ("number", "title", "author", "branch", "target_branch", "head_sha")
    }
    return {
        **given,
        "branch_slug": slug(given["branch"]),
        "target_branch_slug": slug(given["target_branch"]),
        "head_short_sha": given["head_sha"][:8],
        "head_short_sha_7": given["head_sha"][:7],
        **({"labels": StringList(entry.get("labels", ()))} if context.syntax.go else {}),
    }
