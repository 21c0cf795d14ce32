"""The comment in the four situations that reviewers meet most, from real repositories."""

import json
from string import Template

import pytest
from support import repos

SET = """
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: $name, namespace: argocd}
spec:
  goTemplate: true
  generators:
    - $generator
  template:
    metadata: {name: "$app"}
    spec:
      project: default
      source: {repoURL: "$url", targetRevision: HEAD, $source}
      destination: {name: "$cluster", namespace: "$namespace"}
      syncPolicy: {automated: {prune: false}}
"""
DEPLOYMENT = """
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: $name
  labels: {helm.sh/chart: "{{ .Chart.Name }}-{{ .Chart.Version }}"}
spec:
  selector: {matchLabels: {app: $name}}
  template:
    metadata: {labels: {app: $name}}
    spec:
      $extra
      containers:
        - name: api
          image: registry.example.com/$name:$tag
"""


def fill(text, **words):
    return Template(text).substitute({"url": repos.REPO_URL, "extra": ""}, **words)


def chart(name, version):
    return f"apiVersion: v2\nname: {name}\nversion: {version}\nappVersion: v{version}\n"


def comment(folder, base, head, *flags):
    repo = repos.build(folder, "about: A situation.\n-- README.md --\nApps.\n")
    repo.commit(base)
    repo.git("checkout", "-q", "-b", "pr")
    repo.commit(head)
    return repo.diff("-o", "markdown", "--guard", "stateful", *flags).stdout


def payments(folder, head):
    stages = ["dev", "qa", "staging", "prod"]
    generator = json.dumps({"list": {"elements": [{"stage": stage} for stage in stages]}})
    source = 'path: charts/payments, helm: {valueFiles: ["/envs/{{.stage}}/payments.yaml"]}'
    words = {"app": "payments-{{.stage}}", "cluster": "{{.stage}}-eu", "namespace": "shop", "source": source}
    base = {
        "appsets/payments.yaml": fill(SET, name="payments", generator=generator, **words),
        "charts/payments/Chart.yaml": chart("payments", "1.0.0"),
        "charts/payments/templates/deployment.yaml": fill(DEPLOYMENT, name="payments", tag="{{ .Values.image.tag }}"),
        **{f"envs/{stage}/payments.yaml": "image: {tag: 1.41.0}\n" for stage in stages},
    }
    return comment(folder, base, {f"envs/{stage}/payments.yaml": text for stage, text in head.items()})


def image_bump(folder):
    return payments(folder, {"prod": "image: {tag: 1.42.0}\n"})


def broken_app(folder):
    bumped = dict.fromkeys(["dev", "qa", "staging"], "image: {tag: 1.42.0}\n")
    return payments(folder, bumped | {"prod": "imagee: {tag: 1.42.0}\n"})


def chart_bump(folder):
    def certs(version, webhook):
        parts = {"certs-controller": "", "certs-injector": "", "certs-webhook": webhook}
        workloads = (fill(DEPLOYMENT, name=name, tag="{{ .Chart.AppVersion }}", extra=parts[name]) for name in parts)
        return {
            "charts/certs/Chart.yaml": chart("certs", version),
            "charts/certs/templates/workloads.yaml": "".join(workloads),
            **{f"charts/certs/crds/{kind}.yaml": definition(kind, version) for kind in ("Issuer", "Order")},
        }

    def definition(kind, version):
        fields = {f"field{n}": {"type": "string", "description": f"Since {version}."} for n in range(200)}
        schema = {"openAPIV3Schema": {"type": "object", "properties": fields}}
        names = {"kind": kind, "plural": f"{kind.lower()}s"}
        served = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
        spec = {"group": "example.com", "names": names, "scope": "Namespaced", "versions": served}
        head = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
        return json.dumps(head | {"metadata": {"name": f"{names['plural']}.example.com"}, "spec": spec})

    clusters = ["edge-1", "edge-2", *(f"region-{number}" for number in range(10))]
    generator = json.dumps({"list": {"elements": [{"cluster": name} for name in clusters]}})
    source = 'path: charts/certs, helm: {parameters: [{name: cluster, value: "{{.cluster}}"}]}'
    words = {"app": "certs-{{.cluster}}", "cluster": "{{.cluster}}", "namespace": "certs", "source": source}
    base = {"appsets/certs.yaml": fill(SET, name="certs", generator=generator, **words)}
    on_edges = '{{ if hasPrefix "edge" .Values.cluster }}hostNetwork: true{{ end }}'
    return comment(folder, base | certs("1.15.3", on_edges), certs("1.16.1", ""))


