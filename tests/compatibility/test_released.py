"""What a release stored or offered still holds. Each folder is one release's, and is never edited: add a new one."""

import json
from pathlib import Path

import msgspec
import pytest
import yaml
from support import repos

from argoplan.cli.parser import build_parser
from argoplan.config.file import parse_inventory, parse_settings
from argoplan.report.plan_file import plan_from_json, plan_to_json

HERE = Path(__file__).parent
RELEASES = sorted(folder for folder in HERE.iterdir() if folder.name[0].isdigit())
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def holds(now, then):
    """All that was there is there still, with its value."""
    if isinstance(now, msgspec.Struct):
        now = {name.replace("_", "-"): getattr(now, name) for name in now.__struct_fields__}
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_its_settings_open_whole(release):
    data = (release / "argoplan.yaml").read_bytes()
    values = {name.replace("_", "-"): value for name, value in parse_settings(data, ".argoplan.yaml").items()}
    assert holds(values, yaml.safe_load(data))


def test_its_cluster_file_opens_whole(release):
    data = (release / "clusters.yaml").read_bytes()
    assert holds(parse_inventory(data, "clusters.yaml"), yaml.safe_load(data)["clusters"])


def test_its_plan_opens_whole_and_gives_each_report(release):
    data = (release / "plan.json").read_bytes()
    assert holds(json.loads(plan_to_json(plan_from_json(data, file="plan.json"))), json.loads(data))
    for output in ("terminal", "markdown", "html"):
        done = repos.Repo(release, {}).run("report", "plan.json", "-o", output)
        assert (done.returncode, done.stderr) == (2, "")
        assert "1.42.0" in done.stdout


def test_its_flags_inputs_and_outputs_remain(release):
    promised = json.loads((release / "interface.json").read_text())
    commands = next(action.choices for action in build_parser()._actions if action.choices)
    for name, flags in promised["commands"].items():
        assert set(flags.split()) <= commands[name]._option_string_actions.keys(), name
    action = yaml.safe_load((HERE.parents[1] / "action.yml").read_text())
    for section in ("inputs", "outputs"):
        assert set(promised[section].split()) <= action[section].keys()
