"""The docs are held to the code: their references are current, their examples run, and their links lead somewhere."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml
from support.programs import require

from argoplan.cli.parser import build_parser

PROJECT = Path(__file__).parents[2]
PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md")), PROJECT / "tests/conformance/README.md"]
CONFIG_SCHEMA = json.loads((PROJECT / "schemas/config.json").read_text())


def blocks(language):
    return [
        pytest.param(text, id=f"{page.name}-{number}")
        for page in PAGES
        for number, text in enumerate(re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text()))
    ]


def is_config(example):
    value = yaml.safe_load(example.values[0])
    return isinstance(value, dict) and not value.keys().isdisjoint(CONFIG_SCHEMA["properties"].keys() - {"jobs"})


@pytest.fixture
def demo(tmp_path):
    subprocess.run([sys.executable, PROJECT / "scripts/demo.py", "--build", tmp_path / "demo"], check=True)
    return tmp_path / "demo"


def shell(line, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        ["sh", "-c", line], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )


def test_the_generated_parts_are_current():
    done = subprocess.run(
        [sys.executable, PROJECT / "scripts/write_docs.py", "--check"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def needs_no_cluster(example):
    """tests/cluster runs the others, and `make test-image` the one with Docker."""
    return example.values[0].startswith("argoplan ") and "--live" not in example.values[0]


@pytest.mark.parametrize("example", [each for each in blocks("sh") + blocks("text") if needs_no_cluster(each)])
def test_each_command_runs_on_the_demo(example, demo):
    for line in example.splitlines():
        done = shell(line, demo)
        assert done.returncode in (0, 1, 3), f"{line}\n{done.stdout}{done.stderr}"
        assert "Traceback" not in done.stderr


@pytest.mark.parametrize("example", [each for each in blocks("yaml") if is_config(each)])
def test_each_configuration_is_taken_by_the_schema_and_by_argoplan(example, demo):
    jsonschema.validate(yaml.safe_load(example), CONFIG_SCHEMA)
    (demo / ".argoplan.yaml").write_text(example)
    plan = json.loads(shell("argoplan diff -o json --root examples/gitops/bootstrap/root.yaml", demo).stdout)
    assert plan["errors"] == []


def test_the_generators_file_is_taken(demo):
    [example] = (each.values[0] for each in blocks("yaml") if each.values[0].startswith("# generators.yaml"))
    (demo / "generators.yaml").write_text(example)
    done = shell("argoplan list --parameters-file generators.yaml", demo)
    assert done.returncode == 0, done.stderr


def test_the_readmes_workflow_is_valid(tmp_path):
    workflow = tmp_path / "argoplan.yml"
    workflow.write_text(re.findall(r"(?ms)^```yaml\n(.*?)^```$", PAGES[0].read_text())[0])
    done = subprocess.run([require("actionlint"), workflow], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_demos_plan_fits_the_schema(demo):
    plan = json.loads(shell("argoplan diff --base main --head pr --guard any -o json", demo).stdout)
    assert plan["blocks"]
    jsonschema.validate(plan, json.loads((PROJECT / "schemas/plan.json").read_text()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_flag_in_a_command_of_ours_exists(page):
    commands = next(action.choices for action in build_parser()._actions if action.choices)
    for command, rest in re.findall(r"(?m)(?:^|`)argoplan ([a-z]+)([^`\n#>]*)", page.read_text()):
        if flags := re.findall(r"(?<= )--[a-z-]+", rest):
            assert set(flags) <= set(re.findall(r"--[a-z-]+", commands[command].format_help())), f"{command}{rest}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", file.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], anchor
