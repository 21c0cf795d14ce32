"""Settles which Argo CD a run answers for. Like every other protection, the version counts from the base."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product

from argoplan.argocd import versions
from argoplan.argocd.versions import Installed, Version
from argoplan.discovery.installed import Install, find_installs
from argoplan.discovery.survey import survey
from argoplan.git.snapshot import Snapshot
from argoplan.model.plan import Problem, Status

_SETTING = "argocd-version"
_INPUT = re.compile(rb"argocd[-_]version.*", re.IGNORECASE)


def settle(
    setting: str, base: Snapshot, head: Snapshot, elsewhere: Iterable[Snapshot], *, is_input: bool
) -> tuple[Installed, list[Problem]]:
    """`elsewhere` are the other repositories that hold roots."""
    own = find_installs(survey(base))
    before = [*own, *(each for snapshot in elsewhere for each in find_installs(survey(snapshot)))]
    stated = versions.parse(setting)
    is_settled = stated is not None and not (is_input and _edits_input(base, head))
    installed = Installed.among([stated] if is_settled else (each.version for each in before))
    if stated:
        installed = installed._replace(version=versions.nearest(stated))
    if head is not base and (own or installed.possible != versions.UNKNOWN.possible):
        installed = _with_upgrades(installed, _versions(own), _versions(find_installs(survey(head))))
    return installed, list(_notices(stated, before)) if stated and is_settled else []


def _versions(installs: list[Install]) -> Counter[Version | None]:
    return Counter(each.version and versions.nearest(each.version) for each in installs)


def _with_upgrades(installed: Installed, before: Counter[Version | None], after: Counter[Version | None]) -> Installed:
    """An upgrade may reach the cluster before the rest of the change does, or after it.

    Installs are counted, since one of several may move to a version that another has already. One that floats
    is taken for the newest.
    """
    if before == after:
        return installed
    sides = (before - after or before), (after - before or after)
    moves = product(*({version or versions.NEWEST for version in side} for side in sides))
    return installed._replace(
        possible=Installed.among([*installed.possible, *(after - before)]).possible,
        upgrades=tuple(sorted((old, new) for old, new in moves if old != new)),
    )


def _edits_input(base: Snapshot, head: Snapshot) -> bool:
    """A pull request's workflow is its own, so an input that it brings is not the base's word."""
    workflows = (path for path in base.changed_files(head) if path.startswith(".github/"))
    return any(_INPUT.findall(base.read(path) or b"") != _INPUT.findall(head.read(path) or b"") for path in workflows)


def _notices(stated: Version, installs: list[Install]) -> Iterator[Problem]:
    if stated > versions.NEWEST:
        message = f"Argo CD {stated} is newer than any that this argoplan knows, so it is taken for {versions.NEWEST}."
        yield Problem("Config", _SETTING, message, status=Status.NOTICE)
    if others := [
        each for each in installs if each.version and versions.nearest(each.version) != versions.nearest(stated)
    ]:
        other, is_one_of_several = others[0], len(others) < len(installs)
        message = f"{_SETTING} is {stated}, but {other.file} installs Argo CD {other.version}. The setting counts."
        yield Problem("Config", _SETTING, message, other.file, status=Status.NOTICE, standing=is_one_of_several)
