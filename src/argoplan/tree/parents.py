"""Which apps may make other apps or Argo CD's settings, and so are opened even when their inputs did not change."""

import re
from collections.abc import Sequence

from argoplan.argocd.apps import TOOL_SECTIONS
from argoplan.discovery.survey import survey
from argoplan.git import urls
from argoplan.git.snapshot import Snapshot
from argoplan.manifests.values import canonical
from argoplan.model.paths import with_folders
from argoplan.model.tree import AppNode

_INLINE_FIELDS = frozenset(("values", "valuesObject", "parameters", "patches", "jsonnet", "env"))
_ARGO_WORDS = r"argoproj\.io/v1alpha1|\bappproject\b|\bapplicationsets?\b|argocd\.argoproj\.io/secret-type"


class ParentTest:
    def __init__(self, snapshot: Snapshot, own_urls: Sequence[str]) -> None:
        spellings = _spellings(own_urls)
        found = survey(snapshot)
        self._telling_paths = with_folders(found.argo_files | found.files_naming(spellings))
        self._telling_text = re.compile("|".join([_ARGO_WORDS, *map(re.escape, spellings)]), re.IGNORECASE)

    def may_have_children(self, node: AppNode) -> bool:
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


def _spellings(own_urls: Sequence[str]) -> tuple[str, ...]:
    """The part of a URL that its https and scp forms each hold, whatever comes before and after."""
    identities = {urls.identity(url) for url in own_urls}
    return tuple(sorted(identities | {name.replace("/", ":", 1) for name in identities if not name.startswith("/")}))
