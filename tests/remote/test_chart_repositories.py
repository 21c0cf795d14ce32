import gzip
import hashlib
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.programs import require
from support.servers import LOGIN, Reply, basic, chart_archive, tgz_of

from argoplan.errors import Broken, NotEvaluated
from argoplan.tools.process import clean_environment

VERSIONS = ["1.0.0", "1.2.0", "1.10.0", "1.2.7", "v2.0.0", "2.1.0+build.5", "3.0.0-rc.1"]


@pytest.mark.parametrize(
    ("wanted", "published", "revision"),
    [
        pytest.param("1.2.0", "1.2.0", "1.2.0", id="exact"),
        pytest.param("v1.2.0", "1.2.0", "v1.2.0", id="a v too many"),
        pytest.param("2.0.0", "v2.0.0", "2.0.0", id="a v too few"),
        pytest.param("2.1.0", "2.1.0+build.5", "2.1.0", id="build metadata is optional"),
        pytest.param("1.2", "1.2.7", "1.2", id="two numbers mean the newest patch"),
        pytest.param("1.x", "1.10.0", "1.10.0", id="ranges order by number"),
        pytest.param(">=1.0.0 <1.3.0", "1.2.7", "1.2.7", id="bounds"),
        pytest.param("*", "2.1.0+build.5", "2.1.0+build.5", id="ranges skip prereleases"),
        pytest.param("", "2.1.0+build.5", "2.1.0+build.5", id="none is the newest release"),
        pytest.param(">=3.0.0-0", "3.0.0-rc.1", "3.0.0-rc.1", id="unless they name one"),
    ],
)
def test_version_is_the_one_that_helm_pulls(site, new_run, tmp_path, wanted, published, revision):
    archives = {version: site.add_chart("web", version) for version in VERSIONS}
    chart = new_run().chart(site.url, "web", wanted)
    assert (chart.archive, chart.version) == (archives[published], revision)

    argv = [require("helm"), "pull", "--repo", site.url, "web", "--version", wanted]
    subprocess.run(argv, cwd=tmp_path, env=clean_environment(tmp_path), check=True)
    assert [file.read_bytes() for file in tmp_path.glob("*.tgz")] == [chart.archive]


def test_chart_has_a_digest_and_a_snapshot_of_its_folder(site, new_run):
    archive = site.add_chart("web", "1.0.0", {"templates/a.yaml": "kind: A"})
    chart = new_run().chart(site.url + "/", "web", "1.0.0")
    assert chart.digest == f"sha256:{hashlib.sha256(archive).hexdigest()}"
    assert chart.snapshot.files() == ["Chart.yaml", "templates/a.yaml"]
    assert not chart.private


@pytest.mark.parametrize(
    ("name", "version", "message"),
    [
        ("db", "1.0.0", "lists no chart named db"),
        ("web", "9.0.0", "has no version 9.0.0"),
        ("web", "^2", r"has no version \^2"),
        ("web", "HEAD", "neither a version nor a range"),
        ("lost", "1.0.0", "gone.tgz does not exist"),
        ("page", "1.0.0", "not a valid gzipped tar"),
        ("local", "1.0.0", "gives no http or https URL"),
    ],
)
def test_what_fails_in_argo_cd_is_broken_and_not_kept(site, new_run, cached_files, name, version, message):
    site.add_chart("web", "1.0.0")
    site.add_chart("lost", "1.0.0", link="gone.tgz")
    site.add_chart("page", "1.0.0", link="index.yaml")
    site.add_chart("local", "1.0.0", link="file:///local-1.0.0.tgz")
    with pytest.raises(Broken, match=message):
        new_run().chart(site.url, name, version)
    assert cached_files() == []


def test_folder_must_have_the_name_of_the_chart(site, new_run):
    site.add_chart("web", "1.0.0")
    site.pages["/web-1.0.0.tgz"] = tgz_of({"other/Chart.yaml": ""})
    with pytest.raises(Broken, match="no folder named web"):
        _ = new_run().chart(site.url, "web", "1.0.0").snapshot


