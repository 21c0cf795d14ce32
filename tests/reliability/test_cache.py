"""Whatever state the cache is in, the plan is the same; and nothing private gets into it."""

import base64
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.inprocess import plan_of
from support.repos import application, build, changes, config_map
from support.servers import LOGIN, chart_server

OTHER = "https://git.example.com/acme/private.git"
TEMPLATE = {"templates/c.yaml": config_map("c", a="{{ .Values.a }}")}


def pulled(name, url, version):
    app = json.loads(application(name))
    app["spec"]["source"] = {"repoURL": url, "chart": "web", "targetRevision": version}
    return json.dumps(app)


def local_chart(folder, more=""):
    files = TEMPLATE | {"Chart.yaml": f"{{apiVersion: v2, name: own, version: 1.0.0, {more}}}"}
    return {f"{folder}/{path}": text for path, text in files.items()}


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo = build(tmp_path_factory.mktemp("cache"), "")
    with chart_server() as site:
        repo.write(local_chart("chart") | {"overlay/kustomization.yaml": "resources: [c.yaml]"})
        repo.write({f"apps/{name}.yaml": application(name) for name in ("chart", "overlay")})
        for branch, a in (("main", "1.0.0"), ("pr", "2.0.0")):
            site.add_chart("web", a, TEMPLATE | {"values.yaml": f"a: {a}"})
            repo.git("checkout", "-qB", branch)
            files = {"chart/values.yaml": f"a: {a}", "overlay/c.yaml": config_map("c", a=a)}
            repo.commit(files | {"apps/pulled.yaml": pulled("pulled", site.url, a)})
        yield repo


@pytest.fixture(scope="module")
def warm(repo, tmp_path_factory):
    """A cache that has seen the change, and the plan that none gives."""
    folder = tmp_path_factory.mktemp("warm")
    plan_of(repo, cache_dir=str(folder))
    assert len(list(folder.glob("entries/*"))) == 8
    plan = plan_of(repo, no_cache=True)
    assert changes(plan) == dict.fromkeys(("chart", "overlay", "pulled"), "changed ~ConfigMap/c")
    del plan["context"]["command"]
    return folder, plan


def each_file(damage):
    def apply(folder):
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        contents = [path.read_bytes() for path in files]
        for number, path in enumerate(files):
            path.unlink()
            damage(path, contents[number], contents[number - 1])

    return apply


DAMAGE = {
    "none": lambda folder: None,
    "cut short": each_file(lambda path, own, _: path.write_bytes(own[:-1])),
    "edited": each_file(lambda path, own, _: path.write_bytes(own.replace(b"2.0.0", b"1.0.0"))),
    "swapped": each_file(lambda path, _, other: path.write_bytes(other)),
    # File modes do not stop root, but these do.
    "entries cannot be replaced": each_file(lambda path, *_: path.mkdir()),
    "folder cannot be made": lambda folder: (shutil.rmtree(folder), folder.touch()),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_changes_no_answer(repo, warm, tmp_path, damage):
    folder = shutil.copytree(warm[0], tmp_path / "cache")
    DAMAGE[damage](folder)
    plan = repo.plan("--cache-dir", folder)
    del plan["context"]["command"]
    assert plan == warm[1]


def test_runs_that_share_a_cache_with_no_room(repo, warm, tmp_path):
    with ThreadPoolExecutor() as pool:
        plans = list(pool.map(lambda size: repo.plan("--cache-dir", tmp_path, "--cache-size", size), (0, 1, 1)))
    assert [plan["applications"] for plan in plans] == [warm[1]["applications"]] * 3


def test_nothing_private_is_kept(tmp_path):
    mark = "confidential"
    files = local_chart("web") | {"web/values.yaml": f"a: {mark}", "base/c.yaml": config_map("c", a=mark)}
    files["base/kustomization.yaml"] = "resources: [c.yaml]"
    repo = build(tmp_path, f"== repo {OTHER} ==\n" + "".join(f"-- {path} --\n{text}\n" for path, text in files.items()))
    plugin = {"metadata": {"name": "own"}, "spec": {"generate": {"command": ["echo", config_map("c", a=mark)]}}}
    with chart_server(LOGIN) as site:
        site.add_chart("web", "1.0.0", TEMPLATE | {"values.yaml": f"a: {mark}"})
        site.pages |= {"/values.yaml": f"a: {mark}".encode(), "/c.yaml": config_map("c", a=mark).encode()}
        chart = {"name": "web", "version": "1.0.0"}
        with_ref = json.loads(application("ref", "chart", source={"helm": {"valueFiles": ["$other/web/values.yaml"]}}))
        with_ref["spec"]["sources"] = [with_ref["spec"].pop("source"), {"repoURL": OTHER, "ref": "other"}]
        apps = [
            pulled("pulled", site.url, "1.0.0"),
            json.dumps(with_ref),
            application("git-chart", "web", source={"repoURL": OTHER}),
            application("git-overlay", "base", source={"repoURL": OTHER}),
            application("values", "chart", source={"helm": {"valueFiles": [f"{site.url}/values.yaml"]}}),
            application("plugin", "chart", source={"plugin": {"name": "own"}}),
            *map(application, ("dependency", "inflated", "resource", "remote-base")),
        ]
        settings = {"plugin-definitions": [plugin], "argocd-cm": {"kustomize.buildOptions": "--enable-helm"}}
        dependencies = [chart | {"repository": site.url}]
        repo.commit(
            local_chart("chart")
            | {
                ".argoplan.yaml": json.dumps(settings),
                "apps/all.yaml": "\n---\n".join([*apps, application("public", "chart")]),
                "dependency/Chart.yaml": json.dumps(chart | {"apiVersion": "v2", "dependencies": dependencies}),
                "inflated/kustomization.yaml": json.dumps({"helmCharts": [chart | {"repo": site.url}]}),
                "resource/kustomization.yaml": json.dumps({"resources": [f"{site.url}/c.yaml"]}),
                "remote-base/kustomization.yaml": json.dumps({"resources": [f"{OTHER}//base"]}),
            }
        )
        rendered = repo.render("--plugins", env={"ARGOPLAN_CREDENTIALS": " ".join((site.url, *LOGIN))})
    assert rendered["errors"] == []
    assert sum(mark in json.dumps(app["resources"]) for app in rendered["applications"]) == len(apps)
    assert len(list(tmp_path.glob("cache/argoplan/entries/*"))) == 1  # The public app's render.
    kept = b"".join(path.read_bytes() for path in tmp_path.glob("cache/**/*") if path.is_file())
    assert not any(
        text in kept for text in (mark.encode(), LOGIN[1].encode(), base64.b64encode(":".join(LOGIN).encode()))
    )
