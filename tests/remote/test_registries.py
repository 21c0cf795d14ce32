import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import servers
from support.inprocess import messages, plan_of
from support.programs import require
from support.repos import application, build
from support.servers import CHART_LAYER, FILES_LAYER, LOGIN, Reply, basic, chart_archive, tar_of, tgz_of

from argoplan.errors import Broken, NotEvaluated
from argoplan.remote.archives import digest_of
from argoplan.tools.process import clean_environment


@pytest.fixture(scope="module")
def public():
    with servers.registry() as registry:
        for version in ("1.0.0", "1.2.0", "1.10.0+build.5", "2.0.0-rc.1"):
            registry.add_chart("charts/web", version)
        yield registry


@pytest.fixture(scope="module")
def private():
    with servers.registry(private=True) as registry:
        registry.add_chart("charts/web", "1.0.0")
        yield registry


@pytest.mark.parametrize("scheme", ["", "oci://"])
@pytest.mark.parametrize(
    ("wanted", "published"),
    [("1.2.0", "1.2.0"), ("<1.5", "1.2.0"), ("*", "1.10.0+build.5"), ("1.10.0+build.5", "1.10.0+build.5")],
)
def test_chart_by_version_or_range(public, new_run, scheme, wanted, published):
    chart = new_run().chart(f"{scheme}{public.host}/charts", "web", wanted)
    assert (chart.version, chart.archive, chart.private) == (published, chart_archive("web", published), False)


@pytest.mark.parametrize("wanted", ["1.2.0", "v1.2.0", "1.2", "1.x", "1.10.0", "latest", "3.0.0"])
def test_same_archive_or_failure_as_helm(public, new_run, tmp_path, wanted):
    argv = [require("helm"), "pull", f"oci://{public.host}/charts/web", "--version", wanted, "--plain-http"]
    subprocess.run(argv, cwd=tmp_path, env=clean_environment(tmp_path), capture_output=True)
    try:
        ours = [new_run().chart(f"{public.host}/charts", "web", wanted).archive]
    except Broken:
        ours = []
    assert ours == [file.read_bytes() for file in tmp_path.glob("*.tgz")]


def test_what_helm_pushed_with_its_own_login(private, new_run, tmp_path):
    (tmp_path / "db.tgz").write_bytes(chart_archive("db", "0.1.0"))
    for arguments in (
        ["registry", "login", private.host, "--username", LOGIN[0], "--password", LOGIN[1]],
        ["push", "db.tgz", f"oci://{private.host}/team"],
    ):
        argv = [require("helm"), *arguments, "--plain-http"]
        subprocess.run(argv, cwd=tmp_path, env=clean_environment(tmp_path), check=True, capture_output=True)
    chart = new_run(HOME=str(tmp_path)).chart(private.host, "team/db", "0.x")
    assert (chart.snapshot.files(), chart.private) == (["Chart.yaml"], True)


@pytest.mark.parametrize(
    ("name", "version", "message"),
    [
        ("web", "9.0.0", "web:9.0.0 does not exist"),
        ("web", "^9", "has no version"),
        ("db", "1.x", "db does not exist"),
        ("Web", "1.0.0", "not a valid name"),
        ("../other/web", "1.0.0", "not a valid name"),
        ("web?x", "1.0.0", "not a valid name"),
    ],
)
def test_missing_chart_is_broken(public, new_run, name, version, message):
    with pytest.raises(Broken, match=message):
        new_run().chart(f"{public.host}/charts", name, version)


def test_index_may_link_to_a_registry(public, site, new_run):
    archive = site.add_chart("web", "1.2.0", link=f"oci://{public.host}/charts/web:1.2.0")
    assert new_run().chart(site.url, "web", "1.x").archive == archive
    assert site.paths == ["/index.yaml"]


def test_private_chart_and_artifact_are_never_kept(private, new_run, cached_files):
    remotes = new_run(private.host)
    assert remotes.chart(f"{private.host}/charts", "web", "1.0.0").private
    assert remotes.artifact(f"oci://{private.host}/charts/web", "1.0.0").private
    assert cached_files() == []


