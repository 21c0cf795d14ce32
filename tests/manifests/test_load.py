"""YAML is read as Kubernetes reads it, and any input gives JSON or our own error."""

import json
from random import Random

import pytest
from manifests import generate, helm_yaml

from argoplan import limits
from argoplan.errors import Broken
from argoplan.manifests.load import load_documents, load_first
from argoplan.manifests.values import same

NUMBER_PIECES = [
    *"00011789+-._eE:xob",
    "0x",
    "0o",
    "0b",
    "F",
    "inf",
    "1234567",
    "9223372036854775807",
    "e400",
    "2026-03-01",
]
WORDS = ["y", "N", "yes", "yEs", "On", "OFF", "True", "tRUE", "~", "Null", "nil", ".NaN", "-.Inf", "=", "<<", ""]
TAGS = ["", "", "", "", "!!str ", "!!int ", "!!float ", "!!bool ", "!!null ", "!custom ", "! "]
STRUCTURES = [
    "a: &x {k: 1}\nb: {<<: *x, k: 2}\nc: {k: 2, <<: *x}",
    "a: &x {k: 1}\nb: {<<: [{k: 0, j: 0}, *x]}",
    "a: &x [{k: 1}]\nb: {<<: *x}",
    "a: {<<: text}",
    "a: {'<<': {k: 1}, !!merge <<: {j: 1}}",
    "a: &x [&x inner, *x]\nb: *x",
    "a: &x 1.0\n*x : b",
    "a: &x [*x]",
    "a: *nowhere",
    "a: {k: 1}\na: {j: 2}",
    "a: !!binary aGk=",
    "a: !!binary '*'",
    "[a]: b",
    "a: {{template}}",
    "a: [http://x/?y]",
    "a: http://x/?y",
    r'a: "it\'s \\/ \\\'"',
    r'a: "\/"',
    r"a: ['\/', '\', b\'c]",
    "a: 1\n---\n[unclosed",
    "a: |\r\n  one\r\n  two\r\n",
]


def as_helm_gives(text):
    try:
        return json.loads(json.dumps(load_first(text)), parse_int=float)
    except Broken:
        return "fails"


def differences(texts, folder):
    theirs = json.loads(json.dumps(helm_yaml.ask("fromYaml", texts, folder)), parse_int=float)
    pairs = zip(texts, ["fails" if "Error" in answer else answer for answer in theirs], strict=True)
    return [(text, answer) for text, answer in pairs if not same(as_helm_gives(text), answer)]


def test_scalars_and_keys_are_those_of_kubernetes(tmp_path):
    random = Random(1)
    scalars = WORDS * 5 + ["".join(random.choices(NUMBER_PIECES, k=random.randint(1, 5))) for _ in range(3000)]
    texts = [f"k: {random.choice(TAGS)}{scalar}" for scalar in scalars] + [f"? {scalar}\n: v" for scalar in scalars]
    assert differences(texts, tmp_path) == []


def test_anchors_merges_and_escapes_are_those_of_kubernetes(tmp_path):
    assert differences(STRUCTURES, tmp_path) == []


def test_integers_keep_every_digit_and_whole_floats_become_integers():
    assert repr(load_first("[9007199254740993, 1.0, 1e3, 1.5, 1e21]")) == "[9007199254740993, 1, 1000, 1.5, 1e+21]"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_encodings(encoding):
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    assert load_first(f"{mark}name: café\r\n".encode(encoding)) == {"name": "café"}


def test_documents_have_their_first_line_and_empty_ones_are_dropped():
    documents = load_documents("# note\na: 1\n---\n---\n\n- b\n", file="f.yaml")
    assert documents == [({"a": 1}, "f.yaml", 2), (["b"], "f.yaml", 6)]


def test_an_alias_is_a_copy():
    loaded = load_first("a: &x {k: [1]}\nb: *x")
    loaded["a"]["k"].append(2)
    assert loaded["b"] == {"k": [1]}


@pytest.mark.parametrize(
    "line",
    [b"b: hunter2: x", b"b: *hunter2", b"b: !!int hunter2", b"b: hunter2\x01", b"b: hunter2\xff", b"[hunter2]: b"],
)
def test_an_error_has_the_place_but_not_the_text(line):
    with pytest.raises(Broken) as caught:
        load_documents(b"a: 1\n" + line + b"\n", file="secret.yaml")
    assert (caught.value.file, caught.value.line) == ("secret.yaml", 2)
    assert "hunter2" not in caught.value.message


def doubling(first, levels):
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(levels))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param("[" * 100_000, "nested deeper|nesting depth", id="flow"),
        pytest.param("- " * 100_000, "nested deeper", id="block"),
        pytest.param(f"a: &a {'[' * 150}{']' * 150}\nb: {'[' * 150}*a{']' * 150}", "nested deeper", id="by alias"),
        pytest.param(doubling("x", 40), "aliases add", id="many nodes"),
        pytest.param(doubling("x" * 100_000, 12), "aliases add", id="long strings"),
    ],
)
def test_limits(text, cause):
    with pytest.raises(Broken, match=cause):
        load_first(text)


def test_a_file_past_the_limit_is_not_parsed(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 3)
    with pytest.raises(Broken, match="larger than the limit"):
        load_first("a: 1", file="big.yaml")


def test_any_input_gives_json_or_our_error():
    random = Random(2)
    syntax = ["&x ", "*x", "<<: ", "!!binary ", "!!float ", "!%ff ", "%TAG ! x\n", "|+9\n", "\\U7FFFFFFF", "9" * 5000]
    pieces = [piece.encode() for piece in generate.PIECES + syntax + STRUCTURES] + [b"\xff\xfe", b"\xc3"]
    refused = 0
    for _ in range(10_000):
        try:
            json.dumps(load_documents(b"".join(random.choices(pieces, k=random.randint(1, 8)))), allow_nan=False)
        except Broken:
            refused += 1
    assert 1000 < refused < 9000
