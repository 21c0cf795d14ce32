"""Seeded, generated templates give what the real Go engine gives, or fail where it fails."""

from random import Random

import pytest
from gotemplate import generate, oracle
from gotemplate.own_checks import OWN_CHECKS

from argoplan.gotemplate import sprig

COMPARED = sorted(generate.FUNCTIONS.keys() - OWN_CHECKS.keys())


def test_every_function_with_fitting_arguments(tmp_path):
    random = Random(1)
    texts = {name: [generate.shown(generate.call(random, name)) for _ in range(15)] for name in COMPARED}
    never_succeed = [name for name in COMPARED if all(oracle.ours(text) is oracle.FAILS for text in texts[name])]
    assert never_succeed == ["call"]
    assert oracle.differences([text for name in COMPARED for text in texts[name]], tmp_path) == []


def test_every_function_with_arguments_of_any_type(tmp_path):
    random = Random(2)
    names = [name for name in COMPARED if name not in sprig.VOLATILE | {"keys", "values"}]
    texts = [generate.shown(generate.careless_call(random, name)) for name in names for _ in range(4)]
    assert oracle.differences(texts, tmp_path) == []


@pytest.mark.parametrize(
    ("name", "count"),
    [("printf", 1500), ("semverCompare", 800), ("toDate", 300), ("mergeOverwrite", 150), ("snakecase", 200)],
)
def test_functions_with_many_cases(name, count, tmp_path):
    random = Random(3)
    assert oracle.differences([generate.shown(generate.call(random, name)) for _ in range(count)], tmp_path) == []


def test_programs(tmp_path):
    random = Random(4)
    assert oracle.differences([generate.program(random) for _ in range(400)], tmp_path) == []


def test_damaged_programs(tmp_path):
    random = Random(5)
    texts = [generate.damaged(random, generate.program(random)) for _ in range(200)]
    assert oracle.differences(texts + [generate.token_soup(random) for _ in range(300)], tmp_path) == []


def test_every_method(tmp_path):
    random = Random(6)
    texts = [generate.shown(text) for _ in range(4) for text in generate.method_calls(random)]
    assert oracle.differences(texts, tmp_path) == []
