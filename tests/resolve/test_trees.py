"""What the walks must get right for "no changes" and "removed" to be true."""

import json

import pytest
from support.inprocess import messages, named, plan_of
from support.repos import REPO_URL, Repo, application, build, cases, changes, config_map

from argoplan import limits

IN_ARGOCD = {"server": "https://kubernetes.default.svc", "namespace": "argocd"}
VOLUME = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}"


def parent(name, path, **more):
    return application(name, path, destination=IN_ARGOCD, **more)


def appset(name, generator, app="{{name}}", server="https://kubernetes.default.svc"):
    template = json.loads(application(app, "web", destination={"server": server, "namespace": app}))
    spec = {"generators": [generator], "template": {"metadata": {"name": app}, "spec": template["spec"]}}
    metadata = {"name": name, "namespace": "argocd"}
    return json.dumps(
        {"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": metadata, "spec": spec}
    )


def cluster_secret(name):
    metadata = {"name": name, "labels": {"argocd.argoproj.io/secret-type": "cluster", "env": "prod"}}
    data = {"name": name, "server": f"https://{name}.example.com"}
    return json.dumps({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})


FLEET = f"""
-- argocd/root.yaml --
{parent("root", "apps")}
-- apps/clusters.yaml --
{parent("clusters", "clusters")}
-- apps/set.yaml --
{appset("fleet", {"clusters": {"selector": {"matchLabels": {"env": "prod"}}}}, server="{{server}}")}
-- clusters/eu.yaml --
{cluster_secret("eu")}
-- clusters/us.yaml --
{cluster_secret("us")}
-- web/cm.yaml --
{config_map("web", level="info")}
== head ==
"""


def test_a_cluster_secret_that_an_app_deploys_feeds_the_generator(tmp_path):
    plan = plan_of(build(tmp_path, FLEET + "-- clusters/us.yaml [delete] --\n"))
    assert changes(plan) == {"clusters": "changed -Secret/us", "us": "removed -ConfigMap/web"}


def test_clusters_stay_when_the_app_that_declares_them_breaks(tmp_path):
    plan = plan_of(build(tmp_path, FLEET + "-- clusters/us.yaml --\napiVersion: v1\nkind: Secret\nmetadata: [\n"))
    assert (named(plan["errors"]), changes(plan), plan["deletions"]) == (["Application/clusters"], {}, [])


def test_the_children_of_a_broken_parent_still_show_their_own_changes(tmp_path):
    text = f"""
-- argocd/root.yaml --
{parent("root", "apps")}
-- apps/web.yaml --
{application("web")}
-- web/cm.yaml --
{config_map("web", level="info")}
== head ==
-- argocd/root.yaml [edit] --
"apps" => "appz"
-- web/cm.yaml [edit] --
info => debug
"""
    plan = plan_of(build(tmp_path, text))
    assert named(plan["errors"]) == ["Application/root"]
    assert (changes(plan)["web"], plan["deletions"]) == ("changed ~ConfigMap/web", [])


SELF_MANAGED = f"""
-- argocd/root.yaml --
{parent("root", "apps")}
-- apps/root.yaml --
{parent("root", "apps")}
-- apps/more/web.yaml --
{application("web")}
-- web/cm.yaml --
{config_map("web")}
== head ==
"""
RECURSE = '"path": "apps" => "path": "apps", "directory": {"recurse": true}\n'


def test_a_root_runs_with_the_spec_of_its_managed_copy(tmp_path):
    plan = plan_of(build(tmp_path, SELF_MANAGED + "-- apps/root.yaml [edit] --\n" + RECURSE), roots=["argocd"])
    assert changes(plan)["web"] == "added +ConfigMap/web"


def test_an_edit_to_the_bootstrap_copy_alone_is_still_a_change(tmp_path):
    plan = plan_of(build(tmp_path, SELF_MANAGED + "-- argocd/root.yaml [edit] --\n" + RECURSE), roots=["argocd"])
    assert plan["outcome"] == "changes"


def test_apps_that_all_manage_one_folder_are_each_walked_once(tmp_path):
    files = "".join(f"-- argocd/{number}.yaml --\n{parent(f'app{number}', 'argocd')}\n" for number in range(12))
    plan = plan_of(build(tmp_path, files + "== head ==\n-- README.md --\nHello.\n"))
    assert (plan["outcome"], plan["stats"]["applications"]) == ("unchanged", 12)


