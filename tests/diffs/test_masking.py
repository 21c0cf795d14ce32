import json
import random

import msgspec
import pytest
from support.repos import build
from support.sides import app, plan_of, thing

from argoplan.model.evaluation import Unevaluated
from argoplan.plan.redaction.redactor import Redactor
from argoplan.plan.redaction.search import Haystack, Needles


def secret(**data):
    return thing("db-access", "Secret", stringData=data)


@pytest.mark.parametrize(
    ("data", "text", "masked"),
    [
        pytest.param({"password": "swordfish"}, "a swordfish b", "a (hidden) b", id="in clear"),
        pytest.param({"password": "swordfish"}, "c3dvcmRmaXNo", "(hidden)", id="in base64"),
        pytest.param({"pem": "first-line\nsecond-line\n"}, "at second-line", "at (hidden)", id="line by line"),
        pytest.param({"url": "pg://me:swordfish@db"}, "bad swordfish", "bad (hidden)", id="a URL's password"),
        pytest.param({"tls": "true", "port": "5432"}, "true 5432", "true 5432", id="trivial values stay"),
        pytest.param({"user": "db-access"}, "db-access", "db-access", id="so does its own name"),
        pytest.param({"env": "prod"}, "shop-prod", "shop-prod", id="and a short word inside another"),
    ],
)
def test_masker(data, text, masked):
    redactor = Redactor()
    redactor.learn_secret(secret(**data))
    assert redactor.mask(text) == masked


@pytest.mark.parametrize(
    "helm",
    [
        lambda n: {"values": f"db:\n  code: swordfish\n  size: {n}\n"},
        lambda n: {"values": f"db:\n  password: swordfish{n}\n  size: {n}\n"},
        lambda n: {"values": f"privateKey: |\n  swordfish{n}\nsize: {n}\n"},
        lambda n: {"values": f"db: {{password: swordfish{n}, size: {n}}}"},
        lambda n: {"values": f"env:\n- name: API_TOKEN\n  value: swordfish{n}\nsize: {n}\n"},
        lambda n: {"values": f"basicAuth:\n  users:\n  - me:swordfish{n}\nsize: {n}\n"},
        lambda n: {"valuesObject": {"basicAuth": {"users": {"me": f"swordfish{n}"}}, "size": n}},
        lambda n: {"valuesObject": {"apiKey": f"swordfish{n}", "size": n}},
        lambda n: {"valuesObject": {"url": f"pg://me:swordfish{n}@db", "size": n}},
        lambda n: {"parameters": [{"name": "db.password", "value": f"swordfish{n}"}], "size": n},
    ],
)
def test_values_of_an_app_that_is_not_rendered_do_not_leak(helm):
    base, head = ([app("web", state=Unevaluated("private"), source={"helm": helm(n)})] for n in (1, 2))
    (change,) = plan_of(base, head).applications
    assert "size: 2" in change.diff
    assert "swordfish" not in change.diff


def test_a_value_that_a_secret_is_built_around_is_masked_in_the_app():
    base, head = (
        [app("web", secret(login=f"me/{word}"), source={"helm": {"valuesObject": {"word": word}}})]
        for word in ("old-swordfish", "new-swordfish")
    )
    plan = plan_of(base, head)
    assert "swordfish" not in repr(plan)
    assert "+login: (hidden, changed)" in plan.applications[0].resources[0].diff


def test_a_secret_inside_another_resource_is_hidden():
    plan = plan_of([], [app("web", thing(spec={"manifest": secret(a="swordfish")}))])
    assert "a: (hidden)" in plan.applications[0].resources[0].diff


