"""Which commit a `targetRevision` means, as Argo CD resolves it."""

import re
from collections.abc import Mapping

from argoplan.gotemplate.semver import parse_constraint, parse_version

_COMMIT = re.compile(r"[0-9a-fA-F]{7,64}")
_AMONG_TAGS = re.compile(r"([^\[]+)\[(.+)\]")  # No ref's name has a bracket.


def parse_refs(listing: str) -> dict[str, str]:
    """Lines of `ID<tab>NAME`, as `ls-remote` prints them. An annotated tag gives its commit."""
    refs = {}
    for line in listing.splitlines():
        target, _, name = line.partition("\t")
        refs[name.removesuffix("^{}")] = target
    return refs


def resolve(revision: str, refs: Mapping[str, str]) -> str | None:
    """A branch, tag, full ref or range of tags; else a commit's id, perhaps short. Never `main~1`."""
    revision = revision or "HEAD"
    if among := _AMONG_TAGS.fullmatch(revision):
        prefix, wanted = f"refs/tags/{among[1]}", among[2]
        tags = {f"refs/tags/{name[len(prefix) :]}": target for name, target in refs.items() if name.startswith(prefix)}
        return tags.get(f"refs/tags/{wanted}") if parse_version(wanted) else _highest_tag(wanted, tags)
    if parse_version(revision) is None and (highest := _highest_tag(revision, refs)):
        return highest
    other = () if revision.startswith(("heads/", "tags/")) else (f"refs/{revision}",)  # Only the shortest name counts.
    for name in (revision, f"refs/heads/{revision}", f"refs/tags/{revision}", *other):
        if name in refs:
            return refs[name]
    return revision.lower() if is_commit_id(revision) else None


def among_tags(prefix: str, revision: str) -> str:
    """A source's `tagPrefix` and `targetRevision` as one revision. The prefix counts for versions and ranges only."""
    is_semantic = prefix and revision and (parse_version(revision) or parse_constraint(revision))
    return f"{prefix}[{revision}]" if is_semantic else revision


def is_commit_id(revision: str) -> bool:
    return _COMMIT.fullmatch(revision) is not None


def _highest_tag(revision: str, refs: Mapping[str, str]) -> str | None:
    constraint = parse_constraint(revision)
    if constraint is None:
        return None
    tags = {name.removeprefix("refs/tags/"): target for name, target in refs.items() if name.startswith("refs/tags/")}
    allowed = [version for tag in sorted(tags) if (version := parse_version(tag)) and constraint.allows(version)]
    return tags[max(allowed).original] if allowed else None
