"""Which published version a targetRevision means."""

import re
from collections.abc import Iterable

from argoplan.errors import Broken
from argoplan.gotemplate.semver import parse_constraint, parse_version


def is_exact(revision: str) -> bool:
    """Whether it has all three numbers, and so is taken to mean the same content for ever."""
    return parse_version(revision) is not None and re.match(r"v?\d+\.\d+\.\d+", revision) is not None


def is_range(revision: str) -> bool:
    return parse_version(revision) is None and parse_constraint(revision) is not None


def highest(constraint: str, versions: Iterable[str], of: str) -> str:
    """The first of the highest versions that the constraint allows, as it is spelled in `versions`."""
    allowed = parse_constraint(constraint)
    if allowed is None:
        raise Broken(f"{constraint!r} is neither a version nor a range of versions of {of}")
    known = [version for text in versions if (version := parse_version(text))]
    matching = [version for version in known if allowed.allows(version)]
    if not matching:
        raise Broken(f"{of} has no version {constraint}")
    return max(matching).original
