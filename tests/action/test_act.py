"""The real action.yml under act, in a depth-1 clone, against the double. Only other people's actions are stubs."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from support.github.project import BREAK, DELETE_ONE, DOCS, EDIT, Project
from support.programs import require
from support.repos import config_map

ROOT = Path(__file__).parents[2]
STUBS = Path(__file__).with_name("stubs")
NO_INSTALLER = {"UV_OFFLINE": "1", "UV_NO_CACHE": "1", "PIP_NO_INDEX": "1"}
KUSTOMIZED = {"web/kustomization.yaml": "resources: [settings.yaml]\n"}


class Runner:
    def __init__(self, folder):
        self.action, self.store, self.bin = folder / "action", folder / "store", folder / "bin"
        shutil.copytree(ROOT / "src", self.action / "src", ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copytree(ROOT / "scripts", self.action / "scripts")
        for name in ("action.yml", "pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(ROOT / name, self.action)
        (self.store / "cache").mkdir(parents=True)
        self.bin.mkdir()
        (self.bin / "python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
        (self.bin / "python3").chmod(0o755)
        # GitHub's runners have pip and no uv. A kustomize of the pinned version spares its download.
        for name in ("git", "kustomize") if find_spec("pip") else ("git", "kustomize", "uv"):
            (self.bin / name).symlink_to(require(name))

    def run(self, project, event, inputs=None, *, env=None):
        """Returns the job's exit code, the action's outputs and the log."""
        folder = Path(tempfile.mkdtemp(dir=project.folder))
        steps = [
            {"uses": "actions/checkout@v7"},
            {"id": "argoplan", "uses": "OWNER/argoplan@v1", "with": inputs or {}},
            {
                "if": "always()",
                "run": f'echo "$OUTPUTS" >"{folder}/outputs.json"',
                "env": {"OUTPUTS": "${{ toJSON(steps.argoplan.outputs) }}"},
            },
        ]
        workflow = {"on": event.name, "jobs": {"argoplan": {"runs-on": "ubuntu-latest", "steps": steps}}}
        (folder / "workflow.yml").write_text(json.dumps(workflow))
        variables = project.environment(event, folder) | {"SHA_REF": event.sha, "STORE": self.store} | (env or {})
        command = [require("act"), event.name, "-W", folder / "workflow.yml", "-e", folder / "event.json"]
        command += ["-P", "ubuntu-latest=-self-hosted", "-s", "GITHUB_TOKEN=write", "--action-offline-mode"]
        command += ["--no-cache-server", "--cache-server-addr=127.0.0.1", "--artifact-server-addr=127.0.0.1"]
        command += ["--container-daemon-socket=-", f"--action-cache-path={folder / 'act'}"]
        command += [f"--env={name}={value}" for name, value in variables.items() if name != "GITHUB_EVENT_PATH"]
        command += [f"--local-repository={name}={path}" for name, path in self._actions().items()]
        done = subprocess.run(
            command,
            cwd=project.check_out(event.sha, folder / "workspace", "--depth=1"),
            env=os.environ | {"PATH": f"{self.bin}:/usr/bin:/bin", "ACT_DISABLE_VERSION_CHECK": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        print(done.stdout)
        return done.returncode, json.loads((folder / "outputs.json").read_text()), done.stdout

    def saved(self):
        return sorted(path.name.split("-")[1] for path in (self.store / "cache").iterdir())

    def _actions(self):
        used = re.findall(r"uses: actions/([\w-]+)\S*@(\w+)", (ROOT / "action.yml").read_text())
        return {f"actions/{name}@{commit}": STUBS / name for name, commit in used} | {"OWNER/argoplan@v1": self.action}


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    return Runner(tmp_path_factory.mktemp("runner"))


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    yield project
    project.github.close()


def test_a_pull_requests_life(runner, project):
    """One story, so that all its runs share one install, as they do through the Actions cache."""
    github, artifact = project.github, runner.store / "artifacts" / "argoplan"
    project.push_main(KUSTOMIZED)

    # Files that Python or uv would read from the workspace, were they allowed to.
    traps = {"argoplan/__init__.py": "raise SystemExit(9)", "yaml.py": "raise SystemExit(9)", "uv.toml": "broken ["}
    code, outputs, _ = runner.run(project, project.open(DOCS | traps))
    assert (code, outputs["outcome"]) == (0, "unchanged")
    assert "install" in runner.saved()

    inputs = {"title": "it's $(true) `prod`", "roots": "apps/web.yaml\napps/db.yaml\n", "commit-status": "true"}
    code, outputs, _ = runner.run(project, project.push(EDIT), inputs, env=NO_INSTALLER)
    assert (code, outputs["outcome"], outputs["changed-apps"]) == (0, "changes", "1")
    assert json.loads((artifact / "plan.json").read_text())["context"]["title"] == inputs["title"]
    assert "debug" in (artifact / "plan.html").read_text()
    assert "debug" in github.comments[0]["body"]
    assert [status["state"] for status in github.statuses] == ["success"]
    assert runner.saved().count("renders") == 1

    # A new render, which is not saved, since a file from outside the repository may have fed it.
    (project.folder / "clusters.yaml").write_text("[]\n")
    event = project.push(DELETE_ONE | {"web/settings.yaml": config_map("settings", level="trace")})
    inputs = {"clusters-file": str(project.folder / "clusters.yaml")}
    code, outputs, log = runner.run(project, event, inputs, env=NO_INSTALLER)
    assert (code, outputs["outcome"], outputs["deletions"]) == (1, "blocked", "1")
    assert "exit status 3" in log
    assert runner.saved().count("renders") == 1

    # Nor is it under an event that would put a pull request's renders into the default branch's cache.
    code, outputs, _ = runner.run(project, project.dispatch({"head": "topic"}), {"guard": "none"}, env=NO_INSTALLER)
    assert (code, outputs["outcome"], runner.saved().count("renders")) == (0, "changes", 1)
    github.check_runs.pop()

    code, outputs, log = runner.run(project, project.push(BREAK), env=NO_INSTALLER)
    assert (code, outputs["outcome"]) == (1, "failure")
    assert "exit status 2" in log
    assert json.loads((artifact / "plan.json").read_text())["outcome"] == "failure"

    assert [check["conclusion"] for check in github.check_runs] == ["success", "neutral", "action_required", "failure"]
    assert len(github.comments) == 1
    assert runner.saved().count("install") == 1

    event = project.completed(project.open(EDIT, fork=True))
    code, outputs, _ = runner.run(project, event, {"publish": str(artifact / "plan.json")}, env=NO_INSTALLER)
    assert (code, outputs["outcome"]) == (0, "")
    assert "the fork's run" in github.comments[0]["body"]


@pytest.mark.parametrize(("detailed", "step_code"), [("", 2), ("true", 1)])
def test_failed_install_never_looks_like_changes(runner, project, detailed, step_code):
    inputs = {"actions-cache": "false", "detailed-exitcode": detailed}
    code, outputs, log = runner.run(project, project.open(EDIT), inputs, env=NO_INSTALLER)
    assert (code, outputs["outcome"]) == (1, "failure")
    assert "argoplan could not be installed" in log
    assert f"exit status {step_code}" in log
