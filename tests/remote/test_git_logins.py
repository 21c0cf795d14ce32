"""A login serves a repository that the app names by its SSH URL. Tests may not use SSH, so only HTTP can succeed."""

import pytest
from support.inprocess import messages, plan_of
from support.repos import application, build, changes, config_map
from support.servers import LOGIN

from argoplan.config.merge import TrustPolicy
from argoplan.remote.credentials import Credentials

SCP = "git@127.0.0.1:acme/web.git"


@pytest.fixture
def other(tmp_path, private_site):
    """Served as plain files, which git can fetch from."""
    repo = build(tmp_path / "other", f"-- web/cm.yaml --\n{config_map('web')}")
    repo.git("update-server-info")
    files = (file for file in (repo.path / ".git").rglob("*") if file.is_file())
    private_site.pages = {f"/acme/web.git/{file.relative_to(repo.path / '.git')}": file.read_bytes() for file in files}
    return repo


def adding(tmp_path, url, named):
    repo = build(tmp_path / "own", f"-- sources.txt --\nurl: {named}")
    repo.git("checkout", "-qb", "pr")
    repo.commit({"apps/web.yaml": application("web", source={"repoURL": url})})
    return plan_of(repo, request={"trust": TrustPolicy(in_workflow=True)})


@pytest.mark.parametrize("url", [SCP, "ssh://git@127.0.0.1:2222/acme/web.git"])
@pytest.mark.parametrize("is_named", [True, False])
def test_over_http_and_only_if_the_base_names_it(tmp_path, monkeypatch, private_site, other, url, is_named):
    monkeypatch.setenv("ARGOPLAN_CREDENTIALS", " ".join((f"{private_site.url}/acme", *LOGIN)))
    plan = adding(tmp_path, url, url if is_named else url.replace("web", "web-ui"))
    if is_named:
        assert changes(plan) == {"web": "added +ConfigMap/web"}, messages(plan["errors"])
    else:
        assert (plan["outcome"], private_site.requests) == ("failure", [])


def test_what_git_reached_without_the_login_it_still_reaches(tmp_path, monkeypatch, private_site, other):
    monkeypatch.setenv("ARGOPLAN_CREDENTIALS", f"{private_site.url} robot wrong")
    (tmp_path / "gitconfig").write_text(f'[url "{other.path.as_uri()}"]\ninsteadOf = {SCP}\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    assert changes(adding(tmp_path, SCP, SCP)) == {"web": "added +ConfigMap/web"}
    assert private_site.requests


@pytest.mark.parametrize(
    ("line", "url", "address"),
    [
        ("example.com", "git@example.com:Acme/web.git", "https://example.com/Acme/web.git"),
        ("https://example.com/acme", "git@example.com/acme/web", "https://example.com/acme/web"),
        ("https://example.com:8443", "ssh://git@example.com:22/acme/web", "https://example.com:8443/acme/web"),
        ("example.com:5050 a b\nexample.com", "git@example.com:42/web", "https://example.com/42/web"),
        ("git@example.com:acme/web.git", "git@example.com:acme/web", "https://example.com/acme/web"),
        ("https://example.com/acme", "git@example.com:other/web", None),
        ("https://example.com/acme", "git@example.com:acme/../other/web", None),
        ("https://example.com", "git@example.com.invalid:acme/web", None),
        ("https://example.com", "git://example.com/acme/web", None),
    ],
)
def test_which_line_serves_an_ssh_url(line, url, address):
    credentials = Credentials({"ARGOPLAN_CREDENTIALS": " ".join((line, *LOGIN))}, lambda url: True)
    assert credentials.for_git(url) == (address and (address, LOGIN))
