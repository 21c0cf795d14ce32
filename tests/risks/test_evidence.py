"""`never`, or leaving a deletion out, takes a positive fact from the base."""

import json

import pytest
from support.inprocess import plan_of
from support.repos import application, build, config_map

IN_CLUSTER = "https://kubernetes.default.svc"
CLUSTER = {"argocd.argoproj.io/secret-type": "cluster"}
ANYWHERE = [{"server": "*", "namespace": "*"}]
BUCKETS = "buckets.s3.example.com"
NO_CLAIMS = {"namespaceResourceBlacklist": [{"group": "", "kind": "PersistentVolumeClaim"}]}


def manifest(api_version, kind, name, metadata=None, **fields):
    return json.dumps({"apiVersion": api_version, "kind": kind, "metadata": {"name": name} | (metadata or {})} | fields)


def project(name="team", labels=None, **spec):
    spec = {"sourceRepos": ["*"], "destinations": ANYWHERE} | spec
    return manifest("argoproj.io/v1alpha1", "AppProject", name, {"labels": labels or {}}, spec=spec)


def secret(env="prod", name="eu", **entries):
    entries = {"name": name, "server": f"https://{name}"} | entries
    return manifest("v1", "Secret", name, {"labels": CLUSTER | ({"env": env} if env else {})}, stringData=entries)


def sealed(name, env="prod"):
    spec = {"encryptedData": {"server": "AgB"}, "template": {"metadata": {"labels": CLUSTER | {"env": env}}}}
    return manifest("bitnami.com/v1alpha1", "SealedSecret", name, spec=spec)


def appset(generator=None, server="{{server}}", **spec):
    generator = generator or {"clusters": {"selector": {"matchLabels": {"env": "prod"}}}}
    app = json.loads(application("db", destination={"server": server, "namespace": "db"}))
    spec |= {"generators": [generator], "template": {"metadata": {"name": "db-{{name}}"}, "spec": app["spec"]}}
    return manifest("argoproj.io/v1alpha1", "ApplicationSet", "set", spec=spec)


def listing(*names, **spec):
    return appset({"list": {"elements": [{"name": name} for name in names]}}, IN_CLUSTER, **spec)


def stateful_set(replicas=2, start=0, **policy):
    spec = {
        "ordinals": {"start": start},
        "persistentVolumeClaimRetentionPolicy": policy,
        "selector": {"matchLabels": {"app": "db"}},
        "template": {"metadata": {"labels": {"app": "db"}}, "spec": {"containers": [{"name": "db", "image": "db"}]}},
        "volumeClaimTemplates": [{"metadata": {"name": "disk"}}],
    }
    return manifest("apps/v1", "StatefulSet", "pg", spec=spec | ({} if replicas is None else {"replicas": replicas}))


def managing(metadata, **spec):
    policy = {"automated": {"prune": True}, "syncOptions": ["CreateNamespace=true"]}
    return application("db", finalizer=True, syncPolicy=policy | {"managedNamespaceMetadata": metadata}, **spec)


def settings(name, **data):
    return manifest("v1", "ConfigMap", name, data={key.replace("_", "."): text for key, text in data.items()})


def bucket(namespace):
    return manifest("s3.example.com/v1", "Bucket", "files", {"namespace": namespace})


def bucket_crd(scope, **metadata):
    spec = {"group": "s3.example.com", "scope": scope, "names": {"kind": "Bucket"}}
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", BUCKETS, metadata, spec=spec)


ROOT = {
    "argocd/root.yaml": application("root", "apps", destination={"server": IN_CLUSTER, "namespace": "argocd"}),
    "apps/stays.yaml": config_map("stays"),
    "db/claim.yaml": manifest("v1", "PersistentVolumeClaim", "data"),
    "db/keep.yaml": config_map("keep"),
}
BY_LABEL = {
    "argocd/cm.yaml": settings(
        "argocd-cm", application_resourceTrackingMethod="label", application_instanceLabelKey="app"
    )
}
DB = ROOT | {"apps/db.yaml": application("db", finalizer=True)}
TEAM = ROOT | {"apps/db.yaml": application("db", finalizer=True, project="team")}
FLEET = ROOT | {"apps/set.yaml": appset()}
INVENTORY = "clusters: [{name: eu, server: 'https://eu', labels: {env: prod}}]"
LISTED = FLEET | {".argoplan.yaml": INVENTORY}
UNCLAIMED = {"db/claim.yaml": None}
APP_GOES = {"db-eu": "merge", "data": "merge", "keep": "merge"}
TRACKED = {"annotations": {"argocd.argoproj.io/tracking-id": "db:/Namespace:/db"}}
EXCLUDING = settings("argocd-cm", resource_exclusions="[{kinds: [PersistentVolumeClaim]}]")
LABELLED_CRD = bucket_crd("Namespaced", labels={"app": "db"})
POLICY = "configs: {params: {applicationsetcontroller.policy: %s}}"


