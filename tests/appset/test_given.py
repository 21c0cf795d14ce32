"""Generators that need the network take their results from the parameters file."""

import re
from pathlib import Path

import pytest
from appset.sets import appset, expand, matrix, names

from argoplan.appset.expander import Expander
from argoplan.argocd.settings import Cluster
from argoplan.errors import ConfigError
from argoplan.manifests.load import load_first
from argoplan.model.evaluation import Failed, Unevaluated

GIVEN = load_first("""
shop:
  pullRequest:
    - {number: 7, branch: Feat/R&D_café, target_branch: main, head_sha: 0123456789abcdef, labels: [preview]}
    - {number: 8, branch: fix, target_branch: release, title: Mend it, only-for: {github.repo: cart}}
  scmProvider:
    - {repository: cart, branch: main, labels: [web, team-a], paths: [deploy/app.yaml]}
    - {repository: mail, branch: Next/1, paths: []}
  plugin:
    - {name: a, size: {cpu: 2}}
  clusterDecisionResource:
    - {name: oslo, score: 3}
    - {name: gone}
""")
PLUGIN = "{plugin: {configMapRef: {name: p}, input: {parameters: {env: dev}}, values: {a: b}}}"
DECISION = "{clusterDecisionResource: {configMapRef: c, name: placement, values: {raw: '{{.name}}'}}}"


def pulls(host="repo: cart", more=""):
    return f"{{pullRequest: {{github: {{{host}}}, {more}}}}}"


def repositories(filters=""):
    return f"{{scmProvider: {{github: {{organization: acme}}, filters: [{filters}]}}}}"


@pytest.mark.parametrize(
    ("generator", "made"),
    [
        (pulls(), ["7", "8"]),
        (pulls("repo: mail"), ["7"]),
        (pulls("repo: cart, labels: [preview]"), ["7"]),
        (pulls(more="filters: [{branchMatch: '^Feat'}, {titleMatch: Mend}]"), ["7", "8"]),
        (pulls(more="filters: [{branchMatch: '^Feat', targetBranchMatch: release}]"), []),
        (repositories(), ["cart", "mail"]),
        (repositories("{labelMatch: '^team-'}"), ["cart"]),
        (repositories("{pathsExist: [deploy/]}"), ["cart"]),
        (repositories("{pathsDoNotExist: [deploy]}"), ["mail"]),
        (repositories("{repositoryMatch: cart}, {repositoryMatch: mail}"), ["cart", "mail"]),
        (repositories("{repositoryMatch: cart}, {branchMatch: Next}"), []),
        (matrix(repositories(), pulls("repo: '{{.repository}}'")), ["cart7", "cart8", "mail7"]),
    ],
)
def test_filters(generator, made):
    expansion = expand(appset(generator, '{{get . "repository"}}{{get . "number"}}'), given=GIVEN)
    assert (names(expansion), expansion.problem) == (made, None)


@pytest.mark.parametrize(
    ("generator", "go", "some"),
    [
        (pulls(), True, {"branch_slug": "feat-randd-cafe", "head_short_sha": "01234567", "labels": ["preview"]}),
        (pulls(more="values: {id: 'pr-{{number}}'}"), False, {"values.id": "pr-7", "head_short_sha_7": "0123456"}),
        (repositories("{repositoryMatch: mail}"), True, {"organization": "acme", "branchNormalized": "next-1"}),
        (repositories(), True, {"labels": "web,team-a"}),
        (PLUGIN, True, {"size": {"cpu": 2}, "generator": {"input": {"parameters": {"env": "dev"}}}}),
        (PLUGIN, False, {"size.cpu": "2", "values.a": "b"}),
        (DECISION, True, {"server": "https://oslo.example.com", "score": "3", "values": {"raw": "{{.name}}"}}),
    ],
)
def test_parameters(generator, go, some):
    clusters = (Cluster("oslo", "https://oslo.example.com"),)
    expansion = expand(appset(generator, "app", goTemplate=go), given=GIVEN, clusters=clusters, clusters_complete=True)
    assert {key: expansion.parameters[0][0][key] for key in some} == some


@pytest.mark.parametrize("generator", [pulls(), repositories(), PLUGIN, DECISION])
def test_with_nothing_given_the_advice_is_a_valid_file(generator):
    one = appset(generator, "app")
    problem = expand(one).problem
    assert isinstance(problem, Unevaluated)
    assert expand(one, given=load_first(problem.message.partition("\n")[2]), clusters_complete=True).problem is None


@pytest.mark.parametrize(
    ("generator", "params", "cause"),
    [
        (pulls(more="filters: [{branchMatch: '('}]"), {}, "not a valid regular expression"),
        ("{pullRequest: {}}", {}, "names no service"),
        (pulls(), {"applicationsetcontroller.enable.scm.providers": "false"}, "switched off"),
        (pulls("api: 'https://a'"), {"applicationsetcontroller.allowed.scm.providers": "https://b"}, "is not in"),
        ("{clusterDecisionResource: {configMapRef: c}}", {}, "either a name or a labelSelector"),
    ],
)
def test_failures(generator, params, cause):
    problem = expand(appset(generator), given=GIVEN, params=params).problem
    assert isinstance(problem, Failed)
    assert cause in problem.message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[a]", "the file must be a map"),
        ("shop: [a]", "shop must be a map"),
        ("shop: {pullRequests: []}", "shop.pullRequests is not one of pullRequest"),
        ("shop: {plugin: {a: b}}", "shop.plugin must be a list of maps"),
        ("shop: {plugin: [{only-for: a}]}", "only-for must be a map"),
        ("shop: {pullRequest: [{branch: a}]}", "shop.pullRequest[0].number is required"),
        ("shop: {pullRequest: [{number: 1, sha: a}]}", "sha is not one of"),
        ("shop: {pullRequest: [{number: 1, head_sha: 1234e56}]}", "head_sha must be a string"),
        ("shop: {scmProvider: [{repository: a, labels: a}]}", "labels must be a list"),
        ("shop: {clusterDecisionResource: [{}]}", "name must be the name of a cluster"),
    ],
)
def test_a_malformed_file(text, cause):
    with pytest.raises(ConfigError, match=re.escape(cause)):
        Expander(load_first(text))


def test_the_example_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/applicationsets.md").read_text()
    given = load_first(re.search(r"```yaml\n(# generators.yaml.*?)```", manual, re.DOTALL)[1])
    assert names(expand(appset(pulls(), "pr-{{.number}}"), given=given)) == ["pr-12", "pr-15"]
