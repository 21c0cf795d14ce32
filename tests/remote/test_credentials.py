import base64
import json
import os

import pytest

from argoplan.remote.credentials import Credentials

LISTED = """
    charts.example.com everyone pass one
    https://charts.example.com/team team two
    http://plain.example.com:8080 plain three
    oci://docker.io/acme hub four
    https://git.example.com/acme/infra.git git five
    forked.example.com robot
"""


def login_for(url, **environ):
    return Credentials({name: str(value) for name, value in environ.items()}, lambda url: True).for_url(url)


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content))


@pytest.mark.parametrize(
    ("url", "user"),
    [
        pytest.param("https://CHARTS.example.com:443/x", "everyone", id="host in any spelling"),
        pytest.param("oci://charts.example.com/x", "everyone", id="registry on that host"),
        pytest.param("https://charts.example.com/team/stable", "team", id="longest prefix"),
        pytest.param("https://charts.example.com/teams", "everyone", id="prefix of whole names"),
        pytest.param("https://charts.example.com/team/%2e%2e/x", "everyone", id="path that climbs"),
        pytest.param("http://charts.example.com", None, id="not in clear"),
        pytest.param("http://plain.example.com:8080/x", "plain", id="in clear if listed so"),
        pytest.param("https://charts.example.com:8443", None, id="other port"),
        pytest.param("https://charts.example.com.other.example", None, id="longer host"),
        pytest.param("https://sub.charts.example.com", None, id="subdomain"),
        pytest.param("https://charts.example.com@other.example", None, id="host as a user name"),
        pytest.param("https://other.example\\@charts.example.com", None, id="backslash"),
        pytest.param("registry-1.docker.io/acme/web", "hub", id="names of Docker Hub"),
        pytest.param("https://git.example.com/acme/infra", "git", id="with or without .git"),
        pytest.param("https://git.example.com/acme/other", None, id="other repository"),
        pytest.param("ssh://git@charts.example.com/x", None, id="ssh"),
        pytest.param("git@charts.example.com:x/y", None, id="scp form"),
        pytest.param("https://forked.example.com", None, id="secret left empty"),
    ],
)
def test_variable(url, user):
    login = login_for(url, ARGOPLAN_CREDENTIALS=LISTED)
    assert (login and login[0]) == user


def test_password_may_hold_spaces():
    assert login_for("charts.example.com", ARGOPLAN_CREDENTIALS=LISTED) == ("everyone", "pass one")


def test_nothing_is_given_without_permission():
    assert Credentials({"ARGOPLAN_CREDENTIALS": LISTED}, lambda url: False).for_url("charts.example.com") is None


@pytest.mark.parametrize(
    ("variable", "value", "file"),
    [
        ("XDG_CONFIG_HOME", "", "helm/repositories.yaml"),
        ("HELM_CONFIG_HOME", "", "repositories.yaml"),
        ("HELM_REPOSITORY_CONFIG", "mine.yaml", "mine.yaml"),
    ],
)
def test_helm_repositories(tmp_path, variable, value, file):
    write(tmp_path / file, "repositories:\n- {url: 'https://charts.example.com/team/', username: me, password: pw}")
    environ = {variable: tmp_path / value}
    assert login_for("https://charts.example.com/team", **environ) == ("me", "pw")
    assert login_for("https://charts.example.com/other", **environ) is None
    listed = "https://charts.example.com/team first pw"
    assert login_for("https://charts.example.com/team", ARGOPLAN_CREDENTIALS=listed, **environ) == ("first", "pw")


@pytest.mark.parametrize(
    ("server", "entry", "url"),
    [
        ("registry.example.com", {"auth": base64.b64encode(b"me:p:w").decode()}, "registry.example.com/charts"),
        ("https://registry.example.com/v2/", {"username": "me", "password": "p:w"}, "oci://registry.example.com/a"),
        ("https://index.docker.io/v1/", {"auth": "bWU6", "identitytoken": "p:w"}, "docker.io/acme"),
    ],
)
def test_docker_config_is_for_its_registries_only(tmp_path, server, entry, url):
    write(tmp_path / ".docker/config.json", {"auths": {server: entry}})
    assert login_for(url, HOME=tmp_path) == ("me", "p:w")
    assert login_for("other.example/charts", HOME=tmp_path) is None
    assert login_for("https://registry.example.com/charts", HOME=tmp_path) is None


@pytest.mark.parametrize("config", [{"credsStore": "vault"}, {"credHelpers": {"registry.example.com": "vault"}}])
def test_credential_helper_is_asked_once_for_a_host(tmp_path, config):
    write(tmp_path / "config.json", config)
    helper = tmp_path / "docker-credential-vault"
    write(helper, f"""#!/bin/sh\necho "$1 $(cat)" >> "{tmp_path}/calls"\necho '{{"Username": "me", "Secret": "pw"}}'""")
    helper.chmod(0o755)
    environ = {"DOCKER_CONFIG": str(tmp_path), "PATH": f"{tmp_path}:{os.defpath}"}
    credentials = Credentials(environ, lambda url: True)
    assert {credentials.for_url(f"registry.example.com/{name}") for name in "ab"} == {("me", "pw")}
    assert (tmp_path / "calls").read_text() == "get registry.example.com\n"


@pytest.mark.parametrize(
    "content", ["", "{", "[1]", '{"auths": {"registry.example.com": {"auth": "a"}}}', '{"credsStore": "absent"}']
)
def test_unusable_files_give_no_login(tmp_path, content):
    write(tmp_path / "config.json", content)
    write(tmp_path / "repositories.yaml", content)
    assert login_for("registry.example.com", DOCKER_CONFIG=tmp_path, HELM_CONFIG_HOME=tmp_path) is None
