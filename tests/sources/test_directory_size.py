"""Argo CD's limit on the manifests of one directory source."""

import pytest
from support.sources import CONFIG

from argoplan.errors import Broken

SETTING = "reposerver.max.combined.directory.manifests.size"


def padded(size, start=CONFIG):
    return f"{start}\n#".ljust(size, "x")


@pytest.mark.parametrize(("limit", "size"), [("", 10_000_000), ("1k", 1000), ("1Ki", 1024)])
def test_up_to_the_limit_and_not_a_byte_more(ask, limit, size):
    files = {"shop/a.yaml": padded(200), "shop/b.yaml": "-> ../b", "b": padded(size - 200)}
    assert len(ask(files, params={SETTING: limit}).manifests()) == 2
    with pytest.raises(Broken, match=f"larger than Argo CD's limit of {limit or '10M'}.*{SETTING}"):
        ask(files | {"shop/c.yml": "#"}, params={SETTING: limit}).manifests()


def test_what_does_not_count(ask):
    files = {f"shop/{name}": padded(2000) for name in ("excluded.yaml", "below/a.yaml", "README.md")}
    files["shop/skipped.yaml"] = padded(2000, "# +argocd:skip-file-rendering")
    files["shop/a.jsonnet"] = padded(2000, "{apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: 'a'}}")
    assert len(ask(files, {"directory": {"exclude": "excluded.yaml"}}, params={SETTING: "1k"}).manifests()) == 1


def test_no_limit_and_a_bad_one(ask):
    assert ask({"shop/a.yaml": CONFIG}, params={SETTING: "0"}).manifests()
    with pytest.raises(Broken, match="'10MB', which is not a quantity"):
        ask({"shop/a.yaml": CONFIG}, params={SETTING: "10MB"}).manifests()


@pytest.mark.parametrize("source", [{}, {"repoURL": "https://git.example.com/other.git"}], ids=["here", "elsewhere"])
def test_the_limit_is_an_input(ask, source):
    default, same, lower = (
        ask({"shop/a.yaml": CONFIG}, source, params=params).inputs().fingerprint
        for params in ({}, {SETTING: "10M"}, {SETTING: "1M"})
    )
    assert default == same != lower
