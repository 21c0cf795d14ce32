"""A name is data wherever it goes: into git, a tool's arguments, a report or a file name."""

import json
import os
import re

import pytest
from support.inprocess import messages, plan_of
from support.repos import application, build, changes, config_map, parsed

NAMES = ["--help", "a b 'c' \"d\"", "a\nb", "$(touch x);`y`", "..a..", "é,=#%41", ":(top)[a]*", os.fsdecode(b"\xff")]
TEXT_NAMES = NAMES[:-1]  # A manifest cannot spell the last.


def change(tmp_path, base, head):
    repo = build(tmp_path, "")
    repo.commit(base)
    repo.git("checkout", "-qb", "pr")
    repo.commit(head)
    return repo


@pytest.mark.parametrize("name", TEXT_NAMES)
def test_folders_and_files_of_each_source_type(tmp_path, name):
    jsonnet = "{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'c' }, data: { a: importstr %s } }"
    values = re.sub(r'[$*[,"]', "", name)  # Argo CD and helm give these a meaning in a value file's name.
    base = {
        f"{name}/apps/{name}.yaml": "\n---\n".join(
            [
                application("plain", f"{name}/plain"),
                application("chart", f"{name}/chart", source={"helm": {"valueFiles": [f"/{values}.yml"]}}),
                application("overlay", f"{name}/overlay", source={"kustomize": {"commonAnnotations": {"a": "--b"}}}),
                application("program", f"{name}/program"),
            ]
        ),
        f"{name}/chart/Chart.yaml": "{apiVersion: v2, name: chart, version: 1.0.0}",
        f"{name}/chart/templates/c.yaml": config_map("c", a="{{ .Values.a }}"),
        f"{name}/overlay/kustomization.yaml": json.dumps({"resources": [f"./{name}.yaml"]}),
        f"{name}/program/{name}.jsonnet": jsonnet % json.dumps(f"{name}.txt", ensure_ascii=False),
    }

    def edited(a):
        files = {f"{name}/{folder}/{name}.yaml": config_map("c", a=a) for folder in ("plain", "overlay")}
        return files | {f"{values}.yml": f"a: {a}", f"{name}/program/{name}.txt": a}

    plan = plan_of(change(tmp_path, base | edited("one"), edited("two")))
    assert plan["errors"] == plan["warnings"] == []
    assert changes(plan) == dict.fromkeys(("chart", "overlay", "plain", "program"), "changed ~ConfigMap/c")


def test_every_command_prints_odd_paths(tmp_path):
    apps = {f"{name}/{name}.yaml": application(f"a{number}", "web") for number, name in enumerate(NAMES)}
    files = {f"web/{name}.yaml": config_map(f"c{number}") for number, name in enumerate(NAMES)}
    repo = change(tmp_path / "-a 'b\"\udcff:c", apps, files | {f"broken\udcff/{NAMES[-1]}.yaml": application("z")[:-9]})
    plan = parsed(repo.diff("-o", "json"))
    assert [len(app["resources"]) for app in plan["applications"]] == [len(NAMES)] * len(NAMES)
    for words in (
        ["diff", "-o", "html"],
        ["diff", "-o", "markdown"],
        ["list"],
        ["explain", "a7"],
        ["render", f"--root={NAMES[-1]}"],
    ):
        done = repo.run(*words)
        assert "a7" in done.stdout, (words, done.stderr)
        assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "text", ["--output=MARK", "--upload-pack=touch MARK", "main\n--all", "a\0b", "../../MARK", ":/."]
)
def test_revisions_and_urls_of_an_app(tmp_path, text):
    text = text.replace("MARK", str(tmp_path / "mark"))
    other = "https://git.example.com/acme/other.git"
    repo = build(tmp_path, f"== repo {other} ==\n-- web/c.yaml --\n{config_map('c')}")
    sources = {
        "own": {"targetRevision": text},
        "other": {"repoURL": other, "targetRevision": text},
        "url": {"repoURL": text},
        "path": {"path": text},
    }
    repo.git("checkout", "-qb", "pr")
    apps = {f"apps/{name}.yaml": application(name, "web", source=source) for name, source in sources.items()}
    repo.commit(apps | {"web/c.yaml": config_map("c"), "apps/web.yaml": application("web")})
    assert sorted(problem["name"] for problem in repo.plan()["errors"]) == sorted(sources)
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize("flag", ["base", "head"])
@pytest.mark.parametrize("text", ["--output=MARK", "main\n--all", NAMES[-1], "main..pr", "^main", "main:apps"])
def test_revisions_of_the_command_line(tmp_path, flag, text):
    repo = change(tmp_path, {"apps/web.yaml": application("web")}, {"web/c.yaml": config_map("c")})
    plan = plan_of(repo, **{flag: text.replace("MARK", str(tmp_path / "mark"))})
    assert "revision" in messages(plan["errors"])
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize("form", ["file://{}", "{}", "ext::git %s {}", "../outside.git"])
def test_repository_on_this_machine_is_not_read(tmp_path, form):
    outside = build(tmp_path / "outside", f"-- web/c.yaml --\n{config_map('c', a='confidential')}").path
    url = form.format(outside)
    files = {"apps/web.yaml": application("web", source={"repoURL": url}), "apps/base.yaml": application("base")}
    repo = change(tmp_path, {}, files | {"base/kustomization.yaml": json.dumps({"resources": [f"{url}//web"]})})
    (repo.path.parent / "outside.git").symlink_to(outside)
    plan = plan_of(repo)
    assert sorted(problem["name"] for problem in plan["errors"]) == ["base", "web"]
    assert "confidential" not in json.dumps(plan)


@pytest.mark.parametrize("link", ["apps/more.yaml", "web/more.yaml", "web/more", ".argoplan.yaml"])
def test_link_in_the_work_tree_is_not_followed_outside(tmp_path, link):
    repo = change(tmp_path, {"apps/web.yaml": application("web"), "web/c.yaml": config_map("c")}, {})
    (tmp_path / "outside.yaml").write_text(application("confidential", "web"))
    (repo.path / link).symlink_to(tmp_path / "outside.yaml")
    plan = plan_of(repo, head=None)
    assert "outside" in messages(plan["errors"])
    assert "confidential" not in json.dumps(plan)


def test_output_dir_gets_one_plain_file_for_each_app(tmp_path):
    names = ["../../a", "/b", "-c", "..", "d\ne", "x" * 300, "F", "f", "link"]
    repo = change(tmp_path, {f"apps/{n}.yaml": application(name, "web") for n, name in enumerate(names)}, {})
    (out := tmp_path / "deep/-o ut").mkdir(parents=True)
    (out / "link.yaml").symlink_to(tmp_path / "deep/other")
    repo.run("render", "--applications", f"--output-dir={out}")
    assert [path.name for path in out.parent.iterdir()] == [out.name]
    assert len([path for path in out.iterdir() if path.name[0] not in ".-"]) == len(names)
