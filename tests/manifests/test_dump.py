"""What we write is easy to read, and every reader takes it for the same value."""

from random import Random

import pytest
import yaml
from manifests import generate, helm_yaml

from argoplan.manifests.dump import dump_yaml
from argoplan.manifests.load import load_first
from argoplan.manifests.values import same

_RANDOM = Random(1)
VALUES = [generate.value(_RANDOM) for _ in range(3000)]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        pytest.param(
            {"b": [1, {"d": None, "c": [[]]}], "a": {}}, "a: {}\nb:\n- 1\n- c:\n  - []\n  d: null\n", id="sorted"
        ),
        pytest.param({"a": "one \n\ttwo\n"}, "a: |\n  one \n  \ttwo\n", id="lines are a block, trailing spaces too"),
        pytest.param({"a": "word " * 40 + "é😀"}, f"a: {'word ' * 40}é😀\n", id="no folding and no escapes"),
        pytest.param(["1.0", "n", "12:30", "", "1.2.3"], '- "1.0"\n- "n"\n- "12:30"\n- ""\n- 1.2.3\n', id="lookalikes"),
        pytest.param(
            ["--flag", "a:b", "*", "a: b"], "- --flag\n- a:b\n- '*'\n- 'a: b'\n", id="quotes only where needed"
        ),
    ],
)
def test_layout(value, text):
    assert dump_yaml(value) == text


@pytest.mark.parametrize("load", [load_first, lambda text: yaml.load(text, yaml.CSafeLoader)], ids=["ours", "PyYAML"])
def test_values_read_back(load):
    assert [value for value in VALUES if not same(load(dump_yaml(value)), value)] == []


def test_values_read_back_in_kubernetes(tmp_path):
    answers = helm_yaml.ask("fromYaml", [dump_yaml({"k": value}) for value in VALUES], tmp_path)
    assert [value for value, answer in zip(VALUES, answers, strict=True) if not same(answer, {"k": value})] == []
