"""Which commits are compared, in clones as people and CI systems make them."""

import pytest
from support.inprocess import messages, plan_of
from support.repos import REPO_URL, Repo, application, build, changes, config_map

WEB_CHANGES = {"web": "changed ~ConfigMap/web"}
OTHER = "https://git.example.com/acme/other.git"


def text(later=""):
    return f"""
-- argocd/web.yaml --
{application("web")}
-- argocd/api.yaml --
{application("api")}
-- web/cm.yaml --
{config_map("web", level="info")}
-- api/cm.yaml --
{config_map("api", level="info")}
== head ==
-- web/cm.yaml [edit] --
info => debug
{later}"""


API_MOVES_ON = "== main ==\n-- api/cm.yaml [edit] --\ninfo => warn\n"


def clone(repo, folder, *options):
    repo.git("clone", "-q", *options, repo.path.as_uri(), str(folder))
    return Repo(folder, repo.env)


def state_of(repo):
    return {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file()}


def test_the_work_tree_counts_with_untracked_files_and_is_left_alone(tmp_path):
    repo = build(tmp_path, text(API_MOVES_ON))
    repo.git("checkout", "-q", "pr")
    repo.write({"web/new.yaml": config_map("new"), "web/ignored.yaml": config_map("no"), ".gitignore": "ignored.yaml"})
    before = state_of(repo)
    assert changes(plan_of(repo, None, None)) == {"web": "changed +ConfigMap/new ~ConfigMap/web"}
    assert state_of(repo) == before


def test_it_runs_from_a_subfolder(tmp_path):
    repo = build(tmp_path, text())
    repo.write({"web/cm.yaml": config_map("web", level="warn")})
    assert changes(plan_of(Repo(repo.path / "api", repo.env), None, None)) == WEB_CHANGES


def test_a_conflict_falls_back_on_the_merge_base_and_says_so(tmp_path):
    plan = plan_of(build(tmp_path, text(API_MOVES_ON + "-- web/cm.yaml [edit] --\ninfo => warn\n")))
    assert changes(plan) == WEB_CHANGES
    assert "conflicts with its target" in messages(plan["warnings"])


def test_head_is_refused_as_the_target_branch(tmp_path):
    plan = plan_of(clone(build(tmp_path, text()), tmp_path / "clone"), None, None, target_branch="HEAD")
    assert "'HEAD' is not a branch" in messages(plan["errors"])


def test_a_push_is_compared_directly(tmp_path):
    plan = plan_of(build(tmp_path, text(API_MOVES_ON)), request={"direct": True})
    assert changes(plan).keys() == {"web", "api"}


@pytest.mark.parametrize("base", ["main", "origin/main"])
def test_a_shallow_clone_of_the_branch_alone_fetches_what_it_lacks_elsewhere(tmp_path, base):
    shallow = clone(build(tmp_path, text(API_MOVES_ON)), tmp_path / "shallow", "--depth=1", "--branch=pr")
    before = state_of(shallow)
    plan = plan_of(shallow, base, "HEAD", repo_urls=[REPO_URL])
    assert (changes(plan), plan["warnings"]) == (WEB_CHANGES, [])
    assert state_of(shallow) == before


def test_a_shallow_clone_finds_the_default_branch_too(tmp_path):
    shallow = clone(build(tmp_path, text(API_MOVES_ON)), tmp_path / "shallow", "--depth=1", "--branch=pr")
    assert changes(plan_of(shallow, None, None, repo_urls=[REPO_URL])) == WEB_CHANGES


def test_the_base_is_the_remotes_tip_when_the_local_branch_lags(tmp_path):
    repo = build(tmp_path, text())
    local = clone(repo, tmp_path / "clone")
    repo.commit({"api/cm.yaml": config_map("api", level="warn")})
    local.git("fetch", "-q")
    local.git("checkout", "-q", "-b", "mine", "origin/main")
    local.commit({"web/cm.yaml": config_map("web", level="warn")})
    assert changes(plan_of(local, None, None, repo_urls=[REPO_URL])) == WEB_CHANGES


def test_a_bare_repository_serves(tmp_path):
    bare = clone(build(tmp_path, text()), tmp_path / "bare", "--bare")
    assert changes(plan_of(bare, repo_urls=[REPO_URL])) == WEB_CHANGES


@pytest.mark.parametrize("name", ["nowhere", "--output=x", "a b\nc", "main..pr"])
def test_an_unknown_revision_is_a_failure_that_names_it(tmp_path, name):
    plan = plan_of(build(tmp_path, text()), name)
    assert plan["outcome"] == "failure"
    assert f"{name!r} is no revision" in messages(plan["errors"])


def test_apps_on_the_default_branch_do_not_follow_a_change_to_another_and_the_plan_says_so(tmp_path):
    repo = build(tmp_path, text("== branch release ==\n"))
    plan = plan_of(repo, "release")
    assert plan["outcome"] == "unchanged"
    assert "they track HEAD" in messages(plan["warnings"])
    assert changes(plan_of(repo, "release", follows=["HEAD"])) == WEB_CHANGES


def moved_pin(url):
    return f"""
-- argocd/web.yaml --
{application("web", source={"repoURL": url, "targetRevision": "v1"})}
== repo {OTHER} ==
-- web/cm.yaml --
{config_map("web", level="info")}
== head ==
-- argocd/web.yaml [edit] --
v1 => main
"""


@pytest.fixture
def other(tmp_path):
    def make(url=OTHER):
        repo = build(tmp_path, moved_pin(url))
        second = Repo(repo.path.parent / "other.git", {})
        second.git("tag", "-a", "-m", "one", "v1")
        second.commit({"web/cm.yaml": config_map("web", level="warn")})
        return repo, second

    return make


def test_another_repository_is_fetched(other):
    assert changes(other()[0].plan()) == WEB_CHANGES


def test_another_repository_can_be_a_local_clone(other):
    repo, second = other()
    assert changes(plan_of(repo, checkouts=[f"{OTHER}={second.path}"])) == WEB_CHANGES


def test_a_file_url_reads_nothing_of_this_machine(other, tmp_path):
    plan = plan_of(other((tmp_path / "repos/other.git").as_uri())[0], repo_urls=[REPO_URL])
    assert plan["outcome"] == "failure"
    assert "not a git URL that argoplan fetches" in messages(plan["errors"])


@pytest.mark.parametrize("base", [None, "main", "main~0", "origin/main"])
def test_a_tag_does_not_stand_in_for_the_branch_of_its_name(tmp_path, base):
    repo = build(tmp_path, text())
    repo.git("update-ref", "refs/remotes/origin/main", "main")
    for tag, target in (("main", "pr"), ("origin/main", "pr"), ("pr", "main")):
        repo.git("tag", tag, f"refs/heads/{target}")
    assert changes(plan_of(repo, base)) == WEB_CHANGES
