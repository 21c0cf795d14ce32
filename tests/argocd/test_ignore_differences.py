"""Which fields `ignoreDifferences` takes out of a comparison, and how quantities compare."""

import pytest

from argoplan.argocd.ignore_differences import Ignored, Rule, settings_rules
from argoplan.manifests.identity import ResourceKey
from argoplan.manifests.quantities import same_quantity

OBJECT = {"kind": "Thing", "a/b": 1, "items": [{"name": "x", "size": 1}, {"name": "y"}, {"name": "xx", "size": 3}]}


@pytest.mark.parametrize(
    ("rule", "left"),
    [
        pytest.param({"jsonPointers": ["/a~1b", "/items", "/items/0"]}, {"kind": "Thing"}, id="escaped and nested"),
        pytest.param({"jsonPointers": ["/absent", "/items/9", "/kind", "", 7]}, OBJECT, id="nothing that can go"),
        pytest.param(
            {"jqPathExpressions": ['.items[] | select(.name | test("^x"))']},
            OBJECT | {"items": [{"name": "y"}]},
            id="several items of a list",
        ),
        pytest.param(
            {"jqPathExpressions": [".items[]?.size"]},
            OBJECT | {"items": [{"name": "x"}, {"name": "y"}, {"name": "xx"}]},
            id="a field of each item",
        ),
        pytest.param({"jqPathExpressions": [".items[", ".kind.a", "repeat(.)"]}, OBJECT, id="bad or endless jq"),
    ],
)
def test_ignored_fields_go_and_come_back(rule, left):
    ignored = Ignored([Rule.parse(rule)])
    assert ignored.without(OBJECT) == left
    assert ignored.restored(left, OBJECT) == OBJECT


@pytest.mark.parametrize(
    "expression",
    [
        "select(env.PATH) | .items",
        "select($ENV.PATH) | .items",
        'select("\\(env)") | .items',
        "select(input_filename) | .items",
        "def f: f; f",
        "select(last(range(1e18))) | .items",
        'select("x" * 1e9) | .items',
        "select(if . then[1] else . end) | .items",
        "(., .) | " * 40 + ".items",
        "select(.items[]) | " * 40 + ".items",
        "select(..) | " * 20 + ".items",
    ],
)
def test_jq_that_could_run_away_or_read_the_environment_ignores_nothing(expression):
    assert Ignored([Rule(expressions=(expression,))]).without(OBJECT) == OBJECT


def test_jq_regular_expressions_do_not_backtrack():
    rule = Rule(expressions=('.[] | select(test("^(a+)+$"))',))
    assert Ignored([rule]).without({"x": "a" * 99, "y": "a" * 99 + "!"}).keys() == {"y"}


@pytest.mark.parametrize(
    ("key", "pointers"),
    [
        pytest.param(ResourceKey("apps", "Deployment", "shop", "web"), ["/old", "/everywhere"], id="the older form"),
        pytest.param(ResourceKey("", "Service", "shop", "web"), ["/everywhere", "/core"], id="the core group"),
        pytest.param(ResourceKey("example.com", "Service", "", "web"), ["/everywhere", "/custom"], id="another group"),
    ],
)
def test_argocd_cm_has_rules_too(key, pointers):
    config = {
        "resource.customizations": "apps/Deployment: {ignoreDifferences: 'jsonPointers: [/old]'}",
        "resource.customizations.ignoreDifferences.all": "jsonPointers: [/everywhere]",
        "resource.customizations.ignoreDifferences.Service": "jsonPointers: [/core]",
        "resource.customizations.ignoreDifferences.example.com_Service": "jsonPointers: [/custom]",
        "resource.customizations.ignoreDifferences.Secret": "[",
    }
    assert [
        f"/{rule.pointers[0][0]}" for rule in Ignored.of(key, settings_rules(config)).rules if rule.pointers
    ] == pointers


@pytest.mark.parametrize(
    ("written", "live", "alike"),
    [
        (0.5, "500m", True),
        ("1024Mi", "1Gi", True),
        ("1e3", "1k", True),
        (0.0001, "1m", True),
        ("1G", "1Gi", False),
        ("1m", "1M", False),
        ("much", "more", False),
    ],
)
def test_quantities(written, live, alike):
    assert same_quantity(written, live) is alike
