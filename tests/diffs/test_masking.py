import pytest
from support.sides import app, plan_of, thing

from argoplan.model.evaluation import Unevaluated
from argoplan.plan.secrets import Redactor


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
    redactor.learn([secret(**data)])
    assert redactor.mask(text) == masked


@pytest.mark.parametrize(
    "helm",
    [
        lambda n: {"values": f"db:\n  code: swordfish\n  size: {n}\n"},
        lambda n: {"values": f"db:\n  password: swordfish{n}\n  size: {n}\n"},
        lambda n: {"values": f"privateKey: |\n  swordfish{n}\nsize: {n}\n"},
        lambda n: {"values": f"db: {{password: swordfish{n}, size: {n}}}"},
        lambda n: {"values": f"env:\n- name: API_TOKEN\n  value: swordfish{n}\nsize: {n}\n"},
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