def generator_typo(folder):
    def tenants(pattern):
        generator = f"git:\n        repoURL: {repos.REPO_URL}\n        revision: HEAD\n        directories:"
        generator += f"\n          - path: {pattern}"
        name = "{{.path.basename}}"
        words = {"app": name, "cluster": "{{index .path.segments 1}}", "namespace": name}
        text = fill(SET, name="tenants", generator=generator, source='path: "{{.path.path}}"', **words)
        return {"appsets/tenants.yaml": text}

    base = tenants("tenants/*/*")
    for number in range(40):
        name = f"tenant-{number}"
        kinds = ["Namespace", "ConfigMap", "ServiceAccount", *["PersistentVolumeClaim"] * (number % 3 > 0)]
        documents = (json.dumps({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}}) for kind in kinds)
        base[f"tenants/{'prod-eu' if number < 25 else 'prod-us'}/{name}/all.yaml"] = "\n---\n".join(documents)
    return comment(folder, base, tenants("tenant/*/*"))


@pytest.mark.parametrize(
    ("situation", "verdict", "in_order"),
    [
        (image_bump, "1 app changes, nothing is deleted", ["payments-prod", "envs/prod/payments.yaml", ":1.42.0"]),
        (
            chart_bump,
            "12 apps change, nothing is deleted",
            ["chart `certs`", "**CRDs:**", "**Restarts:**", "**2 apps**", "hostNetwork", "only their images"],
        ),
        (generator_typo, "Blocked: merging deletes 40 apps", ["from 40 apps to none", "prod-us", "tenant/*/*"]),
        (broken_app, "Incomplete: 1 app fails to render, 3 apps change", ["nil pointer", "payments-dev", "1 failed"]),
    ],
)
def test_the_comment_is_short_and_leads_with_what_matters(tmp_path, situation, verdict, in_order):
    text = situation(tmp_path)
    assert text.startswith(f"### argoplan · {verdict}")
    places = [text.index(words) for words in in_order]
    assert places == sorted(places)
    assert len(text) < 8_000


def test_a_small_change_needs_no_click(tmp_path):
    assert "<details>" not in image_bump(tmp_path)


def test_namesakes_are_told_apart_by_their_roots(tmp_path):
    base = {f"clusters/{name}/apps.yaml": repos.application("web", f"web/{name}") for name in ("eu", "us")}
    base |= {f"web/{name}/all.yaml": repos.config_map("web", size="1") for name in ("eu", "us")}
    text = comment(tmp_path, base, {"web/us/all.yaml": repos.config_map("web", size="2")})
    assert "**`web (us)`**" in text


def test_an_edit_to_an_app_that_was_already_broken_is_never_plainly_no_changes(tmp_path):
    base = {"apps.yaml": repos.application("web"), "web/kustomization.yaml": "resources: [a.yaml, missing.yaml]"}
    text = comment(tmp_path, base | {"web/a.yaml": repos.config_map("a")}, {"web/a.yaml": repos.config_map("b")})
    assert text.startswith("### argoplan · Incomplete: 1 app fails to render")
    base |= {".argoplan.yaml": "unplanned-apps: [we*]", "web/a.yaml": repos.config_map("a")}
    text = comment(tmp_path / "known", base, {"web/a.yaml": repos.config_map("b")})
    assert text.startswith("### argoplan · No changes in what renders, but the change touches what does not")
    assert "<code>web/a.yaml</code> would do to it is <b>unknown</b>" in text


def test_new_apps_are_named_and_counted_before_any_manifest(tmp_path):
    head = {f"apps/new{n}.yaml": repos.application(f"new{n}") for n in range(6)}
    head |= {f"new{n}/all.yaml": repos.config_map("settings", size=str(n)) for n in range(6)}
    text = comment(tmp_path, {"apps/web.yaml": repos.application("web"), "web/a.yaml": repos.config_map("a")}, head)
    above, _, folded = text.partition("<summary>6 ConfigMaps</summary>")
    assert "**6 new apps**" in above
    assert "```" not in above
    assert all(f'size: "{n}"' in folded for n in range(6))
