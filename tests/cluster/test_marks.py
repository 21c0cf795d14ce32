"""Which app a live object belongs to, and which apply last wrote it."""

import pytest

from argoplan.argocd.metadata import LAST_APPLIED, TRACKING_ID
from argoplan.argocd.settings import ArgoSettings
from argoplan.cluster.ownership import ARGO_CD, INSTALLATION_ID, Tracker, applied_fields

MARK = {TRACKING_ID: "shop:/Service:prod/web"}
LABEL = {"labels": {"app.kubernetes.io/instance": "shop"}}
BY_LABEL = {"application.resourceTrackingMethod": "label"}


@pytest.mark.parametrize(
    ("config", "metadata", "holder"),
    [
        pytest.param({}, {"annotations": MARK}, "shop", id="by annotation"),
        pytest.param({}, {"annotations": MARK, "namespace": "test"}, "", id="copied to another namespace"),
        pytest.param({}, {"annotations": MARK, "ownerReferences": [{}]}, "", id="owned"),
        pytest.param({}, LABEL, "", id="a chart's own label"),
        pytest.param(BY_LABEL, LABEL, "shop", id="by label"),
        pytest.param(BY_LABEL | {"application.instanceLabelKey": "app"}, LABEL, "", id="by another label"),
        pytest.param({"installationID": "a"}, {"annotations": MARK | {INSTALLATION_ID: "a"}}, "shop", id="our id"),
        pytest.param({"installationID": "a"}, {"annotations": MARK}, "", id="another Argo CD's"),
    ],
)
def test_holder(config, metadata, holder):
    live = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web", "namespace": "prod"} | metadata}
    assert Tracker.of(ArgoSettings(config=config)).holder(live) == holder


@pytest.mark.parametrize(("year", "applied"), [(2024, {"data": {"key": None}}), (2026, None)])
def test_the_later_kind_of_apply_counts(year, applied):
    server_side = {"operation": "Apply", "time": "2025", "fieldsV1": {"f:data": {"f:key": {}}}}
    copy = {"f:metadata": {"f:annotations": {f"f:{LAST_APPLIED}": {}}}}
    client_side = {"operation": "Update", "time": str(year), "fieldsV1": copy}
    entries = [entry | {"manager": "argocd-controller"} for entry in (server_side, client_side)]
    assert applied_fields({"metadata": {"managedFields": entries}}, ARGO_CD) == applied
