"""Versions and ranges through their own interface. test_against_go.py compares generated ones with Go's."""

import pytest

from argoplan.gotemplate.semver import parse_constraint, parse_version


@pytest.mark.parametrize(
    ("constraint", "allowed", "refused"),
    [
        ("1.2.3", "v1.2.3+build", "1.2.4"),
        ("*", "9.0.0", "9.0.0-rc.1"),
        ("1.x", "1.9.0", "2.0.0"),
        ("~1.2.3", "1.2.9", "1.3.0"),
        ("^1.2", "1.9.0", "2.0.0"),
        ("^0.2.3", "0.2.9", "0.3.0"),
        ("^0.0.3", "0.0.3", "0.0.4"),
        (">1.2", "1.3.0", "1.2.9"),
        ("<=1.2", "1.2.9", "1.3.0"),
        ("!=1.x", "2.0.0", "1.4.0"),
        ("1.2 - 1.4", "1.4.9", "1.5.0"),
        (">=1.0.0-0, <2", "1.5.0-rc.1", "2.0.0"),
        ("<1 || >=3.0.0-0", "3.0.0-rc.1", "0.5.0-rc.1"),
    ],
)
def test_constraint(constraint, allowed, refused):
    parsed = parse_constraint(constraint)
    assert (parsed.allows(parse_version(allowed)), parsed.allows(parse_version(refused))) == (True, False)


@pytest.mark.parametrize("text", ["", "main", "HEAD", "1.2.3.4", ">", "1 ||", "1.2.3-01", "\u0661", "1 " * 5000])
def test_not_a_constraint(text):
    assert parse_constraint(text) is None


@pytest.mark.parametrize("text", ["", "V1", "1.x", "1.2.3\n", "1.2.3-", "1.2.3-01", str(2**64), "9" * 5000])
def test_not_a_version(text):
    assert parse_version(text) is None


def test_versions_sort_by_precedence_and_keep_their_spelling():
    ordered = ["0.9", "1.0.0-2", "1.0.0-10", "1.0.0-alpha", "1.0.0-alpha.1", "v1", "01.2.0+b", "1.10.0"]
    assert [version.original for version in sorted(map(parse_version, reversed(ordered)))] == ordered
