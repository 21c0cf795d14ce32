"""What `init` and `explain` tell someone who has just arrived."""

import json

import yaml
from support import repos
from support.repos import REPO_URL, application, config_map

WEB = f"-- web/all.yaml --\n{config_map('web')}\n"


def appset(name, generator):
    template = {"metadata": {"name": "web-{{name}}"}, "spec": json.loads(application("web"))["spec"]}
    header = {"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": name}}
    return f"-- {name}.yaml --\n{json.dumps(header | {'spec': {'generators': [generator], 'template': template}})}\n"


def test_after_init_a_new_cluster_is_still_found(tmp_path):
    repo = repos.build(tmp_path, WEB + "".join(f"-- {n}/app.yaml --\n{application(n, 'web')}\n" for n in ("eu", "us")))
    repo.run("init")
    repo.commit({"asia/app.yaml": application("asia", "web")})
    assert sorted(app["name"] for app in repo.render()["applications"]) == ["asia", "eu", "us"]


def test_init_keeps_the_roots_that_it_is_given(tmp_path):
    repo = repos.build(tmp_path, WEB + "".join(f"-- {n}.yaml --\n{application(n, 'web')}\n" for n in "abc"))
    repo.run("init", "--root", "a.yaml", "--root", "b.yaml")
    assert yaml.safe_load((repo.path / ".argoplan.yaml").read_text())["roots"] == ["a.yaml", "b.yaml"]


def test_init_writes_the_inventory_to_fill_in_and_no_other_complaint(tmp_path):
    elsewhere = {"git": {"repoURL": "mirror://fleet", "revision": "HEAD", "directories": [{"path": "*"}]}}
    fleet = {"clusters": {"selector": {"matchLabels": {"tier": "edge"}}}}
    repo = repos.build(tmp_path, WEB + appset("a", elsewhere) + appset("b", fleet))
    done = repo.run("init")
    assert (done.returncode, "Found 0 Applications and 2 ApplicationSets" in done.stdout) == (2, True)
    written = (repo.path / ".argoplan.yaml").read_text()
    assert '# clusters:\n#   - name: NAME\n#     server: https://SERVER\n#     labels:\n#       tier: "edge"' in written
    assert "mirror://" not in written


def test_init_with_no_app_points_at_the_values_that_seem_to_define_them(tmp_path):
    done = repos.build(tmp_path, f"-- values-hub.yaml --\napplications: {{a: {{repoURL: '{REPO_URL}'}}}}\n").run("init")
    assert (done.returncode, "values-hub.yaml" in done.stderr) == (2, True)


def test_explain_of_a_set_names_one_of_its_apps(tmp_path):
    done = repos.build(tmp_path, WEB + appset("all", {"list": {"elements": [{"name": "eu"}]}})).run("explain", "all")
    assert (done.returncode, "such as web-eu" in done.stderr) == (2, True)