def test_private_registry_refuses(private, new_run):
    for remotes, advice in [
        (new_run(), "ARGOPLAN_CREDENTIALS"),
        (new_run(private.host, login=("robot", "wrong")), "Check the credentials"),
        (new_run(private.host, may_authenticate=lambda url: False), "No credentials were sent"),
    ]:
        with pytest.raises(NotEvaluated, match=advice):
            remotes.chart(f"{private.host}/charts", "web", "1.0.0")


def test_permission_is_asked_for_the_repo_url(private, new_run):
    url = f"{private.host}/charts"
    assert new_run(private.host, may_authenticate=url.__eq__).chart(url, "web", "1.0.0").private


def test_permission_for_a_host_does_not_reach_every_folder_of_it(private, new_run):
    def pull(*named):
        return new_run(private.host, may_authenticate=named.__contains__).chart(private.host, "charts/web", "1.0.0")

    assert pull(private.host, "charts/web").private
    assert pull(f"{private.host}/charts").private
    with pytest.raises(NotEvaluated, match="No credentials were sent"):
        pull(private.host, "team/web")


def test_public_chart_is_kept_even_with_a_login_for_its_host(public, new_run, cached_files):
    assert not new_run(public.host).chart(f"{public.host}/charts", "web", "1.0.0").private
    assert len(cached_files()) == 1


def test_artifact_by_tag_digest_and_range(public, new_run):
    digest = public.push(
        "manifests", "1.4.0", [(FILES_LAYER, tgz_of({"./prod/a.yaml": "kind: A"})), ("text/plain", b"x")]
    )
    for revision in ("1.4.0", digest, "1.x", ">=1.0.0 <2"):
        checkout = new_run().artifact(f"oci://{public.host}/manifests", revision)
        assert (checkout.snapshot.read("prod/a.yaml"), checkout.revision) == (b"kind: A", digest)


def test_artifact_that_is_a_chart_has_the_chart_at_its_root(public, new_run):
    for _ in ("cold", "warm"):
        assert new_run().artifact(f"oci://{public.host}/charts/web", "1.0.0").snapshot.files() == ["Chart.yaml"]


@pytest.mark.parametrize("tag", ["latest", "1.x", "1.2"])
def test_moving_tag_is_read_again_on_each_run(public, new_run, tag):
    for content in (b"old", b"new"):
        public.push("moving", tag, [("application/vnd.oci.image.layer.v1.tar", tar_of({"a": content}))])
        assert new_run().artifact(f"oci://{public.host}/moving", tag).snapshot.read("a") == content


def test_a_tag_that_is_pushed_again_is_fetched_again_and_a_digest_needs_no_registry(new_run):
    with servers.registry() as registry:
        url = f"oci://{registry.host}/files"
        for text in ("1", "2"):
            archive = registry.add_chart("web", "1.0.0", {"values.yaml": f"a: {text}"})
            digest = registry.push("files", "1.0.0", [(FILES_LAYER, tgz_of({"a": text}))])
            assert new_run().chart(registry.host, "web", "1.0.0").archive == archive
            assert new_run().artifact(url, "1.0.0").snapshot.read("a") == text.encode()
    assert new_run().artifact(url, digest).snapshot.read("a") == b"2"


@pytest.mark.parametrize("count", [0, 2])
def test_artifact_needs_one_layer_of_files(public, new_run, count):
    public.push(f"layers{count}", "v1", [("text/plain", b"x"), *[(FILES_LAYER, tgz_of({"a": "1"}))] * count])
    with pytest.raises(Broken, match="must have one layer of files"):
        new_run().artifact(f"oci://{public.host}/layers{count}", "v1")
    with pytest.raises(Broken, match="not a Helm chart"):
        new_run().chart(public.host, f"layers{count}", "v1")


