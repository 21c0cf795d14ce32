"""Label selectors, as objects and as text."""

import pytest

from argoplan.errors import Broken
from argoplan.manifests.selectors import matches, parse_selector

LABELS = {"env": "prod", "example.com/tier": "web", "blank": ""}


@pytest.mark.parametrize(
    "text", ["", "env", "!team", "env==prod", "team!=a", "blank=", " example.com/tier in (api, web) ,env"]
)
def test_selected(text):
    assert matches(parse_selector(text), LABELS)


@pytest.mark.parametrize(
    "text", ["team", "!env", "env=dev", "env!=prod", "team=", "env notin (prod)", "env=prod,team=a"]
)
def test_not_selected(text):
    assert not matches(parse_selector(text), LABELS)


@pytest.mark.parametrize("text", ["=a", "env=prod,", "env in a", "env in (a", "env=a b", "-env", "env=a/b", "!env=a"])
def test_invalid_text(text):
    with pytest.raises(Broken, match="invalid selector"):
        parse_selector(text)


@pytest.mark.parametrize(
    "selector",
    [
        {"matchLabels": {"env": 1}},
        {"matchLabels": ["env"]},
        {"matchLabels": {"a b": "c"}},
        {"matchExpressions": ["env"]},
        {"matchExpressions": [{"key": "env", "operator": "In"}]},
        {"matchExpressions": [{"key": "env", "operator": "Exists", "values": ["a"]}]},
        {"matchExpressions": [{"key": "env", "operator": "in", "values": ["a"]}]},
    ],
)
def test_invalid_object(selector):
    with pytest.raises(Broken, match="invalid selector"):
        matches(selector, LABELS)
