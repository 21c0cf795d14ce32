import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from support.github.project import Project

from argoplan.commands.request import Request
from argoplan.github import api
from argoplan.github.command import run


@dataclass
class Job:
    outcome: str
    log: str
    summary: str
    outputs: dict

    @property
    def plan(self):
        return json.loads(Path(self.outputs["json-file"]).read_text())

    @property
    def apps(self):
        return {app["name"]: app["action"] for app in self.plan["applications"]}

    @property
    def commands(self):
        """The lines that a runner would obey."""
        obeyed = re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", self.log)
        return [line for line in obeyed.splitlines() if line.lstrip().startswith("::") or "##[" in line]


@pytest.fixture
def project(request, tmp_path):
    project = Project(tmp_path, **getattr(request, "param", {}))
    yield project
    project.github.close()


@pytest.fixture
def github(project):
    return project.github


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(api, "sleep", seconds.append)
    return seconds


@pytest.fixture
def step(project, capsys):
    """Run `action(environment, folder)` as a job's step."""

    def run_step(event, action, token="write"):
        folder = Path(tempfile.mkdtemp(dir=project.folder))
        files = {"GITHUB_OUTPUT": folder / "output", "GITHUB_STEP_SUMMARY": folder / "summary"}
        for path in files.values():
            path.touch()
        environment = project.environment(event, folder) | {"GITHUB_TOKEN": token, "RUNNER_TEMP": str(folder)}
        outcome = action(environment | {name: str(path) for name, path in files.items()}, folder)
        blocks = re.findall(r"(?ms)^([\w-]+)<<(\w+)\n(.*?)\n\2$", files["GITHUB_OUTPUT"].read_text())
        outputs = {name: value for name, _, value in blocks}
        return Job(outcome, "".join(capsys.readouterr()), files["GITHUB_STEP_SUMMARY"].read_text(), outputs)

    return run_step


@pytest.fixture
def checkout(project):
    """One that has every commit, which spares a fetch."""
    return project.repo.path


@pytest.fixture
def plan(project, step, checkout):
    """Run `argoplan github` for an event. With None for `workspace`, nothing is checked out."""

    def run_job(event, token="write", workspace=checkout, flags=None, pull_request=None, **options):
        flags = {"cache_dir": str(project.folder / "cache"), "no_validate": True} | (flags or {})

        def command(env, folder):
            return run(Request(workspace or folder, flags, **options), env, pull_request=pull_request)

        return step(event, command, token)

    return run_job