def test_endless_nesting_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "APP_DEPTH", 3)
    text = f"""
-- web/cm.yaml --
{config_map("web")}
-- argocd/web.yaml --
{application("web")}
== head ==
-- argocd/root.yaml --
{parent("a", "chart")}
-- chart/Chart.yaml --
{{apiVersion: v2, name: chart, version: 1.0.0}}
-- chart/templates/app.yaml --
{parent("{{ .Release.Name }}a", "chart")}
"""
    plan = plan_of(build(tmp_path, text), roots=["argocd"])
    assert "nested deeper than the limit of 3" in messages(plan["errors"])


def test_same_named_children_are_paired_by_their_roots(tmp_path):
    files = "".join(
        f"-- argocd/{place}.yaml --\n{parent('root', place)}\n"
        f"-- {place}/mesh.yaml --\n{application('mesh', f'm/{place}')}\n"
        f"-- m/{place}/cm.yaml --\n{config_map('mesh', region=place)}\n"
        for place in ("ap", "eu", "us")
    )
    head = '== head ==\n-- argocd/ap.yaml [delete] --\n-- m/us/cm.yaml [edit] --\n"us" => "usa"\n'
    plan = plan_of(build(tmp_path, files + head), roots=["argocd"])
    found = sorted((app["name"], app["action"]) for app in plan["applications"])
    assert found == [("mesh", "changed"), ("mesh", "removed"), ("root", "removed")]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ('"path": "web" => "path": ["web"]', "spec.source.path"),
        ('"syncPolicy": { => "sources": 3, "syncPolicy": {', "spec.sources"),
    ],
)
def test_a_field_of_the_wrong_type_fails_its_app(tmp_path, edit, cause):
    text = f"-- argocd/web.yaml --\n{application('web')}\n-- web/v.yaml --\n{VOLUME}\n== head ==\n"
    plan = plan_of(build(tmp_path, f"{text}-- argocd/web.yaml [edit] --\n{edit}\n"))
    assert (named(plan["errors"]), plan["deletions"]) == (["Application/web"], [])
    assert cause in messages(plan["errors"])


TWO_APPS = f"""
-- argocd/web.yaml --
{application("web")}
-- argocd/db.yaml --
{application("db")}
-- argocd/old.yaml --
{application("old", "gone")}
-- web/cm.yaml --
{config_map("web", level="info")}
-- db/cm.yaml --
{config_map("db")}
-- db/volume.yaml --
{VOLUME}
== head ==
-- web/cm.yaml [edit] --
info => debug
"""


def test_strict_fails_on_what_was_already_broken(tmp_path):
    repo = build(tmp_path, TWO_APPS)
    assert plan_of(repo)["outcome"] == "changes"
    assert named(plan_of(repo, all=True)["warnings"]) == ["Application/old"]
    assert named(plan_of(repo, strict=True)["errors"]) == ["Application/old"]


def test_a_filter_narrows_the_report_and_not_the_guard(tmp_path):
    repo = build(tmp_path, TWO_APPS + "-- db/volume.yaml [delete] --\n")
    unguarded, guarded = plan_of(repo, apps=["w*"]), plan_of(repo, apps=["w*"], guard="stateful")
    assert (changes(unguarded), unguarded["deletions"]) == ({"web": "changed ~ConfigMap/web"}, [])
    assert (guarded["outcome"], [item["name"] for item in guarded["deletions"]]) == ("blocked", ["data"])


@pytest.mark.parametrize("flags", [{"apps": ["wbe"]}, {"selector": "env=prod"}])
def test_a_filter_that_matches_nothing_is_a_failure(tmp_path, flags):
    plan = plan_of(build(tmp_path, TWO_APPS), **flags)
    assert "No Application matches" in messages(plan["errors"])


def test_a_changed_manifest_that_no_app_reads_is_named(tmp_path):
    plan = plan_of(build(tmp_path, TWO_APPS + f"-- web/nested/cm.yaml --\n{config_map('x')}\n-- NOTES.md --\nHello.\n"))
    assert [problem["caused_by"] for problem in plan["warnings"]] == [["web/nested/cm.yaml"]]


def test_a_child_of_a_parent_elsewhere_is_found_when_its_file_changes(tmp_path):
    other = "https://git.example.com/acme/platform.git"
    text = f"""
-- argocd/platform.yaml --
{application("platform", "apps", source={"repoURL": other})}
-- web/cm.yaml --
{config_map("web", level="info")}
== repo {other} ==
-- apps/web.yaml --
{application("web")}
== head ==
-- web/cm.yaml [edit] --
info => debug
"""
    assert changes(build(tmp_path, text).plan()) == {"web": "changed ~ConfigMap/web"}


