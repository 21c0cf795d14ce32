"""What a render alone does not show: the APIs that a chart asks about, and the arguments of its random functions."""

import pytest
from support.servers import chart_archive
from support.sources import chart, overlay, template

from argoplan.argocd.settings import Cluster, CustomKind
from argoplan.resolve.nondeterminism import Renders, without_random_fields
from argoplan.tree.controller import Controller

HAS = '.Capabilities.APIVersions.Has "%s"'
MONITORING = "monitoring.coreos.com/v1"
ASKS = chart("shop", HAS % MONITORING)
HELPER = '{{ define "has" }}{{ .root.Capabilities.APIVersions.Has .api }}{{ end }}'
LOCAL = "https://kubernetes.default.svc"


def packed(expression):
    return {"shop/charts/a.tgz": chart_archive("a", "1.0.0", {"templates/a.yaml": template(expression)})}


def inflated(files):
    moved = {path.replace("shop/", "shop/charts/shop/"): text for path, text in files.items()}
    return moved | overlay("helmCharts: [{name: shop, releaseName: shop}]")


@pytest.mark.parametrize(
    ("files", "api"),
    [
        pytest.param(ASKS, MONITORING, id="in a template"),
        pytest.param(chart() | packed(HAS % MONITORING), MONITORING, id="in a packed subchart"),
        pytest.param(inflated(ASKS), MONITORING, id="inflated by Kustomize"),
        pytest.param(
            chart("shop", 'include "has" (dict "root" . "api" "a.io/v1/B")') | {"shop/templates/_a.tpl": HELPER},
            "a.io/v1/B",
            id="through a helper",
        ),
        pytest.param(
            chart("shop", ".Capabilities.APIVersions.Has .Values.api") | {"shop/values.yaml": "api: a.io/v2"},
            "a.io/v2",
            id="named by a value",
        ),
        pytest.param(
            chart("shop", HAS % "argoproj.io/v1alpha1/Rollout"), "argoproj.io/v1alpha1/Rollout", id="Rollouts"
        ),
    ],
)
def test_unanswered_question_is_an_assumption_also_from_the_cache(ask, files, api):
    assert [ask(files).output().assumed_absent for _ in range(2)] == [(api,), (api,)]


@pytest.mark.parametrize(
    ("files", "options"),
    [
        pytest.param(chart("shop", HAS % "networking.k8s.io/v1beta1"), {}, id="removed from Kubernetes"),
        pytest.param(chart("shop", f'list "a.io/v1" ({HAS % "apps/v1"})'), {}, id="only mentioned"),
        pytest.param(ASKS, {"closed_world": True}, id="closed world"),
        pytest.param(ASKS, {"source": {"helm": {"apiVersions": ["a.io/v1"]}}}, id="the app's list"),
        pytest.param(ASKS, {"clusters": (Cluster("here", LOCAL, api_versions=("a.io/v1",)),)}, id="the cluster's list"),
        pytest.param(ASKS, {"custom_kinds": (CustomKind("monitoring.coreos.com", "A", True, ("v1",)),)}, id="a CRD"),
    ],
)
def test_answered_question_is_no_assumption(ask, files, options):
    assert ask(files, **options).output().assumed_absent == ()


def test_apps_that_assume_differently_do_not_share_a_render(ask):
    assert ask(ASKS).inputs().fingerprint != ask(ASKS, closed_world=True).inputs().fingerprint


def renders(ask, files, **values):
    asked = ask(files, {"helm": {"valuesObject": {"global": values}}} if values else None)
    outputs = [asked.output(), asked.output(fresh=True), asked.output(repeatable=True)]
    assert outputs[0].salted
    return Renders(*(Controller(()).admit(output, asked.app.destination, asked.settings) for output in outputs))


def changed(base, head):
    result, _ = without_random_fields(base, head)
    old, new = (
        {name: text for each in side.resources.values() for name, text in each.manifest["data"].items()}
        for side in (base.first, result)
    )
    return {name for name in new if old[name] != new[name]}


SALTED = {
    "htpasswd": 'htpasswd "admin" $v',
    "piped": '$v | trim | htpasswd (print "a|" ")") | b64enc',
    "bcrypt": "bcrypt $v | sha256sum",
    "helper": 'include "salt" $v',
    "tpl": "tpl .Values.text .",
    "aes": 'encryptAES "key" $v',
    "shuffle": 'shuffle (print $v "abcdefghijklmnopqrstuvwxyz")',
    "length": "randAscii (add 20 (len $v) | int) | sha256sum",
    "ca": "(genCAWithKey $v 1 $key).Cert",
    "self": '(genSelfSignedCertWithKey "a" nil (list $v) 1 $key).Cert',
    "signed": '(genSignedCertWithKey "a" nil (list $v) 1 (genCAWithKey "ca" 1 $key) $key).Cert',
}
UNRELATED = {"other": 'htpasswd "admin" (randAlphaNum 9)', "id": "bcrypt uuidv4", "time": "now.UnixNano | toString"}


def test_only_an_edit_to_what_a_random_function_receives_is_a_change(ask):
    lines = [f"  {name}: {{{{ {call} | quote }}}}" for name, call in (SALTED | UNRELATED).items()]
    head = '{{ $v := .Values.global.secret }}{{ $key := genPrivateKey "ecdsa" }}'
    files = chart() | {
        "shop/templates/config.yaml": head + template(".Values.global.level") + "\n".join(lines),
        "shop/templates/_a.tpl": '{{- define "salt" -}} {{- . | bcrypt -}} {{- end -}}',
        "shop/values.yaml": 'text: "{{ htpasswd \\"a\\" .Values.global.secret }}"',
    }
    base = renders(ask, files, secret="one", level=1)
    assert changed(base, renders(ask, files, secret="one", level=2)) == {"out"}
    assert changed(base, renders(ask, files, secret="other", level=1)) == set(SALTED)


def test_host_of_a_certificate_in_a_packed_subchart(ask):
    files = {"shop/Chart.yaml": chart()["shop/Chart.yaml"]} | packed(
        "(genSelfSignedCert .Values.global.host nil nil 1).Cert"
    )
    base = renders(ask, files, host="a.example.com")
    assert changed(base, base._replace(first=base.second, second=base.first)) == set()
    assert changed(base, renders(ask, files, host="b.example.com")) == {"out"}


def test_only_the_edited_line_of_an_inflated_chart_is_a_change(ask):
    files = chart("shop", 'list (htpasswd "a" "same") (htpasswd "b" .Values.level) | join "\\n"')
    base, head = (renders(ask, inflated(files | {"shop/values.yaml": f"level: {word}"})) for word in ("one", "two"))
    result, count = without_random_fields(base, head)
    old, new = (next(iter(side.resources.values())).manifest["data"]["out"].split() for side in (base.first, result))
    assert (old[0] == new[0], old[1] == new[1], count) == (True, False, 1)


def test_nothing_is_left_out_where_the_repeatable_render_failed(ask):
    base = renders(ask, chart("shop", 'bcrypt "a"'))
    assert changed(base, Renders(base.second, base.first, None)) == {"out"}
