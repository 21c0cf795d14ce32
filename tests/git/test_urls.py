import pytest

from argoplan.git.mirror import is_network_url
from argoplan.git.refs import resolve
from argoplan.git.urls import identity, relative_to, without_credentials


@pytest.mark.parametrize(
    "spelling",
    [
        "https://Git.Example.com/Acme/GitOps",
        "https://git.example.com:443/acme/gitops.git/",
        "https://robot:token@git.example.com/acme/gitops.git",
        "http://git.example.com/acme/gitops",
        "git@git.example.com:acme/gitops.git",
        "git@git.example.com/acme/gitops",
        "ssh://git@git.example.com:2222/acme/gitops.git",
        "ssh://git@git.example.com:acme/gitops.git",
        " git.example.com/acme/gitops ",
    ],
)
def test_spellings_of_one_repository(spelling):
    assert identity(spelling) == "git.example.com/acme/gitops"


@pytest.mark.parametrize(
    "other",
    [
        "https://git.example.com/acme/gitops-extra.git",
        "https://git.example.com/fork/gitops.git",
        "https://git.example.com:8443/acme/gitops.git",
        "https://git.example.com@other.example.com/acme/gitops.git",
        "git@git.example.com:22/acme/gitops.git",
    ],
)
def test_lookalikes_are_other_repositories(other):
    assert identity(other) != "git.example.com/acme/gitops"


@pytest.mark.parametrize(
    "url", ["file:///etc", "/etc", "../other", "ext::sh -c id", "--upload-pack=id", "ssh://-oProxyCommand=id/x", "a\nb"]
)
def test_only_network_urls_are_fetched(url):
    assert not is_network_url(url)


def test_credentials_are_left_out_of_messages():
    assert without_credentials("at https://me:pw@example.com/x") == "at https://example.com/x"


@pytest.mark.parametrize(
    ("holder", "url", "whole"),
    [
        ("https://example.com/acme/gitops.git", "../charts.git", "https://example.com/acme/charts.git"),
        ("git@example.com:acme/gitops.git", "../../other/charts", "git@example.com:other/charts"),
        ("https://example.com/acme/gitops", "https://example.org/x", "https://example.org/x"),
    ],
)
def test_submodule_urls(holder, url, whole):
    assert relative_to(holder, url) == whole


REFS = {"HEAD": "h", "refs/heads/dev": "d", "refs/tags/v1.0.0": "a", "refs/tags/v1.2.0": "b", "refs/tags/v2.0.0": "c"}


@pytest.mark.parametrize(
    ("revision", "commit"),
    [
        ("", "h"),
        ("dev", "d"),
        ("refs/heads/dev", "d"),
        ("v1.*", "b"),
        ("1.0.0", None),
        ("dev~1", None),
        ("ABCDEF0", "abcdef0"),
    ],
)
def test_target_revisions(revision, commit):
    assert resolve(revision, REFS) == commit