def repository(folder, base, head):
    def files(tree):
        return "".join(f"-- {path} --\n{text}\n" if text else f"-- {path} [delete] --\n" for path, text in tree.items())

    return build(folder, f"about: a change\n{files(base)}== head ==\n{files(head)}")


def plan(folder, base, head, **flags):
    return plan_of(repository(folder, base, head), roots=["argocd"], no_validate=True, **flags)


def deletions(found):
    assert found["errors"] == []
    return {item["name"]: item["when"] + ("" if item["certain"] else "?") for item in found["deletions"]}


CASES = {
    "the base's project denies the kind": (
        TEAM | {"argocd/team.yaml": project(**NO_CLAIMS)},
        UNCLAIMED,
        {"data": "never"},
    ),
    "a global project denies it": (
        TEAM
        | {
            "argocd/cm.yaml": settings("argocd-cm", globalProjects="[{projectName: all, labelSelector: {}}]"),
            "argocd/team.yaml": project(),
            "argocd/all.yaml": project("all", **NO_CLAIMS),
        },
        UNCLAIMED,
        {"data": "never"},
    ),
    "the change brings the denial": (
        TEAM | {"argocd/team.yaml": project()},
        UNCLAIMED | {"argocd/team.yaml": project(**NO_CLAIMS)},
        {"data": "merge?"},
    ),
    "the change brings the project": (
        TEAM,
        {"apps/db.yaml": None, "argocd/team.yaml": project(**NO_CLAIMS)},
        {"db": "merge", "data": "merge?", "keep": "merge"},
    ),
    "the project may permit more than we see": (
        TEAM | {"argocd/team.yaml": project(destinations=[])},
        UNCLAIMED | {"db/new.yaml": config_map("new")},
        {"data": "merge?"},
    ),
    "a cluster is scoped to the project": (
        TEAM
        | {"argocd/team.yaml": project(destinations=[]), "argocd/c.yaml": secret(server=IN_CLUSTER, project="team")},
        UNCLAIMED,
        {"data": "merge"},
    ),
    "the change brings an exclusion": (
        DB,
        UNCLAIMED | {"argocd/cm.yaml": EXCLUDING},
        {"data": "merge"},
    ),
    "what is excluded and stays in git is not deleted": (
        DB,
        {"db/new.yaml": config_map("new"), "argocd/cm.yaml": EXCLUDING},
        {},
    ),
    "a Secret loses a label that the inventory has": (
        LISTED | {"apps/eu.yaml": secret()},
        {"apps/eu.yaml": secret(env=None)},
        APP_GOES,
    ),
    "the inventory is out of date": (
        LISTED | {".argoplan.yaml": INVENTORY.replace("prod", "test"), "apps/eu.yaml": secret()},
        {"apps/eu.yaml": secret("test")},
        APP_GOES,
    ),
    "a SealedSecret is named after its cluster": (
        LISTED | {"apps/eu.yaml": sealed("cluster-eu")},
        {"apps/eu.yaml": sealed("cluster-eu", "retired")},
        APP_GOES,
    ),
    "a cluster goes with its Secret, and its resources stay": (
        LISTED | {"apps/eu.yaml": secret()},
        {"apps/eu.yaml": None},
        {"eu": "merge", "db-eu": "merge", "data": "never", "keep": "never"},
    ),
    "the set drops the app before the cluster goes": (
        LISTED | {"apps/eu.yaml": secret()},
        {"apps/eu.yaml": None, "apps/set.yaml": appset().replace("prod", "test")},
        {"eu": "merge", "db-eu": "merge", "data": "merge?", "keep": "merge?"},
    ),
    "the set goes with the cluster": (
        LISTED | {"apps/eu.yaml": secret()},
        {"apps/eu.yaml": None, "apps/set.yaml": None},
        {"eu": "merge", "set": "merge", "db-eu": "merge", "data": "merge?", "keep": "merge?"},
    ),
    "the change lets a set override the controller": (
        ROOT | {"apps/set.yaml": listing("eu"), "tf/values.yaml": POLICY % "sync"},
        {"apps/set.yaml": listing(syncPolicy={"applicationsSync": "create-only"}), "tf/values.yaml": None},
        {"db-eu": "merge?", "data": "merge?", "keep": "merge?"},
    ),
    "two installations have different policies": (
        ROOT | {"apps/set.yaml": listing("eu"), "tf/a.yaml": POLICY % "sync", "tf/b.yaml": POLICY % "create-only"},
        {"apps/set.yaml": listing()},
        APP_GOES,
    ),
    "preserveResourcesOnDeletion goes, and nothing else": (
        ROOT | {"apps/set.yaml": listing("eu", syncPolicy={"preserveResourcesOnDeletion": True})},
        {"apps/set.yaml": listing("eu")},
        {},
    ),
    "an unknown name may be the same cluster": (
        ROOT | {"argocd/db.yaml": application("db", destination={"name": "old", "namespace": "db"})},
        {
            "argocd/db.yaml": application("db", "new", destination={"name": "new", "namespace": "db"}),
            "new/keep.yaml": config_map("keep"),
        },
        {"data": "merge?", "keep": "never"},
    ),
    "an app may prune before it moves": (
        DB,
        UNCLAIMED | {"apps/db.yaml": application("db", destination={"server": "https://eu", "namespace": "db"})},
        {"data": "merge?", "keep": "never"},
    ),
    "whenDeleted: Delete": (
        DB | {"db/pg.yaml": stateful_set(whenDeleted="Delete")},
        {"db/pg.yaml": None},
        {"pg": "merge", "disk-pg-0": "merge", "disk-pg-1": "merge"},
    ),
    "whenDeleted: Delete, with the app": (
        DB | {"db/pg.yaml": stateful_set(None, whenDeleted="Delete")},
        {"apps/db.yaml": None},
        dict.fromkeys(("db", "data", "keep", "pg", "disk-pg-0"), "merge"),
    ),
    "claims with the label that tracks the app": (
        DB | BY_LABEL | {"db/pg.yaml": stateful_set()},
        {"db/pg.yaml": None},
        {"pg": "merge", "disk-pg-0": "merge?", "disk-pg-1": "merge?"},
    ),
    "claims are retained by default": (DB | {"db/pg.yaml": stateful_set()}, {"db/pg.yaml": None}, {"pg": "merge"}),
    "whenScaled: Delete, and replicas is dropped": (
        DB | {"db/pg.yaml": stateful_set(whenScaled="Delete")},
        {"db/pg.yaml": stateful_set(None, whenScaled="Delete")},
        {"disk-pg-1": "merge"},
    ),
    "whenScaled: Delete comes with new ordinals": (
        DB | {"db/pg.yaml": stateful_set()},
        {"db/pg.yaml": stateful_set(start=1, whenScaled="Delete")},
        {"disk-pg-0": "merge"},
    ),
    "whenScaled: Retain comes too late": (
        DB | {"db/pg.yaml": stateful_set(whenScaled="Delete")},
        {"db/pg.yaml": stateful_set(1, whenScaled="Retain")},
        {"disk-pg-1": "merge?"},
    ),
    "a manual app scales down later": (
        DB | {"apps/db.yaml": application("db", syncPolicy={}), "db/pg.yaml": stateful_set(whenScaled="Delete")},
        {"db/pg.yaml": stateful_set(1, whenScaled="Delete")},
        {"disk-pg-1": "later"},
    ),
    "an app stops managing its tracked Namespace": (
        DB | {"apps/db.yaml": managing(TRACKED)},
        {"apps/db.yaml": DB["apps/db.yaml"]},
        {"db": "merge", "data": "merge", "keep": "merge"},
    ),
    "an untracked Namespace stays": (
        DB | {"apps/db.yaml": managing({"labels": {"team": "db"}})},
        {"apps/db.yaml": DB["apps/db.yaml"]},
        {},
    ),
    "a label may track a Namespace": (
        DB | {"apps/db.yaml": managing({"labels": {"app.kubernetes.io/instance": "db"}})},
        {"apps/db.yaml": DB["apps/db.yaml"]},
        {"db": "merge?", "data": "merge?", "keep": "merge?"},
    ),
    "a CRD gets the label of another app": (
        DB | BY_LABEL | {"apps/crd.yaml": bucket_crd("Namespaced"), "db/b.yaml": bucket("a")},
        {"apps/crd.yaml": bucket_crd("Namespaced", labels={"app": "db"})},
        {BUCKETS: "merge", "files": "merge"},
    ),
    "a CRD leaves a manual app and keeps its label": (
        DB | BY_LABEL | {"apps/db.yaml": application("db", syncPolicy={}), "db/crd.yaml": LABELLED_CRD},
        {"db/crd.yaml": None, "apps/crd.yaml": LABELLED_CRD},
        {BUCKETS: "later"},
    ),
    "a CRD had the label of another app before": (
        DB | BY_LABEL | {"apps/crd.yaml": LABELLED_CRD},
        {"apps/crd.yaml": bucket_crd("Namespaced", labels={"app": "db", "version": "two"})},
        {},
    ),
    "the base defines the scope": (
        DB | {"db/b.yaml": bucket("a"), "crds/b.yaml": bucket_crd("Namespaced")},
        {"db/b.yaml": bucket("b"), "crds/b.yaml": bucket_crd("Cluster")},
        {"files": "merge"},
    ),
    "the change brings the scope": (
        DB | {"db/b.yaml": bucket("a")},
        {"db/b.yaml": bucket("b"), "crds/b.yaml": bucket_crd("Cluster")},
        {"files": "merge?"},
    ),
}


