"""What cannot be evaluated must neither pass a change that may reach it, nor stand in the way of one that cannot."""

import pytest
from support import repos
from support.repos import application, config_map

WRAPPED = f"""
-- apps/web.yaml --
{application("web", "overlays/web", source={"plugin": {"name": "vault"}})}
-- apps/shop.yaml --
{application("shop", "charts/shop", source={"plugin": {"name": "vault"}})}
-- overlays/web/kustomization.yaml --
resources: [../../base]
-- base/kustomization.yaml --
resources: [all.yaml]
-- base/all.yaml --
{config_map("web")}
-- charts/shop/Chart.yaml --
{{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{{name: lib, repository: "file://../lib"}}]}}
-- charts/lib/Chart.yaml --
{{apiVersion: v2, name: lib, version: 1.0.0}}
"""
# No definition of this Kustomize plugin runs without consent, so nobody knows which apps the root makes.
HIDDEN = f"""
-- known.yaml --
{application("known")}
-- known/all.yaml --
{config_map("known")}
-- boot/kustomization.yaml --
{{resources: [app.yaml], generators: [more.yaml]}}
-- boot/app.yaml --
{application("boot", "known")}
-- boot/more.yaml --
{{apiVersion: example.com/v1, kind: Apps, metadata: {{name: more}}}}
"""
INSTALLER = HIDDEN.replace(application("boot", "known"), application("boot", source={"repoURL": "elsewhere"}))
BESIDE = f"""
-- stack/app.yaml --
{application("stack", ".", source={"repoURL": "local://manifests"})}
"""


def plan_of(folder, base, path):
    return repos.build(folder, f"{base}== head ==\n-- {path} --\n{config_map('known', a='b')}\n").plan()


@pytest.mark.parametrize(
    ("base", "path", "failing"),
    [
        pytest.param(WRAPPED, "base/all.yaml", "web", id="a base of a plugin's kustomization"),
        pytest.param(WRAPPED, "charts/lib/templates/a.yaml", "shop", id="a chart that a plugin's chart links"),
        pytest.param(WRAPPED, "overlays/web/a.yaml", "web", id="a plugin's own folder"),
        pytest.param(BESIDE, "stack/manifests/a.yaml", "stack", id="the folder that a made-up URL names"),
        pytest.param(HIDDEN, "stray/all.yaml", "boot", id="a manifest that a root's unknown apps may read"),
    ],
)
def test_a_change_that_may_reach_it_fails(tmp_path, base, path, failing):
    plan = plan_of(tmp_path, base, path)
    [error] = plan["errors"]
    assert (error["name"], error["status"], error["caused_by"]) == (failing, "not-evaluated", [path])


@pytest.mark.parametrize(
    ("base", "path", "outcome"),
    [
        pytest.param(HIDDEN, "known/all.yaml", "changes", id="a known app's file, beside an unknown root"),
        pytest.param(HIDDEN, "boot/README.md", "unchanged", id="documentation, beside an unknown root"),
        pytest.param(BESIDE, "manifests/a.yaml", "unchanged", id="a namesake of the folder that a made-up URL names"),
        pytest.param(INSTALLER, "stray/all.yaml", "unchanged", id="a stray manifest, beside a root of others' apps"),
        pytest.param(WRAPPED, "notes.txt", "unchanged", id="a file that only a plugin could read"),
        pytest.param(WRAPPED, "overlays/web/README.md", "unchanged", id="the README in a plugin's folder"),
    ],
)
def test_another_change_does_not(tmp_path, base, path, outcome):
    assert plan_of(tmp_path, base, path)["outcome"] == outcome


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        pytest.param({"repoURL": "mirror://gitops"}, "mirror://gitops. If that is this repository", id="another URL"),
        pytest.param({"targetRevision": "v1"}, "track v1, not the target branch. --follow", id="another revision"),
    ],
)
def test_an_edit_that_misses_its_app_says_why(tmp_path, source, advice):
    base = f"""
-- apps.yaml --
{application("web", source=source)}
---
{application("known")}
-- known/all.yaml --
{config_map("known")}
-- web/kustomization.yaml --
resources: [../base]
-- base/kustomization.yaml --
resources: [all.yaml]
-- base/all.yaml --
{config_map("web")}
== tag v1 ==
"""
    plan = plan_of(tmp_path, base, "base/all.yaml")
    [notice] = [warning["message"] for warning in plan["warnings"] if warning["status"] == "notice"]
    assert notice.startswith("The edits do not reach these apps: web, ")
    assert advice in notice
