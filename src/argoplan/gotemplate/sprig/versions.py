"""Sprig's semantic versions."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from argoplan.gotemplate.budget import spend
from argoplan.gotemplate.errors import TemplateError, excerpt
from argoplan.gotemplate.semver import Version, parse_constraint, parse_version
from argoplan.gotemplate.values import Typed, Uint64


class VersionValue(Typed):
    """What `IncMajor` and the like give. Go keeps `Original` and the comparisons for the pointer."""

    go_type = "semver.Version"
    kind = "struct"
    methods: ClassVar[Mapping[str, Callable[..., Any]]] = {
        "Major": lambda self: Uint64(self.version.major),
        "Minor": lambda self: Uint64(self.version.minor),
        "Patch": lambda self: Uint64(self.version.patch),
        "Prerelease": lambda self: self.version.prerelease,
        "Metadata": lambda self: self.version.metadata,
        "String": lambda self: self.string(),
        "IncMajor": lambda self: self.release(self.version.major + 1, 0, 0),
        "IncMinor": lambda self: self.release(self.version.major, self.version.minor + 1, 0),
        "IncPatch": lambda self: self.release(
            self.version.major, self.version.minor, self.version.patch + (not self.version.prerelease)
        ),
    }

    def __init__(self, version: Version) -> None:
        self.version = version

    def __eq__(self, other: object) -> bool:
        return isinstance(other, VersionValue) and self.version.original == other.version.original

    def __hash__(self) -> int:
        return hash(self.version.original)

    def string(self) -> str:
        return str(self.version)

    def copied(self) -> "VersionValue":
        """`deepCopy` cannot see private fields, and a version has no others."""
        return type(self)(Version((0, 0, 0), "", "", ""))

    def as_json(self) -> str:
        return self.string()

    def release(self, major: int, minor: int, patch: int) -> "VersionValue":
        return self._derived(Version((major % 2**64, minor % 2**64, patch % 2**64), "", "", ""))

    def with_prerelease(self, prerelease: str) -> "VersionValue":
        return self._derived(Version(self.version.rank[0], prerelease, self.version.metadata, ""))

    def with_metadata(self, metadata: str) -> "VersionValue":
        return self._derived(Version(self.version.rank[0], self.version.prerelease, metadata, ""))

    def _derived(self, wanted: Version) -> "VersionValue":
        version = _parse("v" * self.version.original.startswith("v") + str(wanted))
        if version.prerelease != wanted.prerelease:
            raise TemplateError("invalid prerelease string")
        return VersionValue(version)


class VersionPointer(VersionValue):
    go_type = "*semver.Version"
    kind = "ptr"


def _comparison(verdict: Callable[[int], Any]) -> Callable[..., Any]:
    def compare(this: VersionPointer, other: VersionPointer) -> Any:
        spend(len(this.version.prerelease) // 8)
        return verdict((this.version > other.version) - (this.version < other.version))

    return compare


VersionValue.methods = {
    **VersionValue.methods,
    "SetPrerelease": VersionValue.with_prerelease,
    "SetMetadata": VersionValue.with_metadata,
}
VersionPointer.methods = {
    **VersionValue.methods,
    "Original": lambda self: self.version.original,
    "Compare": _comparison(lambda order: order),
    "Equal": _comparison(lambda order: order == 0),
    "LessThan": _comparison(lambda order: order < 0),
    "LessThanEqual": _comparison(lambda order: order <= 0),
    "GreaterThan": _comparison(lambda order: order > 0),
    "GreaterThanEqual": _comparison(lambda order: order >= 0),
}


def _parse(text: str) -> Version:
    spend(4 + len(text) // 2)
    version = parse_version(text)
    if version is None:
        raise TemplateError(f'invalid semantic version "{excerpt(text)}"')
    return version


def _semver(text: str) -> VersionPointer:
    return VersionPointer(_parse(text))


def _semver_compare(constraint_text: str, version_text: str) -> bool:
    spend(4 * len(constraint_text))
    constraint = parse_constraint(constraint_text)
    if constraint is None:
        raise TemplateError(f"improper constraint: {excerpt(constraint_text)}")
    return constraint.allows(_parse(version_text))


FUNCTIONS: dict[str, Callable[..., Any]] = {"semver": _semver, "semverCompare": _semver_compare}
