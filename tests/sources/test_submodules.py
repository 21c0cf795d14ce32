"""A submodule counts by its commit until an app that reads it is rendered."""

import pytest
from support import repos
from support.sources import CONFIG, chart, overlay

VENDOR = "https://git.example.com/acme/vendor.git"


@pytest.mark.parametrize(
    ("source", "files"),
    [
        pytest.param({"path": "vendor/web", "helm": {"valueFiles": ["/prod.yaml"]}}, {"prod.yaml": "a: b"}, id="chart"),
        pytest.param({}, {"shop/kustomization.yaml": "resources: [../vendor/base]"}, id="base"),
        pytest.param({"path": ".", "directory": {"recurse": True, "include": "vendor/base/c*"}}, {}, id="recursion"),
    ],
)
def test_moved_submodule_changes_the_app(tmp_path, source, files):
    vendored = chart("web") | overlay("resources: [config.yaml]", "base")
    text = "".join(f"-- {path} --\n{content}\n" for path, content in vendored.items())
    app = repos.application("shop", source=source)
    repo = repos.build(tmp_path, f"-- argocd/shop.yaml --\n{app}\n== repo {VENDOR} ==\n{text}")
    vendor = repos.Repo(repos.cases.repo_dir(tmp_path, VENDOR), {})
    edits = {"base/config.yaml": CONFIG.replace("info", "debug"), "web/values.yaml": "level: debug"}
    commits = vendor.git("rev-parse", "HEAD"), vendor.commit(edits)
    repo.commit(files | {".gitmodules": f'[submodule "vendor"]\npath = vendor\nurl = {VENDOR}\n'})
    for branch, commit in zip(("main", "pr"), commits, strict=True):
        repo.git("checkout", "-q", "-B", branch)
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},vendor")
        repo.git("commit", "-q", "-m", "Move the submodule")
    (change,) = repo.plan()["applications"]
    assert "debug" in change["resources"][0]["diff"]
