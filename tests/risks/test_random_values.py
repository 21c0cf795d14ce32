"""Which Secrets a merge rotates. One plan has all the apps, since each second render waits for the clock."""

from support.inprocess import plan_of
from support.repos import application, build

IGNORED = [{"kind": "Secret", "jsonPointers": ["/data/password"]}]
RESPECTED = {"automated": {}, "syncOptions": ["RespectIgnoreDifferences=true"]}
SPECS = {
    "plain": {},
    "manual": {"syncPolicy": {}},
    "ignored": {"ignoreDifferences": IGNORED},
    "respected": {"ignoreDifferences": IGNORED, "syncPolicy": RESPECTED},
}
CHART = """
-- web/Chart.yaml --
{apiVersion: v2, name: web, version: 1.0.0}
-- web/values.yaml --
level: info
token: a-fixed-token
-- web/templates/all.yaml --
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {user: admin, password: '{{ randAlphaNum 24 }}', token: '{{ .Values.token | default (randAlphaNum 9) }}'}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {level: '{{ .Values.level }}'}}
"""


def found(tmp_path, head):
    apps = "".join(f"-- argocd/{name}.yaml --\n{application(name, 'web', **spec)}\n" for name, spec in SPECS.items())
    plan = plan_of(build(tmp_path, f"{CHART}{apps}== head ==\n{head}\n"), no_validate=True)
    return [(item["rule"], item["application"]) for item in plan["findings"]], plan


def test_a_sync_rotates_what_it_does_not_respect(tmp_path):
    rules, plan = found(tmp_path, "-- web/values.yaml [edit] --\ninfo => warn")
    assert rules == [("secret-rotates", "ignored"), ("secret-rotates", "plain")]
    assert "rotates password," in plan["findings"][0]["message"]


def test_the_random_value_alone_starts_a_sync_unless_it_is_ignored(tmp_path):
    rules, plan = found(tmp_path, "-- web/values.yaml [edit] --\ninfo => info # Or warn.")
    assert (rules, plan["outcome"]) == ([("secret-rotates", "plain")], "unchanged")


def test_turning_automated_sync_on_rotates(tmp_path):
    rules, _ = found(tmp_path, f"-- argocd/manual.yaml --\n{application('manual', 'web')}")
    assert rules == [("secret-rotates", "manual")]


def test_a_fixed_value_turns_random(tmp_path):
    rules, _ = found(tmp_path, "-- web/values.yaml --\nlevel: info")
    assert [app for rule, app in rules if rule == "random-value"] == sorted(SPECS)
