"""Two laws, on seeded random repositories: no shortcut changes an answer, and a removed claim is never "unchanged"."""

import json
import random

import pytest
from support.inprocess import plan_of
from support.repos import REPO_URL, application, build, config_map

OTHER_URL = "https://git.example.com/acme/platform.git"
ABSENT_URL = "https://git.example.com/acme/absent.git"  # The tests allow git no https.
CLAIM = json.dumps(
    {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    }
)
POLICIES = [{"automated": {"prune": True}}, {"automated": {}}, {}]


def application_set(name, generator, app):
    template = {"metadata": {"name": f"{name}-{{{{name}}}}"}, "spec": json.loads(app)["spec"]}
    spec = {"generators": [generator], "template": template}
    metadata = {"name": name, "namespace": "argocd"}
    return json.dumps(
        {"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": metadata, "spec": spec}
    )


class Repository:
    """Apps that each hold a claim. `claims` has, for each, the edits that take its claim out of git."""

    def __init__(self, chance):
        self.chance, self.elsewhere, self.claims, self.edits = chance, {}, [], [{"README.md": "Hello."}]
        self.files = {
            "root.yaml": application("root", "apps"),
            "apps/keep.yaml": config_map("keep"),
            "base/kustomization.yaml": "resources: [cm.yaml, claim.yaml]",
            "base/cm.yaml": config_map("shared"),
            "base/claim.yaml": CLAIM,
        }
        for number in range(chance.randint(2, 4)):
            self.declare(f"a{number}", self.workload(f"a{number}"))
        if chance.random() < 0.3:
            self.files["apps/far.yaml"] = application("far", source={"repoURL": ABSENT_URL})

    def workload(self, name):
        kind = self.chance.choice(["directory", "overlay", "overlay", "chart", "broken chart"])
        if kind == "overlay":
            self.files[f"{name}/kustomization.yaml"] = "resources: [../base]"
            self.claims.append({"base/kustomization.yaml": "resources: [cm.yaml]", "base/claim.yaml": None})
            self.edits.append({"base/cm.yaml": config_map("shared", level="debug")})
        else:
            folder = name if kind == "directory" else f"{name}/templates"
            self.files |= {f"{folder}/cm.yaml": config_map(name), f"{folder}/claim.yaml": CLAIM}
            self.claims.append({f"{folder}/claim.yaml": None})
            self.edits += [{f"{folder}/cm.yaml": text} for text in (config_map(name, level="debug"), "kind: [")]
        if "chart" in kind:
            self.files[f"{name}/Chart.yaml"] = f"{{apiVersion: v2, name: {name}, version: 1.0.0}}"
        if kind == "broken chart":
            self.files[f"{name}/templates/bad.yaml"] = "{{ fail `no` }}"
            self.edits.append({f"{name}/templates/bad.yaml": None})
        return application(name, finalizer=self.chance.random() < 0.5, syncPolicy=self.chance.choice(POLICIES))

    def declare(self, name, app):
        file = f"apps/{name}.yaml"
        how = self.chance.choice(
            ["child", "root", "list", "clusters", "grandchild", "broken parent", "other repository"]
        )
        if how in ("child", "root"):
            file = file if how == "child" else f"{name}.yaml"
            self.files[file] = app
        elif how in ("list", "clusters"):
            generator = {"list": {"elements": [{"name": "eu"}]}, "clusters": {"selector": {"matchLabels": {"a": "b"}}}}
            self.files[file] = application_set(name, {how: generator[how]}, app)
        else:
            url = OTHER_URL if how == "other repository" else REPO_URL
            self.files[file] = application(f"{name}-parent", source={"repoURL": url})
            (self.files if url == REPO_URL else self.elsewhere)[f"{name}-parent/app.yaml"] = app
        if how == "broken parent":
            self.files[f"{name}-parent/bad.yaml"] = "apiVersion: v1\nkind: [\nmetadata: {}"
        self.edits.append({file: None})

    def text(self, head):
        def section(files):
            return "".join(
                f"-- {path} [delete] --\n" if text is None else f"-- {path} --\n{text}\n"
                for path, text in files.items()
            )

        other = f"== repo {OTHER_URL} ==\n{section(self.elsewhere)}" if self.elsewhere else ""
        return f"{section(self.files)}{other}== head ==\n{section(head)}"


def answer(plan):
    gaps = [gap for gap in plan["gaps"] if gap["touched"]]
    return gaps, *(plan[key] for key in ("outcome", "applications", "roots", "deletions", "findings", "blocks"))


@pytest.mark.parametrize("seed", range(40))
def test_a_random_change_to_a_random_repository(seed, tmp_path, monkeypatch):
    chance = random.Random(seed)
    made = Repository(chance)
    removes_claim = seed % 3 > 0
    edits = chance.sample(made.edits, chance.randint(0 if removes_claim else 1, 1 + seed % 2))
    edits += [chance.choice(made.claims)] * removes_claim
    repo = build(tmp_path, made.text({path: text for edit in edits for path, text in edit.items()}))
    for name, value in repo.env.items():
        monkeypatch.setenv(name, value)

    plan = plan_of(repo, guard="stateful")

    assert not any(error["kind"] == "Run" and error["name"] != "roots" for error in plan["errors"])
    assert answer(plan) == answer(plan_of(repo, guard="stateful", all=True, no_cache=True))
    if removes_claim:
        assert plan["outcome"] != "unchanged"
    if removes_claim and len(edits) == 1:
        assert plan["outcome"] in ("blocked", "failure")
