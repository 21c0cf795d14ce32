"""The small rules: projects, ignored fields, generated names and stateful kinds."""

import pytest

from argoplan.argocd.apps import Application
from argoplan.argocd.ignore_differences import Ignored, Rule
from argoplan.argocd.projects import Project
from argoplan.argocd.settings import ArgoSettings
from argoplan.manifests.identity import ResourceKey
from argoplan.plan.generated import successors
from argoplan.plan.sync.projects import Permits
from argoplan.plan.sync.stateful import is_stateful

DESTINATION = {"name": "in-cluster", "namespace": "team-a"}
APP = {"spec": {"source": {"repoURL": "https://git.example.com/acme/ops.git"}, "destination": DESTINATION}}
OPEN = {"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]}


@pytest.mark.parametrize(
    ("spec", "permitted"),
    [
        pytest.param({"sourceRepos": ["https://git.example.com/ACME/ops"]}, True, id="another spelling"),
        pytest.param({"sourceRepos": ["https://git.example.com/*"]}, False, id="one star stops at a slash"),
        pytest.param({"sourceRepos": ["https://git.example.com/**"]}, True, id="two do not"),
        pytest.param({"sourceRepos": ["*", "!https://git.example.com/acme/*"]}, False, id="denied source"),
        pytest.param({"destinations": [{"name": "in-cluster", "namespace": "team-{a,b}"}]}, True, id="by name"),
        pytest.param(
            {"destinations": [*OPEN["destinations"], {"server": "*", "namespace": "!team-*"}]}, False, id="denied"
        ),
        pytest.param({"permitOnlyProjectScopedClusters": True}, False, id="not the project's cluster"),
    ],
)
def test_project(spec, permitted):
    settings = ArgoSettings(projects={"default": Project.parse({"spec": OPEN | spec})})
    refusals = list(Permits.of(Application(APP, "argocd"), settings).refusals(settings))
    assert (not refusals) == permitted


@pytest.mark.parametrize(
    ("rule", "result"),
    [
        pytest.param({"jsonPointers": ["/a~1b"]}, {"a/b": 1, "items": [{"x": 2}], "new": 2}, id="escaped pointer"),
        pytest.param({"jsonPointers": ["/new", "/no/such"]}, {"a/b": 2, "items": [{"x": 2}]}, id="absent before"),
        pytest.param({"jqPathExpressions": [".items[]?.x"]}, {"a/b": 2, "items": [{"x": 1}], "new": 2}, id="jq path"),
    ],
)
def test_ignored_fields_keep_their_live_values(rule, result):
    old, new = {"a/b": 1, "items": [{"x": 1}]}, {"a/b": 2, "items": [{"x": 2}], "new": 2}
    assert Ignored([Rule.parse(rule)]).kept(old, new) == result


@pytest.mark.parametrize(
    ("kind", "old", "new", "paired"),
    [
        pytest.param("ConfigMap", "web-5g7k9m2t4b", "web-h8c6d2f4gk", True, id="Kustomize's hash"),
        pytest.param("Secret", "web-0a1b2c3d", "web-9f8e7d6c", True, id="a chart's sum"),
        pytest.param("ConfigMap", "web-production", "web-staging", False, id="words"),
        pytest.param("ConfigMap", "web-5g7k9m2t4b", "api-h8c6d2f4gk", False, id="another stem"),
        pytest.param("PersistentVolumeClaim", "web-0a1b2c3d", "web-9f8e7d6c", False, id="another kind"),
    ],
)
def test_successors(kind, old, new, paired):
    before, after = (ResourceKey("", kind, "ns", name) for name in (old, new))
    assert successors([before], [after]) == ({before: after} if paired else {})


@pytest.mark.parametrize(
    ("group", "kind", "more", "stateful"),
    [
        ("postgresql.cnpg.io", "Cluster", (), True),
        ("s3.aws.upbound.io", "Bucket", (), True),
        ("s3.aws.upbound.io", "BucketPolicy", (), False),
        ("db.example.com", "Ledger", (), False),
        ("db.example.com", "Ledger", ("Ledger",), True),
        ("db.example.com", "Ledger", ("*.db.example.com",), True),
    ],
)
def test_stateful(group, kind, more, stateful):
    assert is_stateful(group, kind, more) is stateful