@pytest.mark.parametrize(("base", "head", "wanted"), CASES.values(), ids=CASES)
def test_deletions(tmp_path, base, head, wanted):
    assert deletions(plan(tmp_path, base, head)) == wanted


@pytest.mark.parametrize(
    ("metadata", "version", "when"),
    [
        ({}, "", "never"),
        ({"namespace": "db"}, "3.4", "merge"),
        ({"namespace": "db"}, "2.14", "never"),
        ({"namespace": "db"}, "", "merge?"),
        ({"labels": {"app.kubernetes.io/instance": "db"}}, "2.14", "merge"),
        ({"labels": {"app.kubernetes.io/instance": "db"}}, "3.4", "merge?"),
        ({"labels": {"app.kubernetes.io/instance": "another"}}, "2.14", "never"),
    ],
)
def test_a_tracked_crd_is_pruned_with_its_custom_resources(tmp_path, metadata, version, when):
    base = DB | {"db/crd.yaml": bucket_crd("Namespaced", **metadata), "apps/b.yaml": bucket("a")}
    found = plan(tmp_path, base, {"db/crd.yaml": None}, argocd_version=version, guard="stateful")
    assert deletions(found) == ({BUCKETS: when} if when == "never" else {BUCKETS: when, "files": when})
    assert found["outcome"] == ("changes" if when == "never" else "blocked")


