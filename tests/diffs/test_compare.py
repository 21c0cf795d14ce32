import pytest
import unidiff
from support.sides import app, plan_of, thing

from argoplan.config.options import FoldRule
from argoplan.model.changes import Noise, VersionChange
from argoplan.model.evaluation import Failed

A, B = {"name": "a", "value": "1"}, {"name": "b", "value": "2"}


def only_resource(old, new, spec=None, **config):
    plan = plan_of([app("web", old, **spec or {})], [app("web", new, **spec or {})], **config)
    (resource,) = plan.applications[0].resources
    return resource


@pytest.mark.parametrize(
    ("old", "new", "path", "lines"),
    [
        pytest.param({"a": 1}, {"a": True}, "spec.a", ["-a: 1", "+a: true"], id="a type is a change"),
        pytest.param([A, B], [A, B | {"value": "x"}], "spec[b].value", ['-value: "2"', "+value: x"], id="by name"),
        pytest.param({"a.ini": "x\ny\n"}, {"a.ini": "x\nz\n"}, 'spec["a.ini"]', ["-  y", "+  z"], id="file by line"),
        pytest.param("x\ny\n", "x\r\ny\n", "spec", ["-  x", "+  x\\r"], id="line ends are visible"),
        pytest.param("x\ny\n", "x\ny", "spec", ["+  (no line break at the end)"], id="so is the last one"),
        pytest.param(["a", "b"], ["a", "c", "b"], "spec", ["+  - c"], id="plain list"),
    ],
)
def test_a_hunk_names_its_field(old, new, path, lines):
    ((hunk,),) = unidiff.PatchSet(only_resource(thing(spec=old), thing(spec=new)).diff)
    assert hunk.section_header == path
    assert [str(line).rstrip("\n") for line in hunk if not line.is_context] == lines


@pytest.mark.parametrize(
    ("field", "key", "spec", "config", "reasons"),
    [
        ("labels", "helm.sh/chart", {}, {}, [Noise.VERSION_LABEL]),
        ("labels", "helm.sh/chart", {}, {"no_fold": True}, []),
        ("annotations", "checksum/config", {}, {}, [Noise.CHECKSUM]),
        ("labels", "team", {}, {}, []),
        ("labels", "team", {}, {"folds": (FoldRule(kind="Wid*", paths=("spec.labels",)),)}, [Noise.RULE]),
        ("labels", "team", {}, {"folds": (FoldRule(app="other", paths=("spec.labels",)),)}, []),
        (
            "x",
            "y",
            {"ignoreDifferences": [{"kind": "Widget", "jsonPointers": ["/spec/x"]}]},
            {},
            ["ignore-differences"],
        ),
    ],
)
def test_noise_is_marked_and_stays_in_the_diff(field, key, spec, config, reasons):
    old, new = (thing(spec={field: {key: digit * 64}}) for digit in "ab")
    resource = only_resource(old, new, spec, **config)
    assert [fold.reason for fold in resource.folds] == reasons
    assert "b" * 64 in resource.diff


def test_an_app_that_breaks_loses_no_resources_and_one_that_is_fixed_is_a_change():
    sound, broken = app("web", thing()), app("web", state=Failed("no"))
    assert not plan_of([sound], [broken]).applications
    (fixed,) = plan_of([broken], [sound]).applications
    assert (fixed.base_known, [resource.name for resource in fixed.resources]) == (False, ["w"])


def test_an_encrypted_input_that_differs_is_a_change():
    base, head = ([app("web", thing(), unread=(("s.enc", content),))] for content in "12")
    assert plan_of(base, head).applications[0].unread == ("s.enc",)


def test_a_renamed_app_is_removed_and_added_with_a_short_diff():
    new, old = plan_of([app("web", thing(spec={"a": 1}))], [app("shop", thing(spec={"a": 2}))]).applications
    assert (old.action, old.successor.name, old.resources[0].diff) == ("removed", "shop", "")
    assert (new.action, new.previous.name, new.resources[0].action) == ("added", "web", "added")
    assert "-a: 1\n+a: 2" in new.resources[0].diff


def test_versions_and_causing_files():
    base, head = ([app("web", thing(spec={"image": f"host:5000/web:{tag}"}))] for tag in "12")
    (change,) = plan_of(base, head, files=["web/all.yaml", "website/all.yaml"]).applications
    assert change.versions == (VersionChange("image", "host:5000/web", "1", "2"),)
    assert change.caused_by == ("web/all.yaml",)
