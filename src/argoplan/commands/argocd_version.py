"""Settles which Argo CD a run answers for. Like every other protection, the version counts from the base."""

import re
from collections.abc import Iterator

from argoplan.argocd import versions
from argoplan.argocd.versions import Installed, Version
from argoplan.discovery.installed import Install, find_installs
from argoplan.discovery.survey import survey
from argoplan.git.snapshot import Snapshot
from argoplan.model.plan import Problem, Status

_SETTING = "argocd-version"
_INPUT = re.compile(rb"argocd[-_]version.*", re.IGNORECASE)


def settle(setting: str, base: Snapshot, head: Snapshot, *, is_input: bool) -> tuple[Installed, list[Problem]]:
    before = find_installs(survey(base))
    stated = versions.parse(setting)
    if stated and not (is_input and _edits_input(base, head)):
        return Installed.among([stated]), list(_notices(stated, before))
    installed = Installed.among(each.version for each in before)
    if head is not base and installed.possible != versions.UNKNOWN.possible:
        # An upgrade may reach the cluster before the rest of the change does, or after it.
        after = find_installs(survey(head))
        either = Installed.among(each.version for each in (*before, *after))
        installed = installed._replace(possible=either.possible)
    return (installed._replace(version=versions.nearest(stated)) if stated else installed), []


def _edits_input(base: Snapshot, head: Snapshot) -> bool:
    """A pull request's workflow is its own, so an input that it brings is not the base's word."""
    workflows = (path for path in base.changed_files(head) if path.startswith(".github/"))
    return any(_INPUT.findall(base.read(path) or b"") != _INPUT.findall(head.read(path) or b"") for path in workflows)


def _notices(stated: Version, installs: list[Install]) -> Iterator[Problem]:
    if stated > versions.NEWEST:
        message = f"Argo CD {stated} is newer than any that this argoplan knows, so it is taken for {versions.NEWEST}."
        yield Problem("Config", _SETTING, message, status=Status.NOTICE)
    found = Installed.among(each.version for each in installs)
    if versions.nearest(stated) not in found.possible:
        other = installs[0]
        message = f"{_SETTING} is {stated}, but {other.file} installs Argo CD {other.version}. The setting counts."
        yield Problem("Config", _SETTING, message, other.file, status=Status.NOTICE)
