"""Where Argo CD's glob dialects agree, and where they part."""

import pytest

from argoplan.argocd.globs import Dialect, matches


@pytest.mark.parametrize(
    ("pattern", "text", "dialects"),
    [
        ("a/b", "a/b", "GOBWAS GOBWAS_URL GO GIT DOUBLESTAR"),
        ("a*", "a/b", "GOBWAS GIT"),
        ("*b", "a/b", "GOBWAS GIT"),
        ("a?b", "a/b", "GOBWAS GIT"),
        ("a**b", "a/b", "GOBWAS GOBWAS_URL GIT"),
        ("a/**/b", "a/b", "DOUBLESTAR"),
        ("a/**", "a/b/c", "GOBWAS GOBWAS_URL GIT DOUBLESTAR"),
        ("{a,{b,c}}", "c", "GOBWAS GOBWAS_URL DOUBLESTAR"),
        ("{a,b}", "{a,b}", "GO GIT"),
        ("[!a]", "b", "GOBWAS GOBWAS_URL GIT DOUBLESTAR"),
        ("[^a]", "b", "GO GIT DOUBLESTAR"),
        ("[[:digit:]]", "7", "GIT"),
        ("\\*é?", "*éü", "GOBWAS GOBWAS_URL GO GIT DOUBLESTAR"),
        ("[a", "[a", ""),
        ("*a" * 50 + "b", "a" * 200, ""),
    ],
)
def test_dialects(pattern, text, dialects):
    assert [dialect.name for dialect in Dialect if matches(pattern, text, dialect)] == dialects.split()