@pytest.mark.parametrize(
    ("base", "head"),
    [
        pytest.param(
            LISTED | {"apps/eu.yaml": sealed("c-81f3")},
            {"apps/eu.yaml": sealed("c-81f3", "retired")},
            id="a Secret of no known cluster leaves the selection",
        ),
        pytest.param(FLEET, UNCLAIMED | {".argoplan.yaml": "clusters: []"}, id="a first inventory lists nothing"),
        pytest.param(FLEET, {"apps/set.yaml": None, ".argoplan.yaml": "clusters: []"}, id="the same, as the set goes"),
    ],
)
def test_unknown_deletions_block(tmp_path, base, head):
    found = plan(tmp_path, base, head, guard="stateful")
    assert (found["outcome"], [item["name"] for item in found["unknown_deletions"]]) == ("blocked", ["set"])


def test_a_first_inventory_alone_passes_and_is_previewed(tmp_path):
    found = plan(tmp_path, FLEET, {".argoplan.yaml": INVENTORY}, guard="any")
    assert found["outcome"] == "unchanged"
    assert found["inventory"] == {"file": ".argoplan.yaml", "gained": ["db-eu"], "lost": []}


def test_a_checkout_of_the_change_lifts_no_guard_but_the_users_own_edit_does(tmp_path):
    repo = repository(tmp_path, DB | {".argoplan.yaml": "guard: stateful"}, UNCLAIMED | {".argoplan.yaml": None})
    repo.git("checkout", "-q", "pr")
    assert plan_of(repo, head=None)["outcome"] == "blocked"
    repo.write({".argoplan.yaml": "guard: none"})
    assert plan_of(repo, head=None)["outcome"] == "changes"
