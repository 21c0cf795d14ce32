"""What the recordings of Argo CD cannot show: what waits or stays, races, unknowns and findings."""

import json

import pytest
from support.repos import REPO_URL, application, build, config_map

from argoplan.commands.diff import plan_change
from argoplan.commands.request import Request
from argoplan.report import wording

HERE = {"server": "https://kubernetes.default.svc", "namespace": "web"}
DB = HERE | {"namespace": "db"}
CLAIM = json.dumps({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}})
FROZEN = "{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen}, immutable: true, data: {mode: slow}}"
CRD = """{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: nuts.example.com},
 spec: {group: example.com, names: {kind: Nut}, versions: [{name: v1, served: true}]}}"""
PRE_DELETE = "{apiVersion: batch/v1, kind: Job, metadata: {name: bye, annotations: {helm.sh/hook: pre-delete}}}"
NO_PRUNE = {"automated": {}}


def appset(glob="services/*", path="{{path}}", **spec):
    template = json.loads(application("{{path.basename}}", path))
    generators = [{"git": {"repoURL": REPO_URL, "revision": "HEAD", "directories": [{"path": glob}]}}]
    spec |= {
        "generators": generators,
        "template": {"metadata": {"name": "{{path.basename}}"}, "spec": template["spec"]},
    }
    return json.dumps(template | {"kind": "ApplicationSet", "metadata": {"name": "set"}, "spec": spec})


WEB = {"argocd/web.yaml": application("web"), "web/stays.yaml": config_map("stays"), "web/claim.yaml": CLAIM}
SET = {"argocd/set.yaml": appset(), "services/db/claim.yaml": CLAIM}
PARENT = {"argocd/root.yaml": application("root", "apps", destination=HERE | {"namespace": "argocd"})}
CHILD = {"apps/stays.yaml": config_map("stays"), "apps/db.yaml": application("db", finalizer=True), "db/a.yaml": CLAIM}
POLICY = """{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cmd-params-cm, namespace: argocd},
 data: {applicationsetcontroller.policy: create-update}}"""


def plan(folder, base, head, **settings):
    def files(tree):
        return "".join(f"-- {path} --\n{text}\n" if text else f"-- {path} [delete] --\n" for path, text in tree.items())

    repo = build(folder, f"about: a change\n{files(base)}== head ==\n{files(head)}")
    flags = {"roots": ("argocd",), "cache_dir": str(folder / "cache"), "no_validate": True} | settings
    return plan_change(Request(repo.path, flags, base="main", head="pr"))


@pytest.mark.parametrize(
    ("base", "head", "deletions"),
    [
        pytest.param(
            CHILD | {"argocd/root.yaml": application("root", "apps", syncPolicy={})},
            {"apps/db.yaml": None},
            {"db": "later", "data": "later"},
            id="behind a manual parent all waits",
        ),
        pytest.param(WEB, {"argocd/web.yaml": None}, {"web": "later", "data": "never", "stays": "never"}, id="root"),
        pytest.param(
            PARENT | CHILD,
            {"apps/db.yaml": application("database", "db", finalizer=True, destination=DB)},
            {"db": "merge", "data": "merge?"},
            id="a rename may lose the data",
        ),
        pytest.param(
            PARENT | CHILD | {"apps/db.yaml": application("db")},
            {"apps/db.yaml": application("database", "db", destination=DB)},
            {"db": "merge"},
            id="a rename with no finalizer hands over",
        ),
        pytest.param(
            WEB,
            {"argocd/web.yaml": application("web", syncPolicy=NO_PRUNE), "web/claim.yaml": None},
            {"data": "merge?"},
            id="prune switched off too late",
        ),
        pytest.param(
            SET,
            {"argocd/set.yaml": appset("apps/*"), "services/db/claim.yaml": None, "apps/db/claim.yaml": CLAIM},
            {"db": "merge?", "data": "merge?"},
            id="a set and its folders move at once",
        ),
        pytest.param(
            SET | {"argocd/params.yaml": POLICY},
            {"argocd/set.yaml": appset("service/*", syncPolicy={"applicationsSync": "sync"})},
            {"db": "never", "data": "never"},
            id="the controller's policy beats the set's",
        ),
        pytest.param(
            WEB,
            {"argocd/web.yaml": application("web", destination={"name": "far", "namespace": "web"})},
            {"data": "never", "stays": "never"},
            id="another cluster",
        ),
        pytest.param(
            SET | {"services/db/hook.yaml": PRE_DELETE},
            {"services/db/claim.yaml": None, "services/db/hook.yaml": None},
            {"db": "merge", "data": "merge?"},
            id="a PreDelete hook leaves with its app",
        ),
    ],
)
def test_deletions(tmp_path, base, head, deletions):
    found = plan(tmp_path, base, head)
    assert found.errors == ()
    assert {item.name: item.when + ("" if item.certain else "?") for item in found.deletions} == deletions


