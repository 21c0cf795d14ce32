"""A Git LFS pointer is unknown content, if anything reads it."""

import pytest

from argoplan.errors import NotEvaluated

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1\n"
MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shop}\ndata: {a: %s}\n"
CHART = {"shop/Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n", "shop/templates/a.yaml": MAP % "b"}
VENDORING = CHART | {"shop/Chart.yaml": CHART["shop/Chart.yaml"] + "dependencies: [{name: db, version: 1.0.0}]"}
GENERATOR = {"shop/kustomization.yaml": "configMapGenerator: [{name: a, files: [logo.png]}]"}


def reading(name):
    return CHART | {"shop/templates/a.yaml": MAP % f"'{{{{ .Files.Get {name} | b64enc }}}}'"}


@pytest.mark.parametrize(
    ("path", "files", "source"),
    [
        ("shop/big.yaml", {}, {}),
        ("shop/big.txt", {"shop/a.jsonnet": "importstr 'big.txt'"}, {}),
        ("shop/kustomization.yaml", {}, {}),
        ("shop/logo.png", GENERATOR, {}),
        ("prod.yaml", CHART, {"helm": {"valueFiles": ["../prod.yaml"]}}),
        ("shop/Chart.yaml", CHART, {}),
        ("shop/crds/big.yaml", CHART, {}),
        ("shop/charts/db-1.0.0.tgz", VENDORING, {}),
        ("shop/logo.png", reading('"logo.png"'), {}),
        ("shop/logo.png", reading('(print "logo" ".png")'), {}),
    ],
)
def test_what_reads_a_pointer_is_not_evaluated_and_changes_with_it(ask, path, files, source):
    asked, edited = (ask(files | {path: text}, source) for text in (POINTER, POINTER.replace("00", "11")))
    assert asked.inputs().fingerprint != edited.inputs().fingerprint
    with pytest.raises(NotEvaluated, match=f"{path} is kept in Git LFS"):
        asked.output()


@pytest.mark.parametrize("files", [CHART, reading('"other.txt"'), {"shop/a.yaml": MAP % "b"}])
def test_a_pointer_that_nothing_reads_does_no_harm(ask, files):
    assert ask(files | {"shop/logo.png": POINTER}).data().keys() == {"a"}
