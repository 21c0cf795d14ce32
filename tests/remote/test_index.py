import json

import pytest
import yaml

from argoplan.errors import Broken
from argoplan.remote.repository import Index, Listed

ENTRIES = {
    name: [
        {"annotations": {"links": "web:\n- version: 9.9.9\n\n# text\n"}, "urls": [f"{name}-{v}.tgz"], "version": v}
        for v in ("2.0.0", "1.0.0")
    ]
    for name in ("my-web", "web", "web-ui", "web.ui", "123", "zoo")
}
INDEX = {"apiVersion": "v1", "entries": ENTRIES, "generated": "today"}
BLOCK = yaml.safe_dump(INDEX, sort_keys=False)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(BLOCK, id="as helm writes it"),
        pytest.param(BLOCK.replace("\n", "\r\n"), id="CRLF"),
        pytest.param("\ufeff---\n" + BLOCK, id="BOM"),
        pytest.param(BLOCK.replace("\n  web", "\n\n# a comment\n  web"), id="comments"),
        pytest.param(yaml.safe_dump(INDEX, indent=4, default_style='"'), id="all quoted"),
        pytest.param(yaml.safe_dump({"entries": ENTRIES}, indent=4).rstrip(), id="entries last"),
        pytest.param(yaml.safe_dump(INDEX, default_flow_style=True), id="flow"),
        pytest.param(json.dumps(INDEX), id="JSON"),
    ],
)
def test_spellings_of_an_index(text):
    index = Index(text.encode(), "index.yaml")
    for name in ENTRIES:
        assert index.archives(name) == {"2.0.0": Listed(f"{name}-2.0.0.tgz"), "1.0.0": Listed(f"{name}-1.0.0.tgz")}
    assert index.archives("we") == index.archives("generated") == {}


def test_list_that_is_indented_below_its_key():
    text = b"entries:\n  web:\n    - version: 1.0.0\n      urls:\n        - a.tgz\n  zoo: []\n"
    assert Index(text, "index.yaml").archives("web") == {"1.0.0": Listed("a.tgz")}


def test_other_charts_are_not_parsed():
    text = b"entries:\n  api:\n  - [\n  web:\n  - {version: 1.0.0, urls: [a.tgz]}\n  zoo:\n  - ]\n"
    assert Index(text, "index.yaml").archives("web") == {"1.0.0": Listed("a.tgz")}


def test_alias_into_another_chart():
    text = b"entries:\n  api:\n  - {version: &v 1.0.0}\n  web:\n  - {version: *v, urls: [a.tgz]}\n"
    assert Index(text, "index.yaml").archives("web") == {"1.0.0": Listed("a.tgz")}


def test_entries_of_the_wrong_shape_are_passed_over():
    text = b"entries:\n  web:\n  - null\n  - {version: [1]}\n  - {version: 1.0.0, urls: 3}\n"
    assert Index(text, "index.yaml").archives("web") == {"1.0.0": Listed("")}


@pytest.mark.parametrize("text", [b"", b"[1]", b"a: [", b"\xff\x00", b"[" * 100_000])
def test_what_is_no_index_is_broken(text):
    with pytest.raises(Broken, match="not a chart repository's index"):
        Index(text, "index.yaml").archives("web")