@pytest.mark.parametrize(
    ("base", "head", "rule", "words"),
    [
        pytest.param(SET, {"argocd/set.yaml": appset("service/*")}, "set-emptied", "from 1 app", id="emptied set"),
        pytest.param(
            WEB | {"argocd/web.yaml": application("web", syncPolicy={}), "web/frozen.yaml": FROZEN},
            {"web/frozen.yaml": FROZEN.replace("slow", "fast")},
            "later-sync-fails",
            "ConfigMap web/frozen: the API server says: data: Forbidden: field is immutable",
            id="immutable field in a manual app",
        ),
        pytest.param(
            WEB | {"argocd/api.yaml": application("api", destination=HERE), "api/own.yaml": config_map("own")},
            {"api/claim.yaml": CLAIM},
            "shared-resource",
            "also belongs to web",
            id="taken from an untouched app",
        ),
        pytest.param(
            SET, {"argocd/set.yaml": appset().replace('"default"', '"{{team}}"')}, "placeholder", "{{team}}", id="typo"
        ),
        pytest.param(
            SET | {"db/a.yaml": config_map("a")},
            {"argocd/db.yaml": application("db")},
            "duplicate-app",
            "ApplicationSet/set",
            id="a name that a set generates",
        ),
        pytest.param(
            WEB | {"argocd/web.yaml": application("web", syncPolicy=NO_PRUNE)},
            {"argocd/web.yaml": application("web", syncPolicy=NO_PRUNE, destination=HERE | {"namespace": "shop"})},
            "destination-changed",
            "in-cluster/web to in-cluster/shop",
            id="old copy",
        ),
        pytest.param(
            WEB | {"web/crd.yaml": CRD},
            {"web/crd.yaml": CRD.replace("name: v1", "name: v2")},
            "crd-version-removed",
            "v1",
            id="CRD version",
        ),
        pytest.param(
            WEB,
            {"web/job.yaml": "{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: nightly}}"},
            "api-not-served",
            "batch/v1beta1",
            id="removed API",
        ),
    ],
)
def test_findings(tmp_path, base, head, rule, words):
    (finding,) = plan(tmp_path, base, head, no_validate=rule != "later-sync-fails").findings
    assert finding.rule == rule
    assert words in wording.words(finding.what)
    assert finding.file


def test_a_removed_app_that_is_broken_at_the_base_has_unknown_deletions(tmp_path):
    found = plan(
        tmp_path,
        PARENT | CHILD | {"db/a.yaml": "apiVersion: v1\nkind: Secret\nmetadata: [oops"},
        {"apps/db.yaml": None},
    )
    assert [(item.name, item.cascades) for item in found.gaps if item.blocks] == [("db", True)]


def test_a_dropped_app_points_at_its_set_and_says_what_would_keep_the_data(tmp_path):
    found = plan(tmp_path, SET, {"argocd/set.yaml": appset("service/*")})
    app, claim = found.deletions
    assert (app.file, app.line, wording.reason(app)) == (
        "argocd/set.yaml",
        1,
        "ApplicationSet set no longer generates it",
    )
    assert claim.stateful
    assert "preserveResourcesOnDeletion" in wording.phrase(claim.keep_by)
    assert "--policy" in wording.words(found.assumptions)


def manifest(kind, name, api="v1", **fields):
    return json.dumps({"apiVersion": api, "kind": kind, "metadata": {"name": name}} | fields)


SPACES = {
    "dev/spaces.yaml": application("spaces"),
    "spaces/db.yaml": manifest("Namespace", "db"),
    "spaces/web.yaml": manifest("Namespace", "web"),
    "prod/db.yaml": application("db"),
    "db/claim.yaml": CLAIM,
}


@pytest.mark.parametrize(
    ("more", "deletions"),
    [
        pytest.param({}, {"db": True, "data": False}, id="they may share a cluster"),
        pytest.param(
            {"prod/spaces.yaml": application("spaces", "own"), "own/a.yaml": config_map("a")},
            {"db": True},
            id="a namesake sets them apart",
        ),
    ],
)
def test_a_deleted_namespace_and_the_apps_of_another_root(tmp_path, more, deletions):
    found = plan(tmp_path, SPACES | more, {"spaces/db.yaml": None}, roots=("dev", "prod"))
    assert {item.name: item.certain for item in found.deletions} == deletions
    assert found.findings == ()


def test_a_blocking_rule_finds_a_generated_config_map_in_another_namespaces_app(tmp_path):
    generator = "{namespace: web, configMapGenerator: [{name: flags, options: {disableNameSuffixHash: true}}]}"
    base = WEB | {"argocd/db.yaml": application("db"), "db/kustomization.yaml": generator}
    found = plan(tmp_path, base, {"web/flags.yaml": config_map("flags")}, blocking_rules=("shared-resource",))
    assert [wording.words(block.what) for block in found.blocks] == ["ConfigMap web/flags also belongs to db"]


def test_one_more_app_on_a_shared_source_renders_one_neighbour(tmp_path):
    def app(number):
        return {f"argocd/{number}.yaml": application(f"app{number}", "web", destination=HERE)}

    base = {path: text for number in range(20) for path, text in app(number).items()} | {"web/claim.yaml": CLAIM}
    found = plan(tmp_path, base, app(20))
    assert [item.rule for item in found.findings] == ["shared-resource"]
    assert found.stats.rendered == 2


def test_each_app_that_gains_a_shared_resource_names_another(tmp_path):
    base = {f"argocd/{name}.yaml": application(name, destination=HERE) for name in "abc"}
    base |= {f"{name}/own.yaml": config_map(name) for name in "abc"}
    found = plan(tmp_path, base, {f"{name}/claim.yaml": CLAIM for name in "abc"})
    assert [(item.application, item.what[0].args[1:]) for item in found.findings] == [
        ("a", ("b", "1")),
        ("b", ("a", "1")),
        ("c", ("a", "1")),
    ]
