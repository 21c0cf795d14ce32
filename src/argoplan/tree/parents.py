"""What an app may contain, judged with no render: other apps, Argo CD's settings, or whatever a rule looks for."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from argoplan.argocd.apps import TOOL_SECTIONS, Application, helm_files
from argoplan.argocd.settings import ArgoSettings
from argoplan.discovery.survey import survey
from argoplan.errors import Broken, NotEvaluated
from argoplan.git import urls
from argoplan.git.mirror import is_network_url
from argoplan.git.repositories import GitSide
from argoplan.git.side import Side
from argoplan.git.snapshot import Snapshot
from argoplan.manifests.values import Manifest, canonical, dig_text
from argoplan.model.evaluation import Inputs
from argoplan.model.facts import Summary
from argoplan.model.paths import with_folders
from argoplan.model.tree import AppNode

ListInputs = Callable[[Application, Side, ArgoSettings], Inputs]
Fetch = Callable[[Application, Side, ArgoSettings, Manifest], Snapshot]

_INLINE_FIELDS = frozenset(("values", "valuesObject", "parameters", "patches", "jsonnet", "env"))
_ARGO_WORDS = r"argoproj\.io/v1alpha1|\bappproject\b|\bapplicationsets?\b|argocd\.argoproj\.io/secret-type"


class ParentTest:
    """An app that passes it is rendered even when its inputs did not change."""

    def __init__(self, side: Side) -> None:
        assert isinstance(side, GitSide)
        # The part of a URL that its https and scp forms each hold, whatever comes before and after.
        identities = {urls.identity(url) for url in side.repositories.urls}
        spellings = sorted(identities | {name.replace("/", ":", 1) for name in identities if not name.startswith("/")})
        found = survey(side.snapshot)
        self._telling_paths = with_folders(found.argo_files | found.files_naming(spellings))
        self._telling_text = re.compile("|".join([_ARGO_WORDS, *map(re.escape, spellings)]), re.IGNORECASE)

    def __call__(self, node: AppNode) -> bool:
        if not self._telling_paths.isdisjoint(node.inputs.paths):
            return True
        if node.inputs.remote and node.app.destination.namespace == node.settings.namespace:
            return True
        for source in node.app.sources:
            for tool in TOOL_SECTIONS:
                section = source.get(tool)
                inline = isinstance(section, dict) and not _INLINE_FIELDS.isdisjoint(section)
                if inline and self._telling_text.search(canonical(section)):
                    return True
        return False


def git_sources_elsewhere(app: Application, side: Side) -> list[Manifest]:
    """Those that render a folder of another repository, or of this one at a revision that does not follow."""
    return [
        source
        for source in app.sources
        if source.get("path") and not source.get("chart")
        if (is_network_url(url := dig_text(source, "repoURL")) or side.is_ours(url))
        and not side.follows(url, dig_text(source, "targetRevision"))
    ]


def owners_sources(app: Application, inputs: Inputs, side: GitSide) -> list[Manifest]:
    """Its charts, artifacts, remote bases and value files elsewhere that this repository's owner may have written."""
    found = [each for each in app.sources if each.get("chart") or dig_text(each, "repoURL").startswith("oci://")]
    for each in sorted(inputs.included):
        found.append({"repoURL": each.url, "targetRevision": each.revision, "chart": each.chart, "path": each.path})
    for lender in app.sources:
        if lender.get("ref") and not side.follows(dig_text(lender, "repoURL"), dig_text(lender, "targetRevision")):
            files = (file.partition("/") for source in app.sources for file in helm_files(source))
            found += [lender | {"path": path} for first, _, path in files if first == f"${lender['ref']}"]
    return [each for each in found if _is_near(dig_text(each, "repoURL"), side)]


def _is_near(url: str, side: GitSide) -> bool:
    """It has the name of this repository's owner or its domain, or a host that is no public name."""
    place = url.rpartition("://")[2].lower().removeprefix("git@")
    host = re.split("[:/]", place)[0]
    if re.fullmatch(r"[\d.]+|[^.]+|.*\.(?:local|internal|svc|lan)", host):
        return True
    homes = (urls.identity(each).lower().split("/") for each in side.repositories.urls)
    return any(
        home[0].split(".")[-2:] == host.split(".")[-2:] or home[1] in place for home in homes if home[0] and home[1:]
    )


def summary_of(app: Application, side: Side, settings: ArgoSettings, inputs: ListInputs, fetch: Fetch) -> Summary:
    """It fetches the git sources that are elsewhere, and the owner's others. A chart from a repository stays opaque."""
    assert isinstance(side, GitSide)
    own, elsewhere = inputs(app, side, settings), git_sources_elsewhere(app, side)
    parts = [(side, own)]
    for source in elsewhere:
        try:
            parts.append(_listed_there(app, source, side, settings, inputs))
        except (Broken, NotEvaluated):
            return Summary(opaque=True, makes_apps=True)
    texts, makes_apps = [canonical(app.sources).encode(errors="replace")], False
    for where, listed in parts:
        found = survey(where.snapshot)
        texts += found.texts_below(listed.paths)
        makes_apps |= not found.argo_paths.isdisjoint(listed.paths)
    for source in owners_sources(app, own, side):
        try:
            if source.get("chart") or source["repoURL"].startswith("oci://"):
                makes_apps |= bool(survey(fetch(app, side, settings, source)).argo_files)
            else:
                there, listed = _listed_there(app, source, side, settings, inputs)
                makes_apps |= not survey(there.snapshot).argo_paths.isdisjoint(listed.paths)
        except (Broken, NotEvaluated):
            makes_apps = True
    searched = parts[1:] if len(elsewhere) == len(app.sources) == 1 else parts
    is_plugin = any("plugin" in source for source in app.sources)
    return Summary(tuple(texts), is_plugin or any(listed.remote for _, listed in searched), makes_apps)


def _listed_there(
    app: Application, source: Manifest, side: GitSide, settings: ArgoSettings, inputs: ListInputs
) -> tuple[GitSide, Inputs]:
    """A git source that is elsewhere, fetched and listed as if it were here."""
    there = replace(side, snapshot=side.checkout(source["repoURL"], dig_text(source, "targetRevision")).snapshot)
    spec = app.spec | {"sources": [source | {"repoURL": side.url, "targetRevision": side.branch}]}
    return there, inputs(Application(app.manifest | {"spec": spec}, app.namespace), there, settings)
