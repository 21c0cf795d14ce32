"""Searches a snapshot for the settings that no root or app renders, as when Terraform installs Argo CD."""

import re
from contextlib import suppress
from functools import partial

from argoplan.discovery.paths import MANIFEST_SUFFIXES, aside_folder, folder_of, join
from argoplan.discovery.settings.declared import Declared
from argoplan.discovery.survey import Mark, Survey
from argoplan.errors import Broken
from argoplan.git.snapshot import Snapshot
from argoplan.manifests.load import decode, load_documents

_WORDS = re.compile(rb"argocd-cm|ArgoCD|ConfigManagementPlugin|configs")
_BULKY_KIND = re.compile(rb"\nkind: (?:CustomResourceDefinition|Deployment|StatefulSet)\r?\n")


def search_settings(survey: Survey) -> dict[str, Declared]:
    """By file, for the files that declare any. Later ones win: overlays over bases, values over a chart's own."""
    snapshot = survey.snapshot
    paths = (
        path
        for path in survey.marked(Mark.SETTINGS)
        if path.endswith((*MANIFEST_SUFFIXES, "Kustomization")) and not aside_folder(folder_of(path), snapshot)
    )
    found = {path: _declared(text, folder_of(path), snapshot) for path, text in survey.texts(paths)}
    return {path: found[path] for path in sorted(found, key=_precedence) if found[path] != Declared()}


def _precedence(path: str) -> tuple[bool, bool, bool, str]:
    *folders, name = path.split("/")
    return "charts" not in folders[1:], {"base", "bases"}.isdisjoint(folders), name != "values.yaml", path


def _declared(text: bytes, folder: str, snapshot: Snapshot) -> Declared:
    declared = Declared()
    for piece in text.split(b"\n---"):
        if _WORDS.search(piece) and not _BULKY_KIND.search(piece):
            with suppress(Broken):
                values = [document.value for document in load_documents(piece)]
                declared.read(values, partial(_read_file, snapshot, folder))
    return declared


def _read_file(snapshot: Snapshot, folder: str, name: str) -> str | None:
    with suppress(Broken):
        if (data := snapshot.read(join(folder, name))) is not None:
            return decode(data)
    return None
