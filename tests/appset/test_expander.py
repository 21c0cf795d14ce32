"""What the recorded cases cannot show: sharing between sides, an open world, messages, limits and bad input."""

import copy
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
from appset.sets import appset, elements, expand, git, matrix, merge, names, side

from argoplan import limits
from argoplan.appset.expander import Expander
from argoplan.appset.generators.clusters import advice_for
from argoplan.appset.watch import watched_prefixes
from argoplan.argocd.apps import ApplicationSet
from argoplan.argocd.settings import ArgoSettings, Cluster
from argoplan.manifests.load import load_first
from argoplan.model.evaluation import Failed, Unevaluated

FLEET = matrix(git("pathParamPrefix: file, files: [{path: envs/*.yaml}]"), git("directories: [{path: apps/*}]"))
FILES = {"envs/a.yaml": "env: dev", "envs/b.yaml": "env: prod", "apps/cart/all.yaml": "", "README.md": ""}
NAME = "{{.path.basename}}-{{.env}}"
OSLO = Cluster("oslo", "https://oslo.example.com", {"env": "prod"})
CLUSTERS = "{clusters: {}}"


def both_sides(base_set, head_set, edits):
    expander = Expander({})
    base = expander.expand(base_set, side(FILES), ArgoSettings())
    return base, expander.expand(head_set, side(FILES | edits), ArgoSettings())


def test_the_same_inputs_give_the_same_object():
    base, head = both_sides(appset(FLEET, NAME), appset(FLEET, NAME), {"apps/cart/all.yaml": "edited"})
    assert head is base
    assert base.origins == (("envs/a.yaml", "apps/cart"), ("envs/b.yaml", "apps/cart"))
    assert [[row["env"] for row in rows] for rows in base.parameters] == [["dev", "prod"]]


def test_an_edited_file_renders_only_its_own_apps():
    base, head = both_sides(appset(FLEET, NAME), appset(FLEET, NAME), {"envs/b.yaml": "env: live"})
    assert names(head) == ["cart-dev", "cart-live"]
    assert head.applications[0] is base.applications[0]


def test_a_new_element_renders_only_its_own_app():
    base, head = both_sides(appset(elements("{name: a}")), appset(elements("{name: b}", "{name: a}")), {})
    assert head.applications[1] is base.applications[0]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param(elements("{name: 1}"), elements("{name: true}"), id="1 and true"),
        pytest.param(*(git(f"files: [{{path: envs/a.yaml}}], values: {{a: {a}}}") for a in "bc"), id="values"),
        pytest.param(*(merge("k", elements("{k: a}"), elements(f"{{k: a, name: {n}}}")) for n in "bc"), id="override"),
    ],
)
def test_other_parameters_give_another_app(before, after):
    name = "{{coalesce .name .values.a}}"
    base, head = both_sides(appset(before, name), appset(after, name), {})
    assert len({*names(base), *names(head)}) == 2


def test_threads_get_one_object():
    expander, one, files = Expander({}), appset(FLEET, NAME), side(FILES)
    with ThreadPoolExecutor(8) as pool:
        expansions = list(pool.map(lambda _: expander.expand(one, files, ArgoSettings()), range(32)))
    assert len(set(map(id, expansions))) == 1


def test_a_pinned_generator_reads_its_own_revision_and_has_no_origins():
    one = appset(git("files: [{path: a.yaml}]", revision="v1"))
    expansion = Expander({}).expand(
        one, side({"a.yaml": "name: new"}, v1=side({"a.yaml": "name: old"})), ArgoSettings()
    )
    assert (names(expansion), expansion.origins) == (["old"], ((),))


def test_a_repository_out_of_reach_leaves_the_other_generators():
    expansion = expand(appset(git("files: [{path: a.yaml}]", revision="v1") + "," + elements("{name: a}")))
    assert names(expansion) == ["a"]
    assert isinstance(expansion.problem, Unevaluated)


def test_in_a_closed_world_a_revision_that_is_not_here_halts_the_set():
    one = appset(git("files: [{path: a.yaml}]", revision="gone") + "," + elements("{name: a}"))
    expansion = expand(one, closed_world=True)
    assert (names(expansion), type(expansion.problem)) == ([], Failed)


@pytest.mark.parametrize("app", [{"project": "retail"}, {"destination": {"name": "lima"}}])
def test_what_is_undeclared_exists_unless_the_world_is_closed(app):
    expander, one = Expander({}), appset(elements("{name: a}"), app=app)
    assert names(expander.expand(one, side(), ArgoSettings())) == ["a"]
    ((name, cause),) = expander.expand(one, side(), ArgoSettings(closed_world=True)).rejected
    assert (name, cause.endswith("does not exist")) == ("a", True)


def test_without_an_inventory_the_advice_has_what_the_set_reads():
    name = '{{.name}}{{.metadata.labels.env}}{{index .metadata.labels "example.com/zone"}}'
    generator = "{clusters: {selector: {matchLabels: {env: prod}}, values: {a: '{{.metadata.annotations.repo}}'}}}"
    expansion = expand(appset(generator, name), clusters=(OSLO,))
    assert names(expansion) == ["osloprod"]
    assert isinstance(expansion.problem, Unevaluated)
    (stub,) = load_first(advice_for([appset(generator, name)]).partition("\n")[2])["clusters"]
    assert (stub["labels"], stub["annotations"]) == ({"env": "prod", "example.com/zone": "VALUE"}, {"repo": "VALUE"})