@pytest.mark.parametrize("revision", ["", "../../x", "a?b", "-a"])
def test_revision_stays_data(public, new_run, revision):
    with pytest.raises(Broken, match="not a valid tag or digest"):
        new_run().artifact(f"oci://{public.host}/charts/web", revision)


ARCHIVE = chart_archive("web", "1.0.0")
BLOB = f"/v2/web/blobs/{digest_of(ARCHIVE)}"


def serve_with_tokens(site, realm, *, is_private):
    """What the large registries do and docker-registry alone does not: tokens, and tags in pages."""
    challenge = {"WWW-Authenticate": f'Bearer realm="{realm.url}/token",service="tests",scope="repository:web:pull"'}
    accepted = ["Bearer member"] if is_private else ["Bearer member", "Bearer stranger"]

    def guarded(page):
        return lambda request: page(request) if request.authorization in accepted else Reply(401, headers=challenge)

    def token(request):
        assert request.path == "/token?service=tests&scope=repository%3Aweb%3Apull"
        holder = {None: "stranger", basic(LOGIN): "member"}.get(request.authorization)
        return json.dumps({"token": holder}).encode() if holder else Reply(401)

    def tags(request):
        if "last=" in request.path:
            return b'{"tags": ["1.0.0"]}'
        return Reply(200, b'{"tags": ["0.9.0"]}', {"Link": '</v2/web/tags/list?last=0.9.0>; rel="next"'})

    manifest = json.dumps({"layers": [{"mediaType": CHART_LAYER, "digest": digest_of(ARCHIVE)}]}).encode()
    realm.pages["/token"] = token
    site.pages |= {
        "/v2/web/tags/list": guarded(tags),
        "/v2/web/manifests/1.0.0": guarded(lambda request: manifest),
        BLOB: guarded(lambda request: ARCHIVE),
    }


@pytest.mark.parametrize("is_private", [False, True])
def test_login_is_traded_for_a_token_only_when_needed(site, new_run, is_private):
    serve_with_tokens(site, site, is_private=is_private)
    remotes = new_run(site.host)
    with ThreadPoolExecutor(4) as pool:
        charts = set(pool.map(lambda wanted: remotes.chart(site.host, "web", wanted), ["*", "1.x", "1.0.0", "^1"]))
    assert [(chart.archive, chart.private) for chart in charts] == [(ARCHIVE, is_private)]
    signed_in = [request.authorization for request in site.requests if request.path.startswith("/token")]
    assert signed_in == ([None, basic(LOGIN)] if is_private else [None])


def test_wrong_login_at_the_token_service(site, new_run):
    serve_with_tokens(site, site, is_private=True)
    with pytest.raises(NotEvaluated, match="Check the credentials"):
        new_run(site.host, login=("robot", "wrong")).chart(site.host, "web", "1.0.0")


def test_token_service_on_another_host_gets_a_login_only_if_listed_too(site, new_run):
    with servers.chart_server() as realm:
        serve_with_tokens(site, realm, is_private=True)
        with pytest.raises(NotEvaluated, match=f"list the same login for {realm.url}"):
            new_run(site.host).chart(site.host, "web", "1.0.0")
        with pytest.raises(NotEvaluated, match="was refused"):
            new_run(realm.host).chart(site.host, "web", "1.0.0")
        assert {request.authorization for request in realm.requests} == {None}
        assert new_run(site.host, realm.host).chart(site.host, "web", "1.0.0").private


def test_token_does_not_follow_a_layer_to_its_store(site, new_run):
    with servers.chart_server() as store:
        serve_with_tokens(site, site, is_private=True)
        site.pages[BLOB] = Reply(307, headers={"Location": f"{store.url}/layer"})
        store.pages["/layer"] = ARCHIVE
        assert new_run(site.host).chart(site.host, "web", "1.0.0").archive == ARCHIVE
        assert [request.authorization for request in store.requests] == [None]