def diff_of(old, new, **config):
    (change,) = plan_of([app("web", *old)], [app("web", *new)], **config).applications
    return "".join(resource.diff for resource in change.resources)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("pg://me:sword/fish@db/app", "pg://me:(hidden)@db/app"),
        ("https://swordfish@example.com/x", "https://(hidden)@example.com/x"),
        ("https://example.com/x?token=swordfish&page=2", "https://example.com/x?token=(hidden)&page=2"),
        ("pg://me:sword/fi@sh@db/app", "pg://me:(hidden)@db/app"),
        ("me:swordfish@db.example.com:5432", "me:(hidden)@db.example.com:5432"),
        ("target: me:swordfish@10.0.0.7/app", "target: me:(hidden)@10.0.0.7/app"),
        ("me:swordfish@db.example.com", "me:(hidden)@db.example.com"),
        ("dbuser:S3cr3tPw99@example.com", "dbuser:(hidden)@example.com"),
        ("user:swordfish@db", "user:(hidden)@db"),
        ("header: Bearer swordfish", "header: Bearer (hidden)"),
        ("me:{SHA}" + "a1+" * 9 + "=", "me:(hidden)"),
        ("me:swordfish@tcp(db)/app", "me:(hidden)@tcp(db)/app"),
        ("Server=db;Password=swordfish;Port=1", "Server=db;Password=(hidden);Port=1"),
        ("run --api-key swordfish -v", "run --api-key (hidden) -v"),
        ("<password>swordfish</password>", "<password>(hidden)</password>"),
        ('{"user": "me", "token": "swordfish"}', '{"user": "me", "token": "(hidden)"}'),
        ("use ghp_" + "a1" * 18, "use (hidden)"),
        ("https://hooks.slack.com/services/T0/B0/abcdef", "https://hooks.slack.com/services/(hidden)"),
        ("cGFzc3dvcmQ9c3dvcmRmaXNo", "(hidden)"),
    ],
)
def test_forms(text, masked):
    assert Redactor().mask(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "port 6379\nrequirepass swordfish\n",
        "masterauth swordfish",
        "[OUTPUT]\n    HTTP_Passwd swordfish\r\n",
        "machine example.com login me password swordfish",
        "CREATE USER app WITH PASSWORD 'swordfish';",
        "CREATE USER app IDENTIFIED BY 'swordfish';",
        "define('DB_PASSWORD', 'swordfish');",
        'password = """swordfish"""',
        'curl -H "Authorization: token swordfish" example.com',
        "curl -s \\\n  -u me:swordfish example.com",
        "mysql -uroot -pswordfish shop",
        "redis-cli -h cache -a swordfish ping",
        "docker login -u me -p swordfish",
        "DBPASS=swordfish",
        "DB_PASSWORD_PROD=swordfish",
        "WEBHOOK_SECRET=swordfish",
        "EXTERNAL_DB_PASSWORD=swordfish",
        "externalApiKey: swordfish",
        "PULL_TOKEN=swordfish",
        "TOKEN_SECRET_KEY=swordfish",
        "config.secretKey=swordfish",
        "path: /spec/values/clientSecret\nvalue: swordfish",
    ],
)
def test_a_password_in_a_file_or_a_script(text):
    assert "swordfish" not in Redactor().mask(text) + Redactor().mask_input(text)


@pytest.mark.parametrize(
    "spec", [lambda x: {"password": {"value": x}}, lambda x: {"token": [x]}, lambda x: {"args": ["-password", x]}]
)
def test_a_password_a_step_away_from_its_key(spec):
    old, new = ([thing(spec=spec(word))] for word in ("swordfish", "swordfishes"))
    assert all("hidden" in diff and "swordfish" not in diff for diff in (diff_of([], new), diff_of(old, new)))


