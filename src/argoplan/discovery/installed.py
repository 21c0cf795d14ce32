"""Which versions of Argo CD a repository installs: by its chart, its manifests, its image or its operator.

Only what installs Argo CD counts. A job that runs its image for the CLI, a README or a test's set-up says nothing of
the cluster, and a wrong version could make a deletion look safe.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from argoplan.argocd import versions
from argoplan.argocd.versions import Version
from argoplan.discovery.survey import Mark, Survey, aside_folder
from argoplan.errors import Broken
from argoplan.manifests.identity import is_argo
from argoplan.manifests.load import load_documents
from argoplan.manifests.values import Manifest, dig, dig_list, dig_text
from argoplan.model.paths import MANIFEST_SUFFIXES, folder_of

_YAML = (*MANIFEST_SUFFIXES, "Kustomization", ".gotmpl")
_SCRIPTS = (".tf", ".sh", ".mk", "Makefile", "ustfile", ".jsonnet", ".libsonnet")

_COMMENT = re.compile(r"^[ \t]*(?:#|//).*", re.MULTILINE)
_TEMPLATE_LINE = re.compile(r"^[ \t]*\{\{.*", re.MULTILINE)
_TEMPLATE_ACTION = re.compile(r"\{\{[^\n{}]*\}\}")
_BULKY_KIND = re.compile(r"^kind: CustomResourceDefinition\s*$", re.MULTILINE)
_WORKLOAD = re.compile(r"""kind["']?: *["']?(?:Deployment|StatefulSet)\b""")
_COMPONENT = re.compile(r"""name["']?: *["']?[\w-]{0,63}argo-?cd-(?:application-controller|repo-server|server)\b""")
_IMAGE = re.compile(r"""image["']?: *["']?[\w.:/-]{0,200}argoproj/argocd(?![\w-]):?([\w.+-]*)""")
_INSTALL_URL = re.compile(
    r"argoproj/argo-cd(?:\.git)?/(?:raw/)?(?:refs/(?:tags|heads)/)?([^/\s]{1,64}/|/)?manifests/(?!crds)[\w./-]{0,200}"
    r"(?:\?(?:[\w=]{1,32}&)?(?:ref|version)=([^\s&\"']+))?"
)
_TERRAFORM_RELEASE = re.compile(r'^resource +"helm_release"(?:.*\n(?!resource |\}))*.*', re.MULTILINE)
_TERRAFORM_CHART = re.compile(r'^ *chart *= *"(?:[^"\n]*/)?argo-cd"', re.MULTILINE)
_TERRAFORM_VERSION = re.compile(r'^ *version *= *"([^"\n]*)"', re.MULTILINE)
_TERRAFORM_TAG = re.compile(r'\btag"?\s*(?:value\s*)?[=:] *"?([^"\s]*)')
# A module installs whichever version its own release has, unless it is told another in a way of its own.
_TERRAFORM_MODULE = re.compile(r'^ *(?:enable_argocd *= *true|source *= *"(?!\.)[^"\n]{0,200}argo-?cd)', re.MULTILINE)
_HELM_COMMAND = re.compile(r"""^[^"'\n]{0,80}?\bhelm +(?:install|upgrade)\b(?:.*\\\r?\n)*.*""", re.MULTILINE)
_HELM_CHART = re.compile(
    r"""\s["']?(?:(?:oci://[\w./:-]{1,200}|[\w-]{1,64})/argo-cd["']?(?:\s|$)|argo-cd[\s\\]+--repo\b)"""
)
_HELM_VERSION = re.compile(r"""--version[ =]+["']?([^\s"']+)""")
_THROWAWAY_CLUSTER = re.compile(r"\b(?:kind create|k3d cluster|minikube start)\b")
_NAME = re.compile(r"argo-?cd", re.IGNORECASE)
_NAME_OF_VALUES = re.compile(r"argo-?cd(?:[-_./]values[^/]*|\.ya?ml)$", re.IGNORECASE)
_OWN_TAG = re.compile(r"v[23]\.[0-9]+\.[0-9]+")
_CHART_VERSION = re.compile(r"[v=]?([0-9]{1,4})\.([0-9]{1,4})\.([0-9]{1,4})(?:[+-]\S*)?")
_VALUES_OF_THE_CHART = ("configs", "repoServer", "applicationSet", "dex", "redis-ha")
_DECIDING_COMPONENTS = ("controller", "repoServer", "applicationSet")
_SETS_IMAGE = re.compile(rf"""\b(?:global|{"|".join(_DECIDING_COMPONENTS)})["']?[:.]""")


class Install(NamedTuple):
    file: str
    version: Version | None  # None where it floats, as `stable` does, or is set out of our sight.
    by_chart: bool = False
    is_override: bool = False  # It sets the image of whatever runs Argo CD's, which may be only its CLI.


class _Sign(NamedTuple):
    version: Version | None
    by_chart: bool = False
    is_override: bool = False


_by_content: dict[tuple[str, str, bool], list[_Sign]] = {}


def find_installs(survey: Survey) -> list[Install]:
    found = _installs(survey, survey.marked(Mark.INSTALL), as_values=False)
    if folders := {folder_of(each.file) for each in found if each.by_chart}:
        # A chart's values may set another image, and need not name Argo CD to do so.
        near = (path for path in survey.snapshot.files() if "argo" in path.lower() or folder_of(path) in folders)
        found += _installs(survey, sorted({*near, *survey.marked(Mark.SETTINGS)}), as_values=True)
    return [] if all(each.is_override for each in found) else found


def _installs(survey: Survey, paths: list[str], *, as_values: bool) -> list[Install]:
    paths = [
        path
        for path in paths
        if path.endswith(_YAML if as_values else _YAML + _SCRIPTS)
        and not path.startswith(".")
        and not aside_folder(folder_of(path), survey.snapshot)
    ]
    found: list[Install] = []
    for path, content in survey.texts(paths):
        key = survey.content_id(path), path, as_values
        if key not in _by_content:
            text = content.decode(errors="replace")
            _by_content[key] = list(_image_overrides(text, path) if as_values else _signs(text, path))
        found += (Install(path, *sign) for sign in _by_content[key])
    return sorted(found, key=lambda each: each.file)


def _signs(text: str, path: str) -> Iterator[_Sign]:
    if _THROWAWAY_CLUSTER.search(text):
        return
    for piece in text.split("\n---"):
        if _BULKY_KIND.search(piece):
            continue
        piece = _COMMENT.sub("", piece)
        for url in _INSTALL_URL.finditer(piece):
            yield _Sign(versions.parse((url[2] or url[1] or "").rstrip("/").removeprefix("release-")))
        for command in filter(_HELM_CHART.search, _HELM_COMMAND.findall(piece)):
            yield _chart(next(iter(_HELM_VERSION.findall(command)), ""), command)
        if path.endswith(".tf"):
            yield from _signs_of_terraform(piece)
        elif _WORKLOAD.search(piece) and _COMPONENT.search(piece) and (tags := _IMAGE.findall(piece)):
            yield from (_Sign(versions.parse(tag)) for tag in tags)
        elif path.endswith(_YAML) and any(word in piece for word in ("argo-cd", "argoproj/argocd", "ArgoCD")):
            for entry in _maps(_parsed(piece)):
                yield from _signs_of_entry(entry)


def _signs_of_terraform(text: str) -> Iterator[_Sign]:
    for block in filter(_TERRAFORM_CHART.search, _TERRAFORM_RELEASE.findall(text)):
        yield _chart(next(iter(_TERRAFORM_VERSION.findall(block)), ""), block)
        yield from (
            _Sign(versions.parse(tag) if _OWN_TAG.match(tag) else None) for tag in _TERRAFORM_TAG.findall(block)
        )
    if _TERRAFORM_MODULE.search(text):
        yield _Sign(None)


def _signs_of_entry(entry: Manifest) -> Iterator[_Sign]:
    name, chart, revision = (dig_text(entry, key) for key in ("name", "chart", "targetRevision"))
    url = dig_text(entry, "repoURL") or dig_text(entry, "repository") or dig_text(entry, "repo")
    version = str(entry.get("targetRevision") or entry.get("version") or "")
    if is_argo(entry, "ArgoCD"):  # With no version of its own, it gets the operator's.
        yield _Sign(versions.parse(dig_text(entry, "spec", "version")))
    elif _is_copy_of_the_chart(entry):
        yield _Sign(versions.parse(str(entry.get("appVersion"))), by_chart=True)
    elif chart.startswith((".", "/")) or url.startswith("file://"):
        return
    elif chart.rpartition("/")[2] == "argo-cd" or (url.startswith("oci://") and url.endswith("/argo-cd")):
        yield _chart(version, f"{url} {chart} {dig_text(entry, 'sourceRef', 'name')}")
    elif name == "argo-cd" and url and "repoURL" not in entry:  # A dependency, or one of Kustomize's helmCharts.
        yield _chart(version, url)
    elif url.removesuffix(".git").endswith("argoproj/argo-cd"):
        path = dig_text(entry, "path")
        if path.startswith("manifests") and not path.startswith("manifests/crds"):
            yield _Sign(versions.parse(revision.removeprefix("release-")))
    elif name.endswith("argoproj/argocd") and ("newTag" in entry or "digest" in entry):  # One of Kustomize's images.
        yield _Sign(versions.parse(str(entry.get("newTag"))), is_override=True)


def _is_copy_of_the_chart(entry: Manifest) -> bool:
    """A chart that wraps it may have taken its name and home."""
    wraps = any(dig(item, "name") == "argo-cd" for item in dig_list(entry, "dependencies"))
    return entry.get("name") == "argo-cd" and "argoproj/argo-helm" in dig_text(entry, "home") and not wraps


def _chart(version: str, origin: str) -> _Sign:
    """Bitnami numbers its chart of the same name in another way."""
    numbers = None if "bitnami" in origin else _CHART_VERSION.fullmatch(version.strip())
    return _Sign(versions.of_chart((int(numbers[1]), int(numbers[2]), int(numbers[3]))) if numbers else None, True)


def _image_overrides(text: str, path: str) -> Iterator[_Sign]:
    if "image" not in text or "tag" not in text:
        return
    is_named, is_its_values = (bool(each.search(path)) for each in (_NAME, _NAME_OF_VALUES))
    for piece in text.split("\n---"):
        if not _SETS_IMAGE.search(piece) or _BULKY_KIND.search(piece):
            continue
        for entry in _maps(_parsed(piece)):
            of_chart = "argo-cd" in piece or any(key in entry for key in _VALUES_OF_THE_CHART)
            if (tag := _tag(entry, "global")) and (of_chart or is_named):
                yield _Sign(versions.parse(tag))
            if of_chart or is_its_values:  # Many charts have a `controller`, and Argo Workflows has such tags too.
                tags = (_tag(entry, component) for component in _DECIDING_COMPONENTS)
                yield from (_Sign(versions.parse(tag)) for tag in tags if _OWN_TAG.match(tag))


def _tag(entry: Manifest, section: str) -> str:
    """In a chart's values, or in one of its parameters."""
    is_parameter = entry.get("name") == f"{section}.image.tag"
    return str((entry.get("value") if is_parameter else dig(entry, section, "image", "tag")) or "")


def _parsed(text: str) -> list[Any]:
    """A template is read for what it says outright."""
    for attempt in dict.fromkeys((text, _TEMPLATE_ACTION.sub("_", _TEMPLATE_LINE.sub("", text)))):
        with suppress(Broken):
            return [document.value for document in load_documents(attempt)]
    return []


def _maps(value: Any, *, embedded: bool = False) -> Iterator[Manifest]:
    """At every depth, since values nest under a dependency's name, a release or an app."""
    if isinstance(value, dict):
        yield value
        if not embedded and _SETS_IMAGE.search(inline := dig_text(value, "values")):
            yield from _maps(_parsed(inline), embedded=True)
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _maps(item, embedded=embedded)
