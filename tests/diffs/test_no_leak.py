"""A marker is planted as a credential in many places and slips, and no output may have it."""

import base64
import json
import random
import string

import pytest
from support.repos import REPO_URL, build

from argoplan.commands.diff import plan_change
from argoplan.commands.request import Request
from argoplan.config.words import read_flags
from argoplan.report.html import render_html
from argoplan.report.markdown import render_markdown
from argoplan.report.plan_file import plan_to_json
from argoplan.report.terminal import render_terminal

SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\n"
MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n"
CHART = {"Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n"}
PEM = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBg@M\n-----END PRIVATE KEY-----\n"
KEYS = ["password", "dbPassword", "API_TOKEN", "client-secret", "smtp_auth_password", "accessKey"]


def env(entries):
    spec = f"spec: {{containers: [{{name: main, image: web, {entries}}}]}}\n"
    return {"pod.yaml": "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\n" + spec}


def generator(fields):
    return {"kustomization.yaml": f"secretGenerator: [{{name: login, {fields}}}]\n"}


def chart(values, template):
    return CHART | {"values.yaml": values, "templates/all.yaml": template}


def helm(**fields):
    """Of an app that is not evaluated, since its plugin may not run."""
    return {"SOURCE": {"helm": fields, "plugin": {"name": "private"}}, "all.yaml": MAP}


# @M is the marker, @B its base64, @K a key. OTHER is an app of its own, whose files do not change.
PLACES = [
    {"s.yaml": SECRET + "stringData: {anything: @M}"},
    {"s.yaml": SECRET + "data: {anything: @B}"},
    {"s.yaml": SECRET + "data: {anything: @M}"},
    {"s.yaml": SECRET + "stringdata: {anything: @M}"},
    {"s.yaml": SECRET + "stringData: {@K:@M}"},
    {"s.yaml": SECRET + "stringData: {@K: @M: [}"},
    {"s.yaml": SECRET + "stringData: {anything: @M}\n" + MAP},
    {"s.yaml": SECRET + "data: {anything: @B}\napiVersion: v1\nkind: Service\nmetadata: {name: web}\n"},
    {"s.yaml": SECRET.replace("login", "login, data: {anything: @B}")},
    {"s.yaml": SECRET.replace("login", "login, anything: @M")},
    {"s.yaml": SECRET.replace("login", "login, annotations: {@K: @M}")},
    {"s.yaml": SECRET.replace("login", """login, annotations: {copy: '{"data":{"a":"@B"}}'}""")},
    {"s.yaml": SECRET.replace("Secret", "secret") + "data: {anything: @B}"},
    {"m.yaml": MAP + 'data: {app.ini: "[db]\\n@K = @M\\n"}'},
    {"m.yaml": MAP + f"data: {{file: {json.dumps(PEM)}}}"},
    env("env: [{name: @K, value: @M}]"),
    env("env: [{name: DB, value: 'postgres://app:@M@db/app'}]"),
    env("env: [{name: GIT, value: 'https://@M@git.example.com/x'}]"),
    env("args: [--@K, @M]"),
    env("args: [--@K=@M]"),
    env("args: [@M]") | {"OTHER/s.yaml": SECRET + "stringData: {anything: @M}"},
    env("args: [@M]") | {f"OTHER/{name}": text for name, text in generator("literals: [anything=@M]").items()},
    env("args: [@B]") | {"OTHER/kustomization.yaml": generator("envs: [e]")["kustomization.yaml"], "OTHER/e": "A=@M"},
    env("args: [@M]") | {f"OTHER/{name}": text for name, text in chart("@K: @M", MAP).items()},
    generator("envs: [s.env]") | {"s.env": "@K: @M\n"},
    generator("envs: [s.env]") | {"s.env": "ANYTHING @M\r\n"},
    generator("literals: ['@K: @M']"),
    generator("literals: [a=@M, a=@M]"),
    chart("word: @M", SECRET + "data: {a: {{ .Values.word | b64enc }}}"),
    chart("word: '@M {{ .No.such }}'", SECRET + "stringData: {a: {{ tpl .Values.word . }}}"),
    chart("word: '@M {{ '", SECRET + "stringData: {a: {{ tpl .Values.word . }}}"),
    chart("word: @M", SECRET + "{{ range .Values.word }}{{ end }}"),
    chart("db: {@K: @M}", "{{ fail (toJson .Values) }}"),
    chart("db: {@K: @M}", "{{ fail (printf `%v` .Values.db) }}"),
    chart("db: {@K: @M}", "{{ fail (index .Values.db `@K`) }}"),
    helm(valuesObject={"db": {"@K": "@M"}}),
    helm(valuesObject={"secretEnv": {"DATABASE_URL": "@M"}}),
    helm(valuesObject={"secrets": {"app": {"entries": {"mailer": "@M"}}}}),
    helm(valuesObject={"tls": {"key": PEM}}),
    helm(values="secretEnv:\n  MAILER: @M\n"),
    helm(values="db: {size: 1, secretEnv: {MAILER: @M}}\n"),
    helm(values="env:\n- value: @M\n  name: @K\n"),
    helm(values="@K:\n  @M\n"),
    helm(values="extra:\n- kind: Secret\n  data:\n    a: @B\n"),
    helm(parameters=[{"name": "db.@K", "value": "@M"}]),
    helm(parameters=[{"name": "secretEnv.MAILER", "value": "@M"}]),
]


def application(name, source):
    spec = {
        "project": "default",
        "destination": {"name": "in-cluster", "namespace": name},
        "source": {"repoURL": REPO_URL, "path": name} | source,
    }
    metadata = {"name": name, "namespace": "argocd"}
    return json.dumps({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec})


def planted(name, place, key, marker):
    files = {f"argocd/{name}.yaml": application(name, place.get("SOURCE", {}))}
    for path, text in place.items():
        if path.startswith("OTHER/"):
            files[f"argocd/{name}-other.yaml"] = application(f"{name}-other", {})
            files[path.replace("OTHER", f"{name}-other")] = text
        elif path != "SOURCE":
            files[f"{name}/{path}"] = text
    return {
        path: text.replace("@K", key).replace("@M", marker).replace("@B", encoded(marker))
        for path, text in files.items()
    }


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@pytest.mark.parametrize("seed", range(2))
def test_no_output_has_a_planted_credential(tmp_path, seed):
    """With an even seed the markers are weak, so that their own looks give none away."""
    draw = random.Random(seed)
    letters = string.ascii_letters + string.digits if seed % 2 else string.ascii_lowercase
    base, head, markers = {}, {}, {}
    for number, place in enumerate(PLACES):
        name, key, marker = f"app{number}", draw.choice(KEYS), "".join(draw.choices(letters, k=draw.randint(11, 24)))
        markers[marker] = place
        head |= (files := planted(name, place, key, marker))
        base |= {path: text for path, text in files.items() if "-other" in path}
    repo = build(tmp_path, "about: leaks\n-- README.md --\n")
    repo.commit(base)
    repo.git("checkout", "-qb", "pr")
    repo.commit(head)
    flags = read_flags({"cache_dir": repo.env["XDG_CACHE_HOME"], "roots": ["argocd"], "no_validate": True})
    plan = plan_change(Request(repo.path, flags, "main", "pr"))
    assert len(plan.applications) == len(PLACES)
    text = plan_to_json(plan) + render_terminal(plan, color=False) + render_markdown(plan) + render_html(plan)
    assert [place for marker, place in markers.items() if marker in text or encoded(marker)[:12] in text] == []
