"""A template that would take too much time or memory gets our error instead."""

from typing import Any

import pytest

from argoplan import limits
from argoplan.gotemplate import TemplateError, parse

STEPS, SIZE, DEPTH = "steps", "bytes", "nests too deep"
HUGE = "9000000000000000000"
LOOP = "{{range " + HUGE + "}}%s{{end}}"
CYCLE = '{{$x := dict}}{{$_ := set $x "x" $x}}'
TREE = "{{$x := list 1}}{{range 80}}{{$x = list $x $x}}{{end}}"
WALKS = ["{{$x}}", "{{toJson $x}}", '{{printf "%d" $x}}', "{{deepCopy $x}}", "{{deepEqual $x $x}}", "{{walk $x}}"]


def walk(value: Any) -> str:
    return repr(value)


def render(text):
    return parse(text, functions={"walk": walk}).render({})


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (LOOP % "", STEPS),
        (f"{{{{until {HUGE}}}}}", STEPS),
        (f"{{{{untilStep 0 -{HUGE} -2}}}}", STEPS),
        (f"{{{{seq {HUGE}}}}}", STEPS),
        (f"{{{{randAlpha {HUGE}}}}}", STEPS),
        (f"{{{{randBytes {HUGE}}}}}", SIZE),
        (f'{{{{repeat {HUGE} "a"}}}}', SIZE),
        (f'{{{{indent {HUGE} "a"}}}}', SIZE),
        ('{{indent 100000 (repeat 100000 "\\n")}}', SIZE),
        ('{{$x := repeat 100000 "a"}}{{replace "" $x $x}}', SIZE),
        ('{{$x := repeat 100000 "a"}}{{wrapWith 1 $x $x}}', SIZE),
        ('{{$x := repeat 100000 "a"}}{{regexReplaceAll "." $x $x}}', SIZE),
        ('{{join (repeat 100000 "a") (until 10000)}}', SIZE),
        ('{{printf (repeat 1000 "%9999999[1]d") 1}}', SIZE),
        ('{{printf "%9999999d" (until 1000)}}', STEPS),
        ('{{$x := repeat 100000 "é"}}' + LOOP % "{{$x}}", SIZE),
        ('{{$x := "a"}}' + LOOP % "{{$x = print $x $x}}", "steps|bytes"),
        ('{{$x := "a"}}' + LOOP % "{{$x = b64enc $x}}", "steps|bytes"),
        ("{{$x := list 1}}" + LOOP % "{{$x = concat $x $x}}", STEPS),
        ("{{$x := list}}" + LOOP % "{{$x = append $x 1}}", STEPS),
        ('{{$x := repeat 9000000 "a"}}' + LOOP % "{{$_ := upper $x}}", STEPS),
        ('{{$x := dict (repeat 4000000 "a") 1 (repeat 4000001 "a") 2}}' + LOOP % "{{range $x}}{{end}}", STEPS),
        ('{{repeat 9000000 "a" | snakecase}}', STEPS),
        ('{{repeat 9000000 "a" | splitList ""}}', STEPS),
        ('{{regexMatch (repeat 100000 `\\pL`) ""}}', STEPS),
        ('{{define "t"}}{{template "t"}}{{end}}{{template "t"}}', DEPTH),
        ("{{" + "(" * 5000 + "1" + ")" * 5000 + "}}", DEPTH),
        ("{{if 1}}" * 5000 + "{{end}}" * 5000, DEPTH),
        ('{{repeat 100000 "[" | fromJson}}', DEPTH),
        ("{{$x := list}}{{range 50000}}{{$x = list $x}}{{end}}{{$x}}", DEPTH),
        *[(CYCLE + text, DEPTH) for text in [*WALKS, "{{merge $x $x}}"]],
    ],
    ids=lambda value: value[:80],
)
def test_refused(text, limit):
    with pytest.raises(TemplateError, match=limit):
        render(text)


@pytest.mark.parametrize(
    "text",
    [
        *[TREE + text for text in WALKS],
        '{{define "t"}}{{if .}}{{range 2}}{{template "t" (sub $ 1)}}{{end}}{{end}}{{end}}{{template "t" 60}}',
        LOOP % '{{$_ := bcrypt "a"}}',
        LOOP % '{{$_ := derivePassword 1 "pin" "a" "b" "c"}}',
        LOOP % '{{$_ := genPrivateKey "rsa"}}',
        LOOP % '{{$_ := genPrivateKey "ecdsa"}}',
        LOOP % '{{$_ := genCA "a" 1}}',
        "{{1}}" * 10_000,
        "{{/**/}}" * 50_000,
    ],
    ids=lambda value: value[:80],
)
def test_slow_work_is_counted(text, monkeypatch):
    monkeypatch.setattr(limits, "TEMPLATE_STEPS", 60_000)
    with pytest.raises(TemplateError, match="limit of 60,000 steps"):
        render(text)


def test_plain_substitution_is_held_to_the_size_too():
    with pytest.raises(TemplateError, match=SIZE):
        parse("{{.a}}" * 17).render({"a": "x" * limits.MIB})


def test_each_render_has_a_budget_of_its_own():
    template = parse("{{len (until 600000)}}")
    assert [template.render(None), template.render(None)] == ["600000"] * 2


def test_large_real_work_fits():
    chain = "{{if 0}}" + "{{else if 0}}" * 2000 + "{{else}}last{{end}}"
    build = '{{$l := list}}{{range 2000}}{{$l = append $l (printf "app-%d" .)}}{{end}}{{$l | uniq | toJson | len}} '
    assert render(build + chain) == "20891 last"