@pytest.mark.parametrize(
    ("generator", "name", "made"),
    [
        pytest.param(CLUSTERS, "{{.name}}", ["oslo", "in-cluster"], id="the local cluster always exists"),
        pytest.param(CLUSTERS, "{{.metadata.labels.env}}", ["prod"], id="but its labels are not known"),
        pytest.param(
            merge("name", elements("{name: oslo}", "{name: lima}"), CLUSTERS),
            "{{.project}}a",
            ["a"],
            id="nor overrides",
        ),
    ],
)
def test_unknown_clusters_cause_no_failure(generator, name, made):
    expansion = expand(appset(generator, name, goTemplateOptions=["missingkey=error"]), clusters=(OSLO,))
    assert (names(expansion), type(expansion.problem)) == (made, Unevaluated)


def test_a_template_error_says_where_and_with_what_but_hides_credentials():
    file = "{env: dev, db: {password: hunter2}, vars: [{name: API_TOKEN, value: hunter2}], url: 'https://a:hunter2@b'}"
    one = appset(git("files: [{path: a.yaml}]"), "app-{{.name}}", goTemplateOptions=["missingkey=error"])
    expansion = expand(one, {"a.yaml": file})
    for part in (
        "shop",
        "spec.template.metadata.name",
        "1:6",
        '"name"',
        'env="dev"',
        "db.password=(hidden)",
        "from a.yaml",
    ):
        assert part in expansion.problem.message
    assert "hunter2" not in expansion.problem.message
    assert expansion.parameters[0][0]["env"] == "dev"


def test_a_bad_generator_file_is_named_with_its_line():
    problem = expand(appset(git("files: [{path: a.yaml}]")), {"a.yaml": "a: 1\nb: c: d"}).problem
    assert (problem.file, problem.line) == ("a.yaml", 2)


@pytest.mark.parametrize(
    ("one", "cause"),
    [
        (appset(matrix(elements("{values: {a: b}}"), "{clusters: {values: {c: d}}}")), "controller crashes"),
        (appset(elements("{name: a}"), goTemplateOptions=["missingkey=eror"]), "spec.goTemplateOptions"),
        (appset(elements("text")), "spec.generators[0].list.elements[0] must be a map"),
        (appset("{clusters: {values: {a: 1}}}"), "spec.generators[0].clusters.values.a must be a string, not a number"),
        (appset(git("pathParamPrefix: a")), "neither directories nor files"),
        (appset(elements("{name: a}"), namespace="other"), "Argo CD ignores it"),
    ],
)
def test_failures(one, cause):
    problem = expand(one, params={"applicationsetcontroller.namespaces": "team-*"}).problem
    assert isinstance(problem, Failed)
    assert cause in problem.message


def numbered(key, count):
    return elements(*(f"{{{key}: {key}{number}}}" for number in range(count)))


def test_a_huge_matrix_is_refused():
    problem = expand(appset(matrix(numbered("a", 3000), numbered("b", 3000)))).problem
    assert f"limit of {limits.GENERATED_APPS:,}" in problem.message


def test_rows_that_a_selector_drops_count_too(monkeypatch):
    monkeypatch.setattr(limits, "GENERATED_APPS", 100)
    inner = matrix(elements("{b: '{{.a}}'}"), numbered("c", 50))[:-1] + ", selector: {matchLabels: {c: none}}}"
    assert "between them" in expand(appset(matrix(numbered("a", 50), inner))).problem.message


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def test_no_value_in_any_place_raises():
    source = {
        "repoURL": "{{.url}}",
        "path": "{{.path.path}}",
        "helm": {"valueFiles": ["a"], "valuesObject": {"a": [1]}},
    }
    network = "{pullRequest: {github: {labels: [a]}, filters: [{branchMatch: a}]}}, {plugin: {configMapRef: {name: a}}}"
    clusters = "{clusters: {selector: {matchExpressions: [{key: env, operator: In, values: [prod]}]}, values: {a: b}}}"
    generators = f"{merge('env', FLEET, elements('{env: dev}'))}, {clusters}, {network}"
    whole = appset(generators, "{{toJson . | sha1sum}}", app={"source": source}, templatePatch="metadata: {}").manifest
    expander = Expander({"shop": {"pullRequest": [{"number": 1, "branch": "a", "labels": ["a"]}], "plugin": [{}]}})
    random, files, settings = Random(1), side(FILES), ArgoSettings(clusters=(OSLO,), clusters_complete=True)
    assert len(expander.expand(ApplicationSet(whole, "argocd"), files, settings).applications) == 5
    for _ in range(2000):
        manifest = copy.deepcopy(whole)
        container, key = random.choice(list(places(manifest)))
        container[key] = random.choice(
            [None, "", "{{", "[", "/", "{{.}}", 1, 1.5, True, [], [None], [[]], {}, {"a": {}}]
        )
        one = ApplicationSet(manifest, "argocd")
        expansion = expander.expand(one, files, settings)
        assert not (isinstance(expansion.problem, Failed) and expansion.applications)
        assert all(isinstance(prefix, str) for prefix in watched_prefixes(one, files))
