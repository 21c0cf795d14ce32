"""A field of the wrong shape, anywhere and on either side, gives a plan that every report can print."""

import json
import random
import socket
from pathlib import Path

import pytest
import yaml
from support.inprocess import messages, plan_of
from support.repos import build

from argoplan.report.html import render_html
from argoplan.report.markdown import render_markdown
from argoplan.report.plan_file import plan_from_json
from argoplan.report.terminal import render_terminal

ABSENT = object()
WRONG = [
    ABSENT,
    None,
    [],
    [None],
    ["a b"],
    [[1]],
    {},
    {"a b": None},
    {"a b": {"c": 1}},
    7,
    -1.5,
    True,
    "",
    "a b",
    "{[(\\",
]


class Text(list):
    """Holds one value, which the file has as YAML within a string."""


class Loader(yaml.SafeLoader):
    pass


def _text(loader, node):
    construct = loader.construct_mapping if node.id == "mapping" else loader.construct_sequence
    return Text([construct(node, deep=True)])


Loader.add_constructor("!text", _text)
FILES = yaml.load(Path(__file__).with_name("shapes.yaml").read_text(), Loader)


def places(value, path=()):
    yield path
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield from places(item, (*path, key))


def written(value, path=None, wrong=None):
    """`value` as plain data, with `wrong` at `path`."""
    if path == ():
        return wrong
    if not isinstance(value, dict | list):
        return value
    pairs = value.items() if isinstance(value, dict) else enumerate(value)
    items = {key: written(item, path[1:] if path and path[0] == key else None, wrong) for key, item in pairs}
    items = {key: item for key, item in items.items() if item is not ABSENT}
    if isinstance(value, Text):
        return json.dumps(items.get(0))
    return items if isinstance(value, dict) else list(items.values())


def make_repo(folder):
    repo = build(folder, "")
    repo.commit({name: yaml.safe_dump(written(value)) for name, value in FILES.items()})
    return repo


def mutated(repo, edits):
    repo.git("checkout", "-q", "--detach", "main")
    values = {name: written(FILES[name], path, wrong) for name, path, wrong in edits}
    return repo.commit({name: "" if value is ABSENT else yaml.safe_dump(value) for name, value in values.items()})


def report(plan):
    read = plan_from_json(json.dumps(plan).encode(), file="plan.json")
    return render_markdown(read) + render_html(read) + render_terminal(read, color=False)


@pytest.fixture(autouse=True)
def _no_hosts(monkeypatch):
    """A wrong value may stand where a registry is named."""

    def refuse(*_):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", refuse)


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    return make_repo(tmp_path_factory.mktemp("shapes"))


def test_the_sample_is_valid(repo):
    plan = plan_of(repo, "main", "main", strict=True)
    assert [problem["name"] for problem in plan["errors"]] == ["plugin"]
    assert plan["stats"]["applications"] == 10


@pytest.mark.parametrize("seed", range(20))
def test_wrong_shapes(repo, seed):
    chance = random.Random(seed)
    everywhere = [(name, path) for name, value in FILES.items() for path in places(value)]
    edits = [(name, path, chance.choice(WRONG)) for name, path in chance.sample(everywhere, 4)]
    sides = chance.sample(["main", mutated(repo, edits)], 2)
    plan = plan_of(repo, *sides)
    assert all(problem["message"] for problem in plan["errors"]), edits
    assert report(plan)


@pytest.mark.parametrize("name", [ABSENT, None, "", "Chart", "a\nb"])
def test_app_whose_name_kubernetes_refuses_is_a_failure(repo, name):
    plan = plan_of(repo, head=mutated(repo, [("argocd/chart.yaml", ("metadata", "name"), name)]))
    assert "name" in messages(plan["errors"])


@pytest.mark.parametrize("path", [(), ("previews",)])
def test_parameters_file_fails_the_change_that_breaks_it_and_not_the_one_that_mends_it(repo, path):
    broken = mutated(repo, [("parameters.yaml", path, ["a"])])
    assert "parameters.yaml" in [problem["file"] for problem in plan_of(repo, "main", broken)["errors"]]
    assert "parameters.yaml" not in json.dumps(errors := plan_of(repo, broken, "main")["errors"]), errors