@pytest.mark.parametrize("page", [Reply(404), b"<!DOCTYPE html><title>Sign in</title>"], ids=["hidden", "sign-in page"])
def test_repository_that_may_be_private_is_not_evaluated(site, new_run, page):
    site.pages["/index.yaml"] = page
    with pytest.raises(NotEvaluated, match="ARGOPLAN_CREDENTIALS"):
        new_run().chart(site.url, "web", "1.0.0")


def test_scheme_of_a_helm_plugin_is_not_evaluated(new_run):
    with pytest.raises(NotEvaluated, match="only http, https and OCI"):
        new_run().chart("s3://bucket/charts", "web", "1.0.0")


def test_links_count_from_the_index(site, new_run):
    archive = site.add_chart("web", "1.0.0", link="../files/web 1.tgz")
    site.pages = {"/team/stable/index.yaml": site.pages["/index.yaml"], "/team/files/web%201.tgz": archive}
    assert new_run().chart(f"{site.url}/team/stable", "web", "1.0.0").archive == archive


def test_index_is_decompressed_and_an_archive_is_not(site, new_run):
    archive = site.add_chart("web", "1.0.0")
    labelled = {"Content-Encoding": "gzip"}
    site.pages["/index.yaml"] = Reply(200, gzip.compress(site.pages["/index.yaml"]), labelled)
    site.pages["/web-1.0.0.tgz"] = Reply(200, archive, labelled)
    assert new_run().chart(site.url, "web", "1.0.0").archive == archive


def test_each_index_and_archive_is_fetched_once(site, new_run):
    site.add_chart("web", "1.0.0")
    site.add_chart("db", "1.0.0")
    remotes = new_run()
    asked = [(name, version) for name in ("web", "db") for version in ("1.0.0", "v1.0.0", "1.x", "*")] * 4
    with ThreadPoolExecutor(len(asked)) as pool:
        list(pool.map(lambda pair: remotes.chart(site.url, *pair), asked))
    assert sorted(site.paths) == ["/db-1.0.0.tgz", "/index.yaml", "/web-1.0.0.tgz"]


@pytest.mark.parametrize("version", ["1.0.0", "v1.0.0"])
def test_only_the_index_is_fetched_when_warm(site, new_run, version):
    site.add_chart("web", "1.0.0")
    cold = new_run().chart(site.url, "web", version)
    site.requests.clear()
    assert new_run().chart(site.url, "web", version) == cold
    assert site.paths == ["/index.yaml"]


@pytest.mark.parametrize("digest", [b"digest:", b"other:"], ids=["with digests", "without"])
def test_chart_that_is_published_again_is_fetched_again(site, new_run, digest):
    for kind in ("A", "B"):
        site.entries.clear()
        archive = site.add_chart("web", "1.0.0", {"templates/a.yaml": f"kind: {kind}"})
        site.pages["/index.yaml"] = site.pages["/index.yaml"].replace(b"digest:", digest)
        assert new_run().chart(site.url, "web", "1.0.0").archive == archive


def test_archive_that_lags_behind_its_index_is_not_kept(site, new_run, cached_files):
    site.add_chart("web", "1.0.0", {"templates/a.yaml": "kind: New"})
    site.pages["/web-1.0.0.tgz"] = chart_archive("web", "1.0.0")
    new_run().chart(site.url, "web", "1.0.0")
    assert cached_files() == []


@pytest.mark.parametrize("floating", ["1.x", "1.0", "*"])
def test_what_floats_is_resolved_again_on_each_run(site, new_run, floating):
    site.add_chart("web", "1.0.0")
    new_run().chart(site.url, "web", floating)
    newer = site.add_chart("web", "1.0.1")
    assert new_run().chart(site.url, "web", floating).archive == newer
    site.requests.clear()
    assert new_run().chart(site.url, "web", floating).archive == newer
    assert site.paths == ["/index.yaml"]


def test_private_chart_is_fetched_and_never_kept(private_site, new_run, cached_files):
    archive = private_site.add_chart("web", "1.0.0")
    chart = new_run(private_site.url).chart(private_site.url, "web", "v1.0.0")
    assert (chart.archive, chart.private, cached_files()) == (archive, True, [])


