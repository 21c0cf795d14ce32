"""The git generator's patterns and switches."""

import subprocess
from random import Random

import pytest
from appset.sets import appset, expand, git, names, side

from argoplan.appset.expander import Expander
from argoplan.appset.generators.git import pathspec_files
from argoplan.argocd.settings import ArgoSettings
from argoplan.git.snapshot import Mode
from argoplan.model.evaluation import Failed, Unevaluated

FILES = {
    "conf/a.yaml": "name: a",
    "conf/b.json": "name: b",
    "conf/deep/c.yaml": "name: c",
    "conf/.hidden/d.yaml": "name: d",
    "link": "conf/deep",
}
DOUBLESTAR = ArgoSettings(params={"applicationsetcontroller.enable.new.git.file.globbing": "true"})


def test_pathspecs_list_what_git_lists(tmp_path):
    paths = ["a/b", "a/a/b.b", "ab", "b/[a]", "b/-", "b/a b/a", "b/]", "1"]
    for path in paths:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    subprocess.run("git init -q && git add .", shell=True, cwd=tmp_path, check=True)
    snapshot = side(dict.fromkeys(paths, "")).snapshot
    random = Random(1)
    pieces = [*"aab//***?[]-\\", "**", "./", "[a]", "[!a]", "[^b]", "[]a]", "[a-]", "[[:digit:]]", "b/"]
    for _ in range(300):
        pattern = "".join(random.choices(pieces, k=random.randint(1, 4))).lstrip("/") or "."
        listed = subprocess.run(["git", "ls-files", "--", pattern], cwd=tmp_path, capture_output=True, text=True)
        assert sorted(set(pathspec_files(snapshot, pattern))) == listed.stdout.splitlines(), pattern


def test_many_stars_do_not_take_long():
    assert pathspec_files(side({"a" * 200: ""}).snapshot, "*a" * 50 + "b") == []


@pytest.mark.parametrize(
    ("pattern", "made"),
    [
        pytest.param("conf/*.yaml", ["a"], id="a star stops at slashes"),
        pytest.param("conf/**/*.yaml", ["d", "a", "c"], id="two stars are any number of folders"),
        pytest.param("conf/*.{yaml,json}", ["a", "b"], id="braces"),
        pytest.param("/conf/[!b].*", ["a"], id="a leading slash is the root"),
        pytest.param("link/*.yaml", ["c"], id="through a link"),
        pytest.param("conf/*", Failed, id="a folder that matches fails"),
        pytest.param("conf/{a.yaml", Failed, id="unclosed brace"),
        pytest.param("conf/[a", Failed, id="malformed"),
        pytest.param("{a,b}" * 30, Failed, id="too many alternatives"),
    ],
)
def test_new_globbing(pattern, made):
    one = appset(git(f"files: [{{path: '{pattern}'}}]"))
    expansion = Expander({}).expand(one, side(FILES, {"link": Mode.SYMLINK}), DOUBLESTAR)
    assert (type(expansion.problem) if expansion.problem else names(expansion)) == made


@pytest.mark.parametrize(("switch", "made"), [("false", ["deep"]), ("true", ["hidden", "deep"])])
def test_hidden_directories(switch, made):
    one = appset(git("directories: [{path: conf/*}]"), "{{.path.basenameNormalized}}")
    assert names(expand(one, FILES, params={"reposerver.include.hidden.directories": switch})) == made


def test_a_file_in_git_lfs_is_not_evaluated():
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
    problem = expand(appset(git("files: [{path: a.yaml}]")), {"a.yaml": pointer}).problem
    assert isinstance(problem, Unevaluated)
    assert "a.yaml is kept in Git LFS" in problem.message
