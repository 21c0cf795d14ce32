"""What an app may contain, judged with no render: other apps, Argo CD's settings, or whatever a rule looks for."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from argoplan.argocd.apps import TOOL_SECTIONS, Application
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


def own_charts(app: Application, side: GitSide) -> list[Manifest]:
    """Its charts and OCI artifacts that this repository's owner may have made, to judge by where they are."""
    packaged = (each for each in app.sources if each.get("chart") or dig_text(each, "repoURL").startswith("oci://"))
    return [each for each in packaged if _is_near(dig_text(each, "repoURL"), side)]


def _is_near(url: str, side: GitSide) -> bool:
    """It has the name of this repository's owner or its domain, or a host that is no public name."""
    place = url.rpartition("://")[2].lower()
    host = re.split("[:/]", place)[0]
    if re.fullmatch(r"[\d.]+|[^.]+|.*\.(?:local|internal|svc|lan)", host):
        return True
    homes = (urls.identity(each).lower().split("/") for each in side.repositories.urls)
    return any(
        home[0].split(".")[-2:] == host.split(".")[-2:] or home[1] in place for home in homes if home[0] and home[1:]
    )


def summary_of(app: Application, side: Side, settings: ArgoSettings, inputs: ListInputs, fetch: Fetch) -> Summary:
    """It fetches the git sources that are elsewhere, and the owner's charts. A chart from a repository stays opaque."""
    assert isinstance(side, GitSide)
    own, elsewhere = inputs(app, side, settings), git_sources_elsewhere(app, side)
    parts = [(side, own)]
    for source in elsewhere:
        try:
            there = replace(
                side, snapshot=side.checkout(source["repoURL"], dig_text(source, "targetRevision")).snapshot
            )
        except (Broken, NotEvaluated):
            return Summary(opaque=True, makes_apps=True)
        spec = app.spec | {"sources": [source | {"repoURL": side.url, "targetRevision": side.branch}]}
        parts.append((there, inputs(Application(app.manifest | {"spec": spec}, app.namespace), there, settings)))
    texts, makes_apps = [canonical(app.sources).encode(errors="replace")], False
    for where, listed in parts:
        found = survey(where.snapshot)
        texts += found.texts_below(listed.paths)
        makes_apps |= not found.argo_paths.isdisjoint(listed.paths)
    try:
        makes_apps |= any(survey(fetch(app, side, settings, chart)).argo_files for chart in own_charts(app, side))
    except (Broken, NotEvaluated):
        makes_apps = True
    searched = parts[1:] if len(elsewhere) == len(app.sources) == 1 else parts
    is_plugin = any("plugin" in source for source in app.sources)
    return Summary(tuple(texts), is_plugin or any(listed.remote for _, listed in searched), makes_apps)
