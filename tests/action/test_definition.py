"""action.yml, the table of settings and docs/github.md agree, and the linters pass the action and the workflows."""

import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml
from support.programs import require

from argoplan.config.options import OPTIONS
from argoplan.github.runner import Runner, report_to_job
from argoplan.model.plan import Plan

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
DOCS = (ROOT / "docs" / "github.md").read_text()
WORKFLOWS = sorted([*ROOT.glob(".github/workflows/*.yml"), *ROOT.glob("examples/workflows/*.yml")])

OF_THE_COMMAND = {"base", "head", "pull-request", "live", "files", "detailed-exitcode", "diff-exit-code", "publish"}
OF_THE_ACTION = {"token", "actions-cache", "upload-artifact"}


def documented(heading):
    section = DOCS.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    first_cells = re.findall(r"(?m)^\| (`.*?) \|", section)
    return {name for cell in first_cells for name in re.findall(r"`([\w-]+)`", cell)}


def test_every_flag_is_an_input_and_is_documented():
    expected = {option.key for option in OPTIONS if option.flag} | OF_THE_COMMAND | OF_THE_ACTION
    assert set(ACTION["inputs"]) == expected
    assert documented("Inputs") == expected


def test_inputs_default_to_empty_so_that_the_file_decides():
    assert {name for name, entry in ACTION["inputs"].items() if "default" in entry} == OF_THE_ACTION


def test_every_input_reaches_the_command_through_the_environment():
    (step,) = (step for step in ACTION["runs"]["steps"] if step.get("id") == "plan")
    expected = {f"INPUT_{name.upper().replace('-', '_')}": f"${{{{ inputs.{name} }}}}" for name in ACTION["inputs"]}
    expected["INPUT_CACHE_DIR"] = "${{ steps.paths.outputs.cache-dir }}"
    own = {f"INPUT_{name.upper().replace('-', '_')}" for name in OF_THE_ACTION}
    assert {name: value for name, value in step["env"].items() if name.startswith("INPUT_")} == {
        name: value for name, value in expected.items() if name not in own
    }
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])


def test_outputs_are_those_that_the_command_writes(tmp_path):
    runner = Runner({"GITHUB_OUTPUT": str(tmp_path / "output"), "RUNNER_TEMP": str(tmp_path)})
    report_to_job(runner, Plan(), [], comment_id="", comment_url="")
    written = set(re.findall(r"(?m)^([\w-]+)<<", (tmp_path / "output").read_text()))
    assert written == set(ACTION["outputs"]) == documented("Outputs")
    assert all(f"steps.plan.outputs.{name} " in entry["value"] for name, entry in ACTION["outputs"].items())


def test_docs_show_the_example_workflow_and_init_writes_it():
    example = (ROOT / "examples" / "workflows" / "argoplan.yml").read_text()
    assert example in DOCS
    assert example.partition("\n")[2] == (ROOT / "src" / "argoplan" / "cli" / "workflow.yml").read_text()


def test_readme_shows_the_workflow_that_init_writes():
    assert (ROOT / "src" / "argoplan" / "cli" / "workflow.yml").read_text() in (ROOT / "README.md").read_text()


def test_every_dependency_has_a_version_to_install():
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pinned = re.findall(r"(?m)^([\w-]+)==", (ROOT / "scripts" / "constraints.txt").read_text())
    assert {re.match(r"[\w.-]+", line)[0].lower().replace(".", "-") for line in dependencies} <= set(pinned)


@pytest.mark.parametrize("workflow", WORKFLOWS, ids=lambda path: str(path.relative_to(ROOT)))
def test_actionlint(workflow, tmp_path):
    """With the action in place of its name, so that inputs and outputs are checked too."""
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    copy = tmp_path / ".github" / "workflows" / workflow.name
    copy.parent.mkdir(parents=True)
    copy.write_text(workflow.read_text().replace("OWNER/argoplan@v1", "./"))
    done = subprocess.run([require("actionlint"), copy], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_zizmor():
    files = [ROOT / "action.yml", ROOT / ".github" / "dependabot.yml", *WORKFLOWS]
    command = [require("zizmor"), "--offline", "--strict-collection", "--config", ROOT / ".github" / "zizmor.yml"]
    done = subprocess.run([*command, *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
