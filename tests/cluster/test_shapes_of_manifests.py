"""A shape stands for its manifest: a real API server answers the same for both, and takes what is called harmless."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.programs import require

from argoplan.cluster import control_plane
from argoplan.cluster.dry_run import DryRunner
from argoplan.manifests.identity import ResourceKey, group_of
from argoplan.model.dry_runs import DryRun, Method
from argoplan.plan.sync import shapes

pytestmark = pytest.mark.xdist_group("shapes")

TEXTS = ["a", "web", "", " a", "A_b.c", "a/b", "a+b", "..a", ".", "1a", "YQ==", "YQ=", "x" * 53, "x" * 64, "é"]
KEYS = [*TEXTS, "app", "job-name", "example.com/a", "kubernetes.io/config.mirror", "app.kubernetes.io/name"]
VALUES = st.sampled_from([*TEXTS, 1, -1, True, None, 2**31])
ENTRIES = st.dictionaries(st.sampled_from(KEYS), VALUES, min_size=1, max_size=1)
VARIABLES = st.lists(
    st.fixed_dictionaries({"name": st.sampled_from(["A", "B", "", "a=b"]), "value": VALUES}), max_size=2
)
POD = ("spec", "template")
MAIN = (*POD, "spec", "containers", 0)
METADATA = {("metadata", "labels"): ENTRIES, ("metadata", "annotations"): ENTRIES}
WORKLOAD = METADATA | {
    (*POD, "metadata", "labels"): ENTRIES.map(lambda more: {"app": "web"} | more),
    (*POD, "metadata", "annotations"): ENTRIES,
    (*POD, "spec", "serviceAccountName"): VALUES,
    (*MAIN, "image"): VALUES,
    (*MAIN, "args"): st.lists(VALUES, max_size=1),
    (*MAIN, "env"): VARIABLES,
}


def template(**pod):
    return {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "image": "a"}], **pod}}


def base(api_version, kind, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "web"}, **fields}


DEPLOYMENT = base("apps/v1", "Deployment", spec={"selector": {"matchLabels": {"app": "web"}}, "template": template()})
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
# Its parts refer to each other by name, and one name may stand for several things.
MOUNTS = [{"name": name, "mountPath": f"/{name}"} for name in ("web", "a", "settings")]
STATEFUL_POD = template(
    containers=[{"name": "web", "image": "a", "volumeMounts": MOUNTS}],
    initContainers=[{"name": "a", "image": "a", "volumeDevices": [{"name": "a", "devicePath": "/dev/a"}]}],
    volumes=[{"name": "settings", "configMap": {"name": "settings"}}],
)
CLAIMS = [{"metadata": {"name": name}, "spec": CLAIM} for name in ("web", "a")]
STATEFUL_SET = base(
    "apps/v1", "StatefulSet", spec=DEPLOYMENT["spec"] | {"template": STATEFUL_POD, "volumeClaimTemplates": CLAIMS}
)
KINDS = [
    (STATEFUL_SET, WORKLOAD | {(*MAIN, "volumeMounts", 0, "name"): VALUES, ("spec", "serviceName"): VALUES}),
    (DEPLOYMENT, WORKLOAD | {("spec", "replicas"): VALUES}),
    (base("batch/v1", "Job", spec={"template": template(restartPolicy="Never")}), WORKLOAD),
    (base("v1", "ConfigMap"), METADATA | {("data",): ENTRIES, ("immutable",): VALUES}),
    (base("v1", "ConfigMap", immutable=True), METADATA | {("data",): ENTRIES, ("immutable",): VALUES}),
    (base("v1", "Secret"), {("data",): ENTRIES, ("stringData",): ENTRIES, ("type",): VALUES}),
    (base("v1", "Namespace"), METADATA),
]


def edited(value, path, new):
    if not path:
        return new
    if isinstance(value, list):
        return [edited(value[0], path[1:], new)]
    return value | {path[0]: edited(value.get(path[0]), path[1:], new)}


@pytest.fixture(scope="module")
def takes():
    with control_plane.running(Path(require("etcd")), Path(require("kube-apiserver")), 34) as plane:
        control_plane.wait_until_ready(plane)
        runner = DryRunner(plane)

        def ask(old, new, method):
            ((_, verdict),) = runner.verdicts([DryRun("1.34", "default", new, method, old, method)])
            assert verdict.unknown is None
            return verdict.refusal is None

        yield ask


@settings(max_examples=250)
@given(st.sampled_from(KINDS), st.sampled_from([Method.CLIENT_SIDE, Method.SERVER_SIDE]), st.booleans(), st.data())
def test_the_shape_gets_the_manifests_verdict(takes, kind, method, is_new, data):
    manifest, edits = kind
    edits = edits | (
        {("metadata", "name"): st.sampled_from([text for text in TEXTS if text.isalnum()])} if is_new else {}
    )
    path = data.draw(st.sampled_from(list(edits)))
    live, target = None if is_new else manifest, edited(manifest, path, data.draw(edits[path]))
    key = ResourceKey(group_of(target), target["kind"], "default", target["metadata"]["name"])
    old, new, names = live and shapes.shape(key, live, live), shapes.shape(key, target, live), shapes.Names(key)
    by_shape = shapes.is_harmless(key, old, new, live) or takes(
        old and names.replaced(old), names.replaced(new), method
    )
    assert by_shape == takes(live, target, method)
