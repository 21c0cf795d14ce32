"""The template language, its errors, and the package's interface."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest
from gotemplate import oracle

from argoplan.gotemplate import StringList, StringMap, TemplateError, format_value, parse

RENDERS = {
    "fields": ("{{.name}}-{{.db.host}}", "shop-pg"),
    "text that is not ASCII": ("é {{.word}}", "é café"),
    "trim marks": ("a \n{{- .name -}}\t b", "ashopb"),
    "a minus without a space is a sign": ("a {{-3}}", "a -3"),
    "comments": ("a {{- /* }} */ -}} b{{/* c */}}", "ab"),
    "lone braces": ("}} { {{`{{`}}", "}} { {{"),
    "escapes": (r'{{"\t\x41\101\u00e9\xc3\xa9"}}', "\tAAéé"),
    "raw strings drop carriage returns": ("{{`a\r\nb`}}", "a\nb"),
    "numbers": (
        "{{0x1F}} {{017}} {{0b11}} {{1_000}} {{'a'}} {{1e3}} {{0x1p-2}} {{1+2i}}",
        "31 15 3 1000 97 1000 0.25 (1+2i)",
    ),
    "floats": ("{{.count}} {{.big}} {{0.00001}} {{999999.5}}", "3 2.5e+07 1e-05 999999.5"),
    "containers": ("{{.mixed}} {{.db.tls}}", "[a 1 <nil> [b] map[name:inner] false] map[on:true]"),
    "nil prints as no value": ("{{.null}} {{print .null}}", "<no value> <nil>"),
    "the piped value comes last": ('{{.name | printf "%s-%s" "my" | upper}}', "MY-SHOP"),
    "a field of a pipeline": ('{{(dict "a" .db).a.host}}', "pg"),
    "else if": ("{{if .off}}a{{else if .blank}}b{{else if .on}}c{{else}}d{{end}}", "c"),
    "else with": ("{{with .blank}}a{{else with .db}}{{.host}}{{end}}", "pg"),
    "maps go by key": ('{{range $k, $v := dict "b" 1 "a" 2}}{{$k}}{{$v}}{{end}}', "a2b1"),
    "range over an integer": ("{{range 3}}{{.}}{{end}}", "012"),
    "range with nothing": ("{{range .none}}a{{else}}b{{end}}{{range .missing}}a{{else}}c{{end}}", "bc"),
    "break and continue": (
        "{{range 5}}{{if eq . 1}}{{continue}}{{end}}{{if eq . 3}}{{break}}{{end}}{{.}}{{end}}",
        "02",
    ),
    "declaring shadows": ("{{$x := 1}}{{if .on}}{{$x := 2}}{{end}}{{$x}}", "1"),
    "assigning reaches out": ("{{$x := 1}}{{if .on}}{{$x = 2}}{{end}}{{$x}}", "2"),
    "the root": ("{{with .db}}{{$.name}}{{end}}", "shop"),
    "define": ('{{template "t" .db}}{{define "t"}}{{.host}}{{$.port}}{{end}}', "pg5432"),
    "block": ('{{block "t" .name}}<{{.}}>{{end}}', "<shop>"),
    "recursion": ('{{define "t"}}{{if .}}{{template "t" (sub . 1)}}.{{end}}{{end}}{{template "t" 100}}', "." * 100),
    "and and or stop early": ("{{or .name (len 1)}} {{and .off (len 1)}}", "shop false"),
    "a fault that is not reached": ("{{if .off}}{{upper 1 2}}{{end}}", ""),
    "nil equals only nil": ('{{eq .null "a"}} {{eq .null .missing}}', "false true"),
    "integers of any type compare": ('{{eq (add 96 1) 97 (index "a" 0)}}', "true"),
    "a literal takes the parameter's type": ("{{trunc 2.0 .name}}", "sh"),
    "lengths count bytes": ("{{len .word}} {{trunc 4 .word}}", "5 caf\ufffd"),
    "bad verbs": ('{{printf "%d %s %z" .count}}', "%!d(float64=3) %!s(MISSING) %!z(MISSING)"),
    "methods": ('{{(semver "1.2.3").IncMinor.Minor}} {{"Jan" | (toDate "01" "02").Format}}', "3 Feb"),
}

FAILURES = {
    "unclosed action": ("{{.name", "1:7: unclosed action"),
    "a third brace": ("{{{.name}}}", "unexpected '{' in action"),
    "a digit starts no field": ("{{.db.1}}", 'unexpected ".1" in operand'),
    "unclosed block": ("{{if .on}}", "unexpected EOF"),
    "stray end": ("{{end}}", "unexpected {{end}}"),
    "two elses": ("{{if 1}}{{else}}{{else}}{{end}}", "expected end"),
    "empty action": ("{{}}", "missing value for command"),
    "dash in a field": ("{{.a-b}}", "bad character U+002D '-'"),
    "unknown function": ("{{if .off}}{{nothing}}{{end}}", 'function "nothing" not defined'),
    "undeclared variable": ("{{if 1}}{{$x := 1}}{{end}}{{$x}}", 'undefined variable "$x"'),
    "break outside a loop": ("{{break}}", "{{break}} outside {{range}}"),
    "defined twice": ('{{define "t"}}a{{end}}{{define "t"}}b{{end}}', "multiple definition"),
    "bad escape": (r'{{"\d"}}', "invalid syntax"),
    "bad number": ("{{08}}", "illegal number syntax"),
    "unknown template": ('{{template "t"}}', 'template "t" not defined'),
    "float against int": ("{{eq .count 3}}", "incompatible types for comparison: float64 and int"),
    "number for a string": ("{{upper .count}}", "wrong type for value; expected string; got float64"),
    "int64 for an int": ("{{until (add 1 2)}}", "expected int; got int64"),
    "nothing for a string": ("{{.null | upper}}", "invalid value; expected string"),
    "too few arguments": ("{{trunc 1}}", "wrong number of args for trunc: want 2 got 1"),
    "field of a string": ("{{.name.first}}", "can't evaluate field first in type string"),
    "field of nil": ("{{.null.deep}}", "nil pointer evaluating interface {}.deep"),
    "arguments to a field": ("{{.name 1}}", "name is not a method but has arguments"),
    "range over a string": ("{{range .name}}{{end}}", "range can't iterate over shop"),
    "index out of range": ("{{index .hosts -1}}", "index out of range"),
}


@pytest.mark.parametrize(("text", "expected"), RENDERS.values(), ids=RENDERS)
def test_renders(text, expected):
    assert oracle.ours(text, "default") == expected


@pytest.mark.parametrize(("text", "message"), FAILURES.values(), ids=FAILURES)
def test_fails(text, message):
    with pytest.raises(TemplateError) as caught:
        parse(text).render(oracle.data())
    assert message in caught.value.message


def test_go_agrees_with_the_tables(tmp_path):
    assert oracle.differences([text for text, _ in [*RENDERS.values(), *FAILURES.values()]], tmp_path) == []


@pytest.mark.parametrize(
    ("text", "default", "zero", "error"),
    [
        ("{{.region}}", "<no value>", "<no value>", None),
        ("{{.region.zone}}", "<no value>", None, None),
        ("{{.labels.region}}", "<no value>", "", None),
        ('{{.region | default "eu"}}', "eu", "eu", None),
        ('{{hasKey .region "a"}}', "false", None, None),
        ("{{(.null).zone}}", "<no value>", "<no value>", None),
        ('{{index . "region"}}|{{index .labels "region"}}', "<no value>|", "<no value>|", "<no value>|"),
    ],
)
def test_missing_key_modes(text, default, zero, error):
    def render(mode):
        try:
            return parse(text, missing_key=mode).render({"null": None, "labels": StringMap(a="b")})
        except TemplateError:
            return None

    assert [render(mode) for mode in ("default", "zero", "error")] == [default, zero, error]


def test_string_maps_and_lists_keep_their_go_types():
    data = {"labels": StringMap(a="b"), "parts": StringList(["x"])}
    assert parse("{{typeOf .labels}} {{typeOf .parts}} {{.labels.a}}").render(data) == "map[string]string []string b"
    assert format_value(data) == "map[labels:map[a:b] parts:[x]]"
    with pytest.raises(TemplateError, match=r"expected map\[string\]interface {}; got map\[string\]string"):
        parse('{{hasKey .labels "a"}}').render(data)


def test_an_error_gives_the_place_and_the_action():
    with pytest.raises(TemplateError) as caught:
        parse('a\né {{if .on}}{{fail "no"}}{{end}}', name="base").render({"on": True})
    assert caught.value.message == 'template: base:2:15: executing "base" at <fail "no">: error calling fail: no'


@pytest.mark.parametrize("receiver", [".name", ".hosts", ".count", "now", '(semver "1.0.0")', "(add 1)", "now.Month"])
@pytest.mark.parametrize("member", ["__class__", "upper", "pop", "real", "methods", "string", "version", "zone"])
def test_python_attributes_are_out_of_reach(receiver, member):
    with pytest.raises(TemplateError, match=f"can't evaluate field {member}"):
        parse(f"{{{{{receiver}.{member}}}}}").render(oracle.data())


def test_the_names_of_dict_methods_are_only_keys():
    assert parse("{{.items}} {{.keys}} {{.__class__}}").render({"items": "a"}) == "a <no value> <no value>"


def test_a_python_object_in_the_data_is_neither_printed_nor_called():
    for text in ["{{.f}}", "{{call .f}}", "{{.f.__name__}}", '{{printf "%s" .f}}']:
        with pytest.raises(TemplateError):
            parse(text).render({"f": print})


def test_a_callers_functions_are_typed_and_come_before_sprigs():
    def upper(count: int, *words: str) -> Any:
        if not words:
            raise TemplateError("no words")
        return list(words * count)

    def render(text):
        return parse(text, functions={"upper": upper}).render({"count": 2.0})

    assert render('{{"b" | upper 2 "a"}}') == "[a b a b]"
    with pytest.raises(TemplateError, match="expected int; got float64"):
        render("{{upper .count}}")
    with pytest.raises(TemplateError, match="at <upper 1>: error calling upper: no words"):
        render("{{upper 1}}")


@pytest.mark.parametrize(
    ("text", "mutates"),
    [
        ("{{.set}} sortAlpha {{upper .a}}", False),
        ('{{if .a}}{{set . "a" 1}}{{end}}', True),
        ('{{define "t"}}{{unset . "a"}}{{end}}', True),
        ("{{list 3 | sortAlpha}}", True),
    ],
)
def test_a_template_says_whether_it_may_change_its_data(text, mutates):
    assert parse(text).mutates == mutates


def test_threads_share_a_template_but_not_its_variables_or_its_budget():
    template = parse("{{$sum := 0}}{{range 5000}}{{$sum = add $sum $.n}}{{$_ := until 150}}{{end}}{{$sum}}")
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(template.render, [{"n": n} for n in range(4)]))
    assert results == ["0", "5000", "10000", "15000"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("a-{{ .a }}", []), ("{{upper .a}}", ["compiler", "sprig.strings"])],
)
def test_the_engine_and_the_functions_are_loaded_only_when_needed(text, expected):
    script = f"import sys, argoplan.gotemplate as g; g.parse({text!r}).render(dict(a='b')); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert sorted(re.findall(r"gotemplate\.(compiler|sprig\.\w+)", loaded)) == expected