def test_a_kind_that_argo_cd_is_set_to_ignore_is_no_change(tmp_path):
    settings = config_map("argocd-cm", **{"resource.exclusions": "- {apiGroups: [''], kinds: [ConfigMap]}"})
    plan = plan_of(build(tmp_path, f"-- argocd/cm.yaml --\n{settings}\n{TWO_APPS}"), roots=["argocd"])
    assert plan["outcome"] == "unchanged"


def test_an_unknown_url_whose_paths_are_all_here_is_taken_for_this_repository(tmp_path):
    text = TWO_APPS.replace(REPO_URL, "http://gitea.internal/mirror.git").replace('"gone"', '"db"')
    plan = plan_of(build(tmp_path, text))
    assert changes(plan) == {"web": "changed ~ConfigMap/web"}
    assert "is taken for it" in messages(plan["warnings"])


def test_a_set_from_a_file_takes_the_place_of_the_repositorys(tmp_path):
    def teams(*names):
        return appset("teams", {"list": {"elements": [{"name": name} for name in names]}})

    text = f"-- argocd/root.yaml --\n{parent('root', 'apps')}\n-- apps/set.yaml --\n{teams('a', 'b')}\n"
    repo = build(tmp_path, f"{text}-- web/cm.yaml --\n{config_map('web')}\n")
    (file := tmp_path / "set.yaml").write_text(teams("b", "c"))
    plan = plan_of(repo, head="main", request={"files": (file,)})
    assert changes(plan) == {"a": "removed -ConfigMap/web", "c": "added +ConfigMap/web"}
    assert {item["name"]: item["when"] for item in plan["deletions"]} == {"a": "merge", "web": "merge"}
    assert [app["name"] for app in repo.render("--file", file)["applications"]] == ["b", "c"]


def test_sets_that_lack_an_inventory_share_one_piece_of_advice(tmp_path):
    selectors = {"a": {"env": "prod", "mesh": "on"}, "b": {"env": "dev"}, "c": {"gpu": "yes"}}
    text = "".join(
        f"-- argocd/{name}.yaml --\n{appset(name, {'clusters': {'selector': {'matchLabels': labels}}})}\n"
        for name, labels in selectors.items()
    )
    complaints = build(tmp_path, text).run("list").stderr
    assert complaints.count("https://SERVER") == 1
    assert 'labels:\n      env: "dev"  # or "prod"\n      gpu: "yes"\n      mesh: "on"\n' in complaints


@pytest.mark.parametrize(
    ("wanted", "globbing", "added"),
    [
        pytest.param({"directories": [{"path": "teams/*"}]}, "false", {"red"}, id="folders"),
        pytest.param({"files": [{"path": "teams/**/team.json"}]}, "true", {"red"}, id="files by the new globbing"),
        pytest.param({"files": [{"path": "teams/**/team.json"}]}, "false", set(), id="git ls-files stays outside"),
    ],
)
def test_a_git_generator_reaches_into_a_submodule(tmp_path, wanted, globbing, added):
    url = "https://git.example.com/acme/teams.git"
    settings = {"applicationsetcontroller.enable.new.git.file.globbing": globbing}
    text = f"""
-- argocd/set.yaml --
{appset("teams", {"git": {"repoURL": REPO_URL, "revision": "HEAD", **wanted}}, "{{path.basename}}")}
-- argocd/web.yaml --
{application("web")}
-- argocd/params.yaml --
{config_map("argocd-cmd-params-cm", **settings)}
-- web/cm.yaml --
{config_map("web")}
-- .gitmodules --
[submodule "teams"]
path = teams
url = {url}
== repo {url} ==
-- blue/team.json --
{{}}
"""
    repo = build(tmp_path, text)
    teams = Repo(cases.repo_dir(tmp_path, url), {})
    for branch, commit in (("main", teams.git("rev-parse", "HEAD")), ("pr", teams.commit({"red/team.json": "{}"}))):
        repo.git("checkout", "-q", "-B", branch)
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},teams")
        repo.git("commit", "-q", "-m", "Move the submodule")
    plan = repo.plan()
    assert (changes(plan), plan["errors"]) == (dict.fromkeys(added, "added +ConfigMap/web"), [])