@pytest.mark.parametrize(
    "text",
    [
        "passwordSecretKey: db-pass",
        "tlsSecret: web-tls",
        "externalSecret: web-login",
        "credentials:\n  existingSecret: velero-login",
        "data:\n- secretKey: some-name\n  remoteRef: {key: web}",
        "nginx.ingress.kubernetes.io/auth-secret: web-users",
        "token-service:\n  image:\n    tag: 3f9a2b1c",
        "proxy_pass: http://backend:80",
        "mysql -h db -p$DB_PASSWORD --port 3306",
        'curl -u "$USER:$PASSWORD" example.com',
        "the password must be set",
        "passwordKey: admin-password",
        "existingSecret: db-login",
        "secretName: web-tls",
        "token_url: https://example.com/oauth/token",
        "tokenTTL: 3600s",
        "password: ${DB_PASSWORD}",
        "password: '{{ .Values.password }}'",
        "password_file: /etc/login/password",
        "automountServiceAccountToken: false",
        "imagePullSecrets:\n- name: registry-login",
        "env:\n- name: PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: login\n      key: db-password",
        "checksum/secret: " + "0f3a" * 16,
        "image: web:stable-alpine@sha256:" + "0f3a" * 16,
        "member: serviceAccount:deployer@shop.example.com",
        "subject: user:someone@example.com",
        "module: npm:left-pad@1.3",
        "name: okta:someone@example.com",
        "module: npm:typescript@next",
        "description: Bearer authentication",
        'format: "Bearer %s"',
        "description: Bearer tokens are refused",
        "basicAuth:\n  enabled: true\n  existingSecret: web-users",
        "module: npm:left-pad@1.3/index.js",
        "image: oci://registry.example.com:5000/web@sha256:" + "0f3a" * 16,
        "ssh://deploy@example.com/x https://acme@dev.azure.com/acme/x",
        "kind: EC2NodeClass",
        "# starts with -----BEGIN RSA PRIVATE KEY-----\nreplicas: 2\n# ends with -----END CERTIFICATE-----",
        "# -----BEGIN PRIVATE KEY-----\nreplicas: 2\n# -----BEGIN PRIVATE KEY----- ... -----END PRIVATE KEY-----",
    ],
)
def test_what_is_no_credential_stays(text):
    assert Redactor().mask_input(text) == Redactor().mask_message(text) == text


def test_ordinary_values_of_a_secret_are_hidden_only_there():
    values = {"a": "production", "b": "eu-west-1", "DB_HOST": "db.example.com", "c": "write", "d": "swordfish"}
    diff = diff_of([], [secret(**values), thing("w", "ConfigMap", data=values)])
    assert [diff.count(value) for value in values.values()] == [1, 1, 1, 1, 0]


def test_a_cluster_secret_shows_its_address():
    cluster = secret(name="prod-eu", server="https://eu.example.com", config='{"bearerToken": "swordfish"}')
    cluster["metadata"]["labels"] = {"argocd.argoproj.io/secret-type": "cluster"}
    diff = diff_of([], [cluster])
    assert "name: prod-eu" in diff
    assert "server: https://eu.example.com" in diff
    assert "config: (hidden)" in diff


@pytest.mark.parametrize(("pattern", "shown"), [("db-*", True), ("web/db-access", True), ("other/*", False)])
def test_a_readable_secret_hides_only_its_credentials(pattern, shown):
    old, new = (
        [secret(file=f"receiver: {team}\nrouting_key: swordfish\nurl: https://x/Zq7xT2mVb9Kd\n", token=f"marlin{team}")]
        for team in ("team-a", "team-b")
    )
    diff = diff_of(old, new, readable_secrets=(pattern,))
    assert ("+  receiver: team-b" in diff) is shown
    assert not any(word in diff for word in ("swordfish", "Zq7x", "marlin"))


def test_a_field_that_the_redactor_never_heard_of_is_masked():
    class Novel(msgspec.Struct, frozen=True):
        remarks: dict[str, tuple[str, ...]]

    redactor = Redactor()
    redactor.learn_value("swordfish")
    assert redactor.redacted(Novel({"swordfish": ("a swordfish",)})) == Novel({"(hidden)": ("a (hidden)",)})


def test_the_searches_agree_with_plain_ones():
    draw = random.Random(1)
    strings = ["".join(draw.choices("abc", k=draw.randint(4, 70))) for _ in range(200)]
    needles, haystack = Needles(), Haystack()
    for each in strings:
        needles.add(each)
        haystack.add(each)
    for each in strings:
        text = each[draw.randint(0, 3) :] + draw.choice(["", "a"])
        assert {text[start:end] for start, end in needles.spans(text)} == {one for one in strings if one in text}
        assert len(text) < 16 or (text in haystack) == any(text in one for one in strings)


def test_errors_of_the_run_and_the_command_are_masked(tmp_path):
    repo = build(tmp_path, "about: errors\n-- s.yaml --\nkind: Secret\nstringData: {a: swordfish}\n")
    url = "https://me:marlin@git.example.com/x"
    done = repo.run("diff", "--base", "main", "--root", "swordfish", "--repo-url", url, "-o", "json")
    assert "(hidden)" in json.loads(done.stdout)["errors"][0]["message"]
    assert "marlin" not in done.stdout + done.stderr
    assert "me:(hidden)@" in repo.run("diff", f"--no-such={url}").stderr
