"""Each kind of file that people write reads the same however an editor saved it."""

import codecs
import json

import pytest
import yaml
from support.inprocess import plan_of
from support.repos import REPO_URL, application, build, config_map

from argoplan.report.plan_file import plan_from_json

WAYS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16, as PowerShell writes it": lambda text: (
        codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le")
    ),
    "UTF-16, big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
}
APP = json.loads(application("web"))
GENERATORS = [
    {"git": {"repoURL": REPO_URL, "revision": "HEAD", "files": [{"path": "envs/*"}]}},
    {"clusters": {"selector": {"matchLabels": {"env": "prod"}}, "values": {"a": "{{metadata.annotations.a}}"}}},
    {"plugin": {"configMapRef": {"name": "inventory"}}},
]
TEMPLATE = {"metadata": {"name": "{{name}}", "annotations": {"a": "{{values.a}}"}}, "spec": APP["spec"]}
FILES = {
    ".argoplan.yaml": {"clusters-file": "clusters.yaml", "parameters-file": "parameters.yaml"},
    "clusters.yaml": [{"name": "eu", "server": "https://eu", "labels": {"env": "prod"}, "annotations": {"a": "Zoë"}}],
    "parameters.yaml": {"set": {"plugin": [{"name": "given", "values": {"a": "Zoë"}}]}},
    "envs/a.yaml": {"name": "yaml", "values": {"a": "Zoë"}},
    "envs/b.json": {"name": "json", "values": {"a": "Zoë"}},
    "apps/web.json": APP,
    "apps/set.yaml": APP | {"kind": "ApplicationSet", "spec": {"generators": GENERATORS, "template": TEMPLATE}},
}
FILES["apps/set.yaml"]["metadata"] = {"name": "set", "namespace": "argocd"}


def text_of(path):
    if path.endswith(".json"):
        return json.dumps(FILES[path], indent=2, ensure_ascii=False) + "\n"
    return yaml.safe_dump(FILES[path], allow_unicode=True)


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo = build(tmp_path_factory.mktemp("saved"), f"-- web/c.yaml --\n{config_map('c')}")
    repo.git("tag", "empty")
    return repo


def plan_with(repo, files):
    repo.git("checkout", "-q", "--detach", "empty")
    plan = plan_of(repo, "empty", repo.commit(files))
    assert plan["errors"] == []
    return {app["name"]: app["diff"] for app in plan["applications"]}, plan


@pytest.fixture(scope="module")
def expected(repo):
    diffs, _ = plan_with(repo, {path: text_of(path) for path in FILES})
    assert sorted(name for name, diff in diffs.items() if "a: Zoë" in diff) == ["eu", "given", "json", "yaml"]
    assert "web" in diffs
    return diffs


@pytest.mark.parametrize("way", WAYS)
def test_encodings_and_line_ends(repo, expected, way):
    diffs, plan = plan_with(repo, {path: WAYS[way](text_of(path)) for path in FILES})
    assert diffs == expected
    text = json.dumps(plan, indent=2, ensure_ascii=False) + "\n"
    assert plan_from_json(WAYS[way](text), file="plan.json") == plan_from_json(text.encode(), file="plan.json")


def test_yml(repo, expected):
    files = {path.replace(".yaml", ".yml"): text_of(path).replace(".yaml", ".yml") for path in FILES}
    assert plan_with(repo, files)[0] == expected


@pytest.mark.parametrize("path", [".argoplan.yaml", "clusters.yaml", "parameters.yaml", "envs/a.yaml", "apps/set.yaml"])
def test_latin_1_is_refused_with_its_file(repo, path):
    repo.git("checkout", "-q", "--detach", "empty")
    head = repo.commit({name: text_of(name) for name in FILES} | {path: f"{text_of(path)}# é\n".encode("latin-1")})
    errors = plan_of(repo, "empty", head)["errors"]
    assert [problem["file"] for problem in errors if "not UTF-8" in problem["message"]] == [path]
