"""What an exported inventory withholds, and when a committed one is out of date."""

import base64
import json

import pytest
from msgspec.structs import replace

from argoplan.argocd.settings import IN_CLUSTER, Cluster
from argoplan.resolve.live.inventory import staleness, without_credentials

CONFIG = {
    "password": "pw",
    "tlsClientConfig": {"keyData": "a-private-key"},
    "execProviderConfig": {
        "args": ["--cluster", "prod-europe", "--client-secret", "from-a-flag", "--token=after-a-sign"],
        "env": {"AWS_SECRET_ACCESS_KEY": "from-a-variable", "AWS_REGION": "eu-central-1"},
    },
}
SECRET = {"kind": "Secret", "stringData": {"config": json.dumps(CONFIG)}}
PROD = Cluster("prod", "https://prod.example.com", {"env": "prod"}, kube_version="1.34.3", api_versions=("a.io/v1/A",))
LOCAL = replace(IN_CLUSTER, has_secret=False)


def test_no_credential_is_exported():
    harmless = {"cluster": "prod-europe", "region": "eu-central-1", "external_secrets_namespace": "eso", "fit": "pwa"}
    copies = ["pw", "a-private-key", "from-a-flag", "x after-a-sign", base64.b64encode(b"from-a-variable").decode()]
    unsafe = {f"copy-{number}": text for number, text in enumerate(copies)}
    packed = {"objectset.rio.cattle.io/applied": "H4sIAAAA", "kapp.k14s.io/original": "{}"}
    cluster = Cluster("prod", "https://admin:pw@prod.example.com", {"pin": "pw"}, harmless | unsafe | packed)
    clusters, withheld = without_credentials([cluster], [SECRET])
    assert clusters == (Cluster("prod", "https://prod.example.com", {}, harmless),)
    assert len(withheld) == len(unsafe) + 1


@pytest.mark.parametrize(
    ("committed", "fault"),
    [
        pytest.param([PROD, LOCAL], None, id="as exported"),
        pytest.param([replace(PROD, kube_version=None, api_versions=())], None, id="written by hand"),
        pytest.param([replace(PROD, kube_version="v1.34.1")], None, id="a patch release"),
        pytest.param([replace(PROD, kube_version="1.33")], "prod differs in kube-version", id="an upgrade"),
        pytest.param([replace(PROD, api_versions=("b.io/v1/B",))], "prod differs in api-versions", id="other CRDs"),
        pytest.param([PROD, IN_CLUSTER], "in-cluster differs in has-secret", id="a Secret that does not exist"),
        pytest.param([], "it lacks prod", id="a new cluster"),
    ],
)
def test_staleness(committed, fault):
    found = [
        problem.message.partition(": ")[2].partition(". ")[0] for problem in staleness(committed, [PROD, LOCAL], ())
    ]
    assert found == ([fault] if fault else [])


def test_a_cluster_that_git_declares_need_not_be_listed():
    assert staleness([], [PROD], {"prod"}) == []
