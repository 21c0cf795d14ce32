"""An installed argoplan, with none of the source tree behind it, plans a repository elsewhere."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.programs import require

PROJECT = Path(__file__).parents[2]


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def from_wheel(source, folder):
    run(require("uv"), "build", "--wheel", "--out-dir", folder / "dist", source)
    return next((folder / "dist").glob("*.whl"))


def from_git(source, folder):
    for words in (
        ["init"],
        ["add", "-A"],
        ["-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m", "a"],
    ):
        run("git", *words, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [from_wheel, from_git])
def test_an_installed_argoplan_plans_the_demo(tmp_path, package):
    source = tmp_path / "source"
    shutil.copytree(PROJECT / "src", source / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(PROJECT / name, source)
    run(require("uv"), "venv", "--python", sys.executable, tmp_path / "venv")
    run(require("uv"), "pip", "install", "--python", tmp_path / "venv/bin/python", package(source, tmp_path))
    shutil.rmtree(source)
    run(sys.executable, PROJECT / "scripts/demo.py", "--build", tmp_path / "demo")
    argoplan = (tmp_path / "venv/bin/argoplan", "diff", "-C", tmp_path / "demo", "--head", "pr", "--no-error-on-diff")
    for output in ("markdown", "html"):
        assert "1.42.0" in run(*argoplan, "-o", output, cwd=tmp_path)
    assert "Wrote" in run(argoplan[0], "init", cwd=tmp_path / "demo")
