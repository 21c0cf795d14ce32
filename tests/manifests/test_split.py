"""Streams of manifests are cut and checked as Argo CD does it."""

import pytest

from argoplan.errors import Broken
from argoplan.manifests.split import iter_manifests, load_json, unwrap_lists
from argoplan.manifests.values import Document


def read(text):
    """Each kind with its line, and last the line of an error."""
    found = []
    try:
        for document in iter_manifests(text, file="f.yaml"):
            found.append((document.value["kind"], document.line))
    except Broken as error:
        found.append(("fails", error.line))
    return found


@pytest.mark.parametrize(
    ("text", "found"),
    [
        pytest.param("", [], id="empty"),
        pytest.param("---\n# note\n---\nnull\n--- # note\n\nkind: A\n---\n", [("A", 7)], id="empty documents"),
        pytest.param("kind: A\r\n---\r\nkind: B\r\n", [("A", 1), ("B", 3)], id="CRLF"),
        pytest.param("kind: A\n---\n\nkind: A\n---\nkind: A", [("A", 1), ("A", 4), ("A", 6)], id="same text"),
        pytest.param('{"kind": "A"}\n{"kind": "B"} {"kind": "C"}', [("A", 1), ("B", 2), ("C", 2)], id="JSON stream"),
        pytest.param('{"kind": "A"}\n---\nkind: B', [("A", 1), ("B", 3)], id="YAML after one JSON value"),
        pytest.param('{"kind": "A"}\n{"kind": "B"}\n---\n', [("A", 1), ("B", 2), ("fails", 3)], id="but not after two"),
        pytest.param("{kind: A}", [("A", 1)], id="YAML that starts like JSON"),
        pytest.param("kind: A\n---\nname: b\n---\nkind: C", [("A", 1), ("fails", 3)], id="no kind"),
        pytest.param("kind: A\n---\n- b", [("A", 1), ("fails", 3)], id="not a map"),
        pytest.param("kind: A\n---\nkind: B\nb: c: d", [("A", 1), ("fails", 4)], id="bad YAML"),
        pytest.param("kind: A\n--- {kind: B}", [("fails", 2)], id="a bad separator takes the document before it"),
        pytest.param("kind: A\napiVersion: a/b/c", [("fails", 1)], id="bad apiVersion"),
        pytest.param("kind: &x A\n---\nkind: *x", [("A", 1), ("fails", 3)], id="anchors do not cross documents"),
    ],
)
def test_stream(text, found):
    assert read(text) == found


def test_a_final_block_scalar_ends_in_a_newline():
    assert next(iter_manifests("kind: A\ntext: |\n  end")).value["text"] == "end\n"


def test_equal_texts_are_parsed_once():
    base, head = (list(iter_manifests(f"kind: A\n---\nkind: {kind}\n")) for kind in "BC")
    assert base[0].value is head[0].value


@pytest.mark.parametrize(
    ("manifest", "unwrapped"),
    [
        pytest.param({"kind": "Any", "items": [{"kind": "A"}]}, [{"kind": "A"}], id="any kind is a list"),
        pytest.param({"kind": "List", "items": None}, [], id="null items"),
        pytest.param({"items": None, "spec": {}}, [{"items": None, "spec": {}}], id="null items beside a spec"),
        pytest.param({"items": [{"items": []}]}, [{"items": []}], id="one level only"),
    ],
)
def test_lists(manifest, unwrapped):
    assert unwrap_lists([Document(manifest, "f.yaml", 3)]) == [(value, "f.yaml", 3) for value in unwrapped]


def test_an_item_must_be_a_map():
    with pytest.raises(Broken, match="not a map"):
        unwrap_lists([Document({"kind": "List", "items": ["text"]})])


def test_json_is_read_as_go_reads_it():
    assert repr(load_json(r'[1.0, "\ud83d\ude00", "\ud83d", "\/"]')) == "[1, '😀', '\ufffd', '/']"


@pytest.mark.parametrize(
    "text", ["{a: 1}", "{} {}", "[NaN]", "[1e999]", "[" * 300 + "]" * 300, "[" * 9000, "9" * 9000], ids=len
)
def test_bad_json(text):
    with pytest.raises(Broken, match="invalid JSON"):
        load_json(text)