def test_refusal_says_what_to_do(private_site, new_run):
    url = private_site.url
    for remotes, advice in [
        (new_run(), "add a line 'URL USERNAME PASSWORD' for it to ARGOPLAN_CREDENTIALS"),
        (new_run(url, login=("robot", "wrong-one")), "Check the credentials"),
        (new_run(url, may_authenticate=lambda url: False), "No credentials were sent"),
    ]:
        with pytest.raises(NotEvaluated, match=advice) as caught:
            remotes.chart(url, "web", "1.0.0")
        assert "wrong-one" not in caught.value.message
    assert basic(LOGIN) not in [request.authorization for request in private_site.requests]


def test_login_in_the_url_is_used_and_never_shown(private_site, new_run):
    private_site.add_chart("web", "1.0.0")
    url = f"http://{':'.join(LOGIN)}@{private_site.host}"
    assert new_run().chart(url, "web", "1.0.0").private
    for name, version in [("web", "2.0.0"), ("db", "1.0.0")]:
        with pytest.raises(Broken) as caught:
            new_run().chart(url, name, version)
        assert LOGIN[1] not in caught.value.message


@pytest.mark.parametrize("by", ["link", "redirect"])
def test_login_does_not_follow_an_archive_to_another_host(site, private_site, new_run, cached_files, by):
    site.pages["/web.tgz"] = chart_archive("web", "1.0.0")
    private_site.add_chart("web", "1.0.0", link=f"{site.url}/web.tgz" if by == "link" else None)
    private_site.pages["/web-1.0.0.tgz"] = Reply(302, headers={"Location": f"{site.url}/web.tgz"})
    chart = new_run(private_site.url).chart(private_site.url, "web", "1.0.0")
    assert [request.authorization for request in site.requests] == [None]
    assert (chart.private, cached_files()) == (True, [])


def test_archive_on_another_host_gets_the_login_of_that_host(site, private_site, new_run):
    private_site.pages["/web.tgz"] = chart_archive("web", "1.0.0")
    site.add_chart("web", "1.0.0", link=f"{private_site.url}/web.tgz")
    assert new_run(private_site.url).chart(site.url, "web", "1.0.0").private
    assert [request.authorization for request in site.requests] == [None]


def test_public_archive_behind_a_signed_link_is_kept(site, new_run, cached_files):
    site.add_chart("web", "1.0.0")
    site.pages["/store"] = site.pages["/web-1.0.0.tgz"]
    site.pages["/web-1.0.0.tgz"] = Reply(302, headers={"Location": "/store?signature=1"})
    assert not new_run().chart(site.url, "web", "1.0.0").private
    assert len(cached_files()) == 1


def test_file_is_fetched_once_in_a_run_and_never_kept(site, new_run):
    site.pages["/values.yaml"] = b"a: 1"
    remotes = new_run()
    assert remotes.file(f"{site.url}/values.yaml") == (b"a: 1", False)
    site.pages["/values.yaml"] = b"a: 2"
    assert remotes.file(f"{site.url}/values.yaml").content == b"a: 1"
    assert new_run().file(f"{site.url}/values.yaml").content == b"a: 2"


def test_file_with_a_token_in_its_query_is_private(site, new_run):
    site.pages["/values.yaml"] = b"a: 1"
    assert new_run().file(f"{site.url}/values.yaml?token=t0ps3cret").private
    with pytest.raises(Broken) as caught:
        new_run().file(f"{site.url}/other.yaml?token=t0ps3cret")
    assert caught.value.message == f"{site.url}/other.yaml does not exist"


@pytest.mark.parametrize("link", ["web-1.0.0.tgz", "/web-1.0.0.tgz", "web-1.0.0.tgz?own=1", "URL/web-1.0.0.tgz?own=1"])
@pytest.mark.parametrize("query", ["", "?sig=a%2Fb/"])
def test_an_archive_is_asked_for_as_helm_asks(site, new_run, tmp_path, link, query):
    archive = site.add_chart("web", "1.0.0", link=link.replace("URL", site.url))
    argv = [require("helm"), "pull", "web", "--repo", site.url + query]
    subprocess.run(argv, cwd=tmp_path, env=clean_environment(tmp_path), check=True, capture_output=True)
    assert new_run().chart(site.url + query, "web", "1.0.0").archive == archive
    assert site.paths[2:] == site.paths[:2]
    assert site.requests[3].headers["Accept"] == site.requests[1].headers["Accept"]
