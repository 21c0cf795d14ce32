"""Each command, as a user runs it on the demo repository."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml
from support.repos import Repo, changes, parsed

PROJECT = Path(__file__).parents[2]
APPS = ["catalog-prod", "catalog-staging", "checkout-prod", "checkout-staging", "reports-db", "root"]


def demo(folder):
    subprocess.run([sys.executable, PROJECT / "scripts/demo.py", "--build", folder / "demo"], check=True)
    return Repo(folder / "demo", {"XDG_CACHE_HOME": str(folder / "cache")})


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    return demo(tmp_path_factory.mktemp("commands"))


def test_list_shows_the_tree(repo):
    done = repo.run("list", "--app", "reports-*")
    assert done.stdout == (
        "examples/gitops/bootstrap/root.yaml\n"
        "└── root  examples/gitops/apps → in-cluster/argocd\n"
        "    └── ApplicationSet addons\n"
        "        └── reports-db  examples/gitops/addons/reports-db → prod-eu/reports-db\n"
        "\n1 Application\n"
    )
    assert sorted(app["name"] for app in parsed(repo.run("list", "-o", "json"))["applications"]) == APPS


def test_render_prints_resources_applications_or_parameters(repo):
    def documents(*flags):
        return list(yaml.safe_load_all(repo.run("render", *flags).stdout))

    assert sorted(item["kind"] for item in documents("--selector", "env=prod")) == ["Deployment"] * 2 + ["Service"] * 2
    assert sorted(item["metadata"]["name"] for item in documents("--applications")) == APPS
    assert documents("--params")[0]["parameters"][0]["path"]["basename"] == "reports-db"


def test_render_writes_a_file_for_each_app(repo, tmp_path):
    assert repo.run("render", "--output-dir", tmp_path / "out").returncode == 0
    assert sorted(path.stem for path in (tmp_path / "out").iterdir()) == APPS
    assert "checkout:1.41.0" in (tmp_path / "out/checkout-prod.yaml").read_text()


@pytest.mark.parametrize("app", ["checkout-prod", "reports-db"])
def test_the_command_that_explain_gives_renders_the_app(repo, app):
    commands = repo.run("explain", app).stdout.partition("from the top of the repository:\n")[2]
    by_hand = subprocess.run(["sh", "-ec", commands], cwd=repo.path, capture_output=True, text=True, check=True).stdout
    assert list(yaml.safe_load_all(by_hand)) == repo.render("--app", app)["applications"][0]["resources"]


def test_explain_suggests_a_name(repo):
    done = repo.run("explain", "checkout-prd")
    assert (done.returncode, "did you mean 'checkout-prod'?" in done.stderr) == (2, True)


@pytest.mark.parametrize("output", ["terminal", "markdown", "html", "json"])
def test_any_report_can_be_made_from_the_plan_file_alone(repo, tmp_path, output):
    (file := tmp_path / "plan.json").write_text(repo.diff("--guard", "stateful", "-o", "json").stdout)
    later, direct = Repo(tmp_path, {}).run("report", file, "-o", output), repo.diff("--guard", "stateful", "-o", output)
    assert (later.stdout, later.returncode) == (direct.stdout, 3)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "is not JSON"),
        ("[]", "is not a plan"),
        ('{"format_version": 2}', "needs a later argoplan"),
        ('{"format_version": 1, "outcome": "changes", "applications": [{"name": 1}]}', "applications[0].name"),
        ('{"format_version": 1, "outcome": "changes"}', "does not follow from its content"),
    ],
)
def test_a_bad_plan_file_is_refused(tmp_path, content, cause):
    (tmp_path / "plan.json").write_text(content)
    done = Repo(tmp_path, {}).run("report", "plan.json")
    assert (done.returncode, "plan.json" in done.stderr, cause in done.stderr) == (2, True, True)


def test_the_plans_command_makes_it_again(repo):
    plan = repo.plan("--guard", "apps", "--app", "check*", "--title=-a title")
    again = repo.run(*shlex.split(shlex.join(plan["context"]["command"]))[1:], "-o", "json")
    assert parsed(again) == plan


def test_the_plan_fits_its_schema(repo):
    schema = json.loads(repo.run("schema", "plan").stdout)
    plan = repo.plan("--guard", "any")
    jsonschema.validate(plan, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(plan | {"deletions": [{"when": "soon"}]}, schema)


def test_init_writes_settings_that_plan_alike_and_keeps_what_exists(tmp_path):
    repo = demo(tmp_path)
    before = changes(repo.plan())
    assert repo.run("init").returncode == 0
    settings = yaml.safe_load((repo.path / ".argoplan.yaml").read_text())
    assert settings == {"roots": ["examples/gitops/bootstrap/root.yaml"], "guard": "stateful"}
    workflow = (repo.path / ".github/workflows/argoplan.yml").read_text()
    assert (PROJECT / "examples/workflows/argoplan.yml").read_text().endswith(workflow)
    repo.commit({})
    plan = repo.plan()
    assert (changes(plan), plan["outcome"]) == (before, "blocked")
    assert repo.run("init").stdout.count("Kept") == 2
