"""Any input gives a result or our own error, and either can be printed."""

from random import Random

import pytest
from gotemplate import generate, oracle

from argoplan import limits
from argoplan.gotemplate import TemplateError, parse
from argoplan.gotemplate.expressions import signature_of

EXTREMES = {
    int: ["0", "-1", "3", "308", "-323", "100000", "9223372036854775807", "-9223372036854775808"],
    str: [
        *(
            '""',
            '"\\xff"',
            '"\\x00"',
            '"a\\xc3"',
            '"\udc80"',
            '"\ud800"',
            '"٣"',
            '"²"',
            '"%[1]*.[2]*[9]x%"',
            '"(\\xff"',
        ),
        *(
            '(repeat 5000 "9")',
            '(repeat 5000 "0")',
            '(print (repeat 5000 "9") "h")',
            '"1e999"',
            '"0x1p9999"',
            '"America"',
        ),
        *('"2006-01-02 MST"', '"0000-01-01 GMT+3"', '"9999-99-99"', '"İ"', '"//["'),
    ],
}
ANY_EXTREME = [
    *EXTREMES[int],
    *EXTREMES[str],
    *generate.VALUES,
    *("1.7e308", "5e-324", '(float64 "NaN")', '(float64 "-Inf")', "now", "now.Month", "now.Location", "(now.Sub now)"),
    "(now.AddDate 9223372036854775807 0 0)",
]


@pytest.fixture(autouse=True)
def small_budget(monkeypatch):
    monkeypatch.setattr(limits, "TEMPLATE_STEPS", 20_000)


def count_successes(texts, random):
    successes = 0
    for text in texts:
        try:
            parse(text, missing_key=random.choice(["default", "zero", "error"])).render(oracle.data()).encode()
            successes += 1
        except TemplateError as error:
            error.message.encode()
        except Exception as error:
            error.add_note(ascii(text))
            raise
    return successes


def extreme_call(random, name):
    fixed, rest = signature_of(generate.FUNCTIONS[name])
    types = [*fixed, *[rest] * (random.randint(0, 3) if rest else 0)]
    return " ".join([name, *(random.choice(EXTREMES.get(wanted, ANY_EXTREME)) for wanted in types)])


def test_damaged_text():
    random = Random(7)
    texts = [generate.damaged(random, generate.damaged(random, generate.program(random))) for _ in range(1000)]
    texts += ["".join(random.choices(generate.SYNTAX, k=12)) + generate.token_soup(random) for _ in range(3000)]
    assert count_successes(texts, random) > 100


def test_extreme_arguments():
    random = Random(8)
    texts = [generate.shown(extreme_call(random, name)) for name in generate.FUNCTIONS for _ in range(20)]
    assert count_successes(texts, random) > 1000


def test_damaged_calls():
    random = Random(9)
    calls = [generate.damaged(random, generate.call(random, name)) for name in generate.FUNCTIONS for _ in range(10)]
    assert count_successes(map(generate.shown, calls), random) > 100
