import re

import pytest

from argoplan.manifests import kinds


@pytest.mark.parametrize(
    ("name", "is_passed"),
    [
        ("v1", True),
        ("v1/Service", True),
        ("apps/v1", True),
        ("policy/v1/PodDisruptionBudget", True),
        ("argoproj.io/v1alpha1/ApplicationSet", True),
        pytest.param("coordination.k8s.io/v1/Lease", True, id="excluded kinds count"),
        pytest.param("authentication.k8s.io/v1/TokenReview", False, id="cannot be watched"),
        pytest.param("autoscaling/v1/Scale", False, id="subresource"),
        pytest.param("policy/v1beta1/PodSecurityPolicy", False, id="removed"),
    ],
)
def test_what_argo_cd_passes_to_helm(name, is_passed):
    assert (name in kinds.api_versions(None)) == is_passed


@pytest.mark.parametrize(
    ("version", "listed"),
    [
        (None, kinds.NEWEST_VERSION),
        ("1.99.0", kinds.NEWEST_VERSION),
        ("unknown", kinds.NEWEST_VERSION),
        ("v1.30.9-eks-1234", "1.30"),
        ("1.31+", "1.31"),
        ("1.26.1", "1.25"),
        ("1.28.1", "1.29"),
    ],
)
def test_nearest_listed_version_stands_in(version, listed):
    assert kinds.api_versions(version) == kinds.api_versions(listed)


def test_versions_differ():
    policy = "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy"
    assert policy in set(kinds.api_versions("1.30")) - set(kinds.api_versions("1.29"))
    assert re.fullmatch(r"1\.\d+\.\d+", kinds.NEWEST_VERSION)


@pytest.mark.parametrize(
    ("version", "api_version", "kind", "is_served"),
    [
        ("1.24", "batch/v1beta1", "CronJob", True),
        ("1.25", "batch/v1beta1", "CronJob", False),
        ("1.27", "batch/v1beta1", "CronJob", False),
        pytest.param("1.26", "flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", True, id="between listed versions"),
        pytest.param(None, "v1", "Binding", True, id="cannot be watched"),
        (None, "argoproj.io/v1alpha1", "AppProject", True),
        (None, "extensions/v1beta1", "Ingress", False),
        (None, "apps/v2", "Deployment", False),
    ],
)
def test_serves(version, api_version, kind, is_served):
    assert kinds.serves(version, api_version, kind) == is_served


@pytest.mark.parametrize(
    ("group", "kind", "is_builtin", "is_namespaced"),
    [
        ("", "ConfigMap", True, True),
        ("", "Namespace", True, False),
        ("policy", "PodSecurityPolicy", True, False),
        ("extensions", "Ingress", True, True),
        ("argoproj.io", "Application", True, True),
        ("argoproj.io", "Rollout", False, None),
        ("cert-manager.io", "ClusterIssuer", False, False),
        ("example.com", "Namespace", False, None),
    ],
)
def test_kind(group, kind, is_builtin, is_namespaced):
    assert (kinds.is_builtin(group, kind), kinds.is_namespaced(group, kind)) == (is_builtin, is_namespaced)