def test_layer_must_match_its_digest(site, new_run):
    serve_with_tokens(site, site, is_private=False)
    site.pages[BLOB] = chart_archive("web", "6.6.6")
    with pytest.raises(Broken, match="does not match its digest"):
        new_run().chart(site.host, "web", "1.0.0")


def push_index(registry, repository, tag, *digests):
    types = ("application/vnd.oci.image.manifest.v1+json", "application/vnd.oci.image.index.v1+json")
    url, entries = f"http://{registry.host}/v2/{repository}/manifests/", []
    for digest in digests:
        found = registry.session.get(url + digest, headers={"Accept": ", ".join(types)})
        entries.append({"mediaType": found.headers["Content-Type"], "digest": digest, "size": len(found.content)})
    index = {"schemaVersion": 2, "mediaType": types[1], "manifests": entries}
    response = registry.session.put(url + tag, data=json.dumps(index), headers={"Content-Type": types[1]})
    response.raise_for_status()
    return response.headers["Docker-Content-Digest"]


@pytest.fixture(scope="module")
def indexed(public):
    def chart(version):
        config = (servers.CHART_CONFIG, json.dumps({"name": "web", "version": version}).encode())
        return public.push("indexed/web", f"own-{version}", [(CHART_LAYER, chart_archive("web", version))], config)

    first, second = chart("1.0.0"), chart("2.0.0")
    image = public.push("indexed/web", "image", [(FILES_LAYER, tgz_of({"a.yaml": ""}))])
    push_index(public, "indexed/web", "1.1.0", push_index(public, "indexed/web", "1.0.0", image, first))
    push_index(public, "indexed/web", "2.0.0", first, second)
    push_index(public, "indexed/web", "3.0.0", image)
    return f"oci://{public.host}/indexed"


@pytest.mark.parametrize("tag", ["1.0.0", "1.1.0"], ids=["an index", "an index of an index"])
def test_an_index_leads_to_the_chart_that_helm_pulls(indexed, new_run, tmp_path, tag):
    argv = [require("helm4"), "pull", f"{indexed}/web", "--version", tag, "--plain-http"]
    done = subprocess.run(argv, cwd=tmp_path, env=clean_environment(tmp_path), capture_output=True)
    assert done.returncode == 0, done.stderr
    assert new_run().chart(indexed, "web", tag).archive == next(tmp_path.glob("*.tgz")).read_bytes()


@pytest.mark.parametrize(("argocd", "helm"), [("3.4", "helm"), ("3.5", "helm4")])
def test_an_index_fails_the_app_if_argo_cds_helm_fails_on_it(indexed, tmp_path, argocd, helm):
    argv = [require(helm), "pull", f"{indexed}/web", "--version", "1.0.0", "--plain-http"]
    fails = subprocess.run(argv, cwd=tmp_path, env=clean_environment(tmp_path), capture_output=True).returncode != 0
    source = {"repoURL": indexed.removeprefix("oci://"), "chart": "web", "path": "", "targetRevision": "1.0.0"}
    repo = build(tmp_path / "repo", f"== head ==\n-- web.yaml --\n{application('web', source=source)}")
    plan = plan_of(repo, argocd_version=argocd)
    assert (plan["outcome"] == "failure", "an OCI index" in messages(plan["errors"])) == (fails, fails)


def test_an_index_without_one_chart(indexed, new_run, monkeypatch):
    with pytest.raises(NotEvaluated, match="an index of several charts"):
        new_run().chart(indexed, "web", "2.0.0")
    with pytest.raises(Broken, match="is not a Helm chart"):
        new_run().chart(indexed, "web", "3.0.0")
    with pytest.raises(Broken, match="is an index, which Argo CD does not follow"):
        new_run().artifact(f"{indexed}/web", "3.0.0")
    monkeypatch.setattr("argoplan.remote.registry._MOST_MANIFESTS", 3)
    with pytest.raises(Broken, match="more than the limit of 3 manifests"):
        new_run().chart(indexed, "web", "1.1.0")
