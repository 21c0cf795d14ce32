"""Common slips for which the Kubernetes API refuses a manifest. Only fields are named: a value may be a secret."""

import re
from collections.abc import Iterator
from typing import Any

from argoplan.argocd.schema import check_application, check_application_set
from argoplan.errors import Broken
from argoplan.manifests import selectors
from argoplan.manifests.identity import ARGO_GROUP, SUBDOMAIN, Resource
from argoplan.manifests.values import Manifest, dig, dig_list, dig_map, dig_text

_ONE_LABEL = re.compile(r"(?=.{1,63}\Z)[a-z0-9](?:[-a-z0-9]*[a-z0-9])?")
_WORKLOADS = (("apps", "DaemonSet"), ("apps", "Deployment"), ("apps", "ReplicaSet"), ("apps", "StatefulSet"))
_NAMES = {
    **dict.fromkeys(_WORKLOADS, SUBDOMAIN),
    **{("", kind): SUBDOMAIN for kind in ("ConfigMap", "PersistentVolumeClaim", "Pod", "Secret", "ServiceAccount")},
    **{(ARGO_GROUP, kind): SUBDOMAIN for kind in ("Application", "ApplicationSet", "AppProject")},
    ("", "Namespace"): _ONE_LABEL,
    ("", "Service"): _ONE_LABEL,
    ("batch", "CronJob"): re.compile(rf"(?=.{{1,52}}\Z){SUBDOMAIN.pattern}"),
    ("batch", "Job"): SUBDOMAIN,
    ("networking.k8s.io", "Ingress"): SUBDOMAIN,
}
_POD_TEMPLATES = dict.fromkeys((*_WORKLOADS, ("batch", "Job")), ("spec", "template")) | {
    ("batch", "CronJob"): ("spec", "jobTemplate", "spec", "template")
}
_SCHEMAS = {(ARGO_GROUP, "Application"): check_application, (ARGO_GROUP, "ApplicationSet"): check_application_set}
_PLACEHOLDER = re.compile(r"<.+>|\$\{|\$\(")  # Something that we do not run may fill it in.


def introduced(live: Resource | None, target: Resource) -> str:
    """What is wrong with the target, and was not with the live object; empty if we see nothing."""
    found = list(_faults(target))
    before = set(_faults(live)) if live and found else set()
    return next((why for why in found if why not in before), "")


def unreadable(live: Resource | None, target: Resource) -> str:
    """What already fails the dry run that precedes a sync."""
    labels = dig_map(target.manifest, "metadata", "labels")
    old = dig_map(live and live.manifest, "metadata", "labels")
    odd = (key for key, value in labels.items() if _typed(value) and not _typed(old.get(key)))
    return next((f"the label {key} must be a string" for key in odd), "")


def _faults(resource: Resource) -> Iterator[str]:
    manifest, kind = resource.manifest, (resource.key.group, resource.key.kind)
    name = dig_text(manifest, "metadata", "name")
    if name and kind in _NAMES and not _NAMES[kind].fullmatch(name) and not _PLACEHOLDER.search(name):
        yield "its name is too long, or has a character that Kubernetes refuses"
    yield from _labels(dig_map(manifest, "metadata", "labels"))
    if kind == ("", "ConfigMap"):
        yield from (f"data.{key} must be a string" for key, item in dig_map(manifest, "data").items() if _typed(item))
    elif kind in _SCHEMAS:
        yield from _schema(manifest, kind)
    elif kind in _POD_TEMPLATES:
        yield from _pod_template(dig_map(manifest, *_POD_TEMPLATES[kind]))
    if kind in _WORKLOADS and _misses_its_pods(manifest):
        yield "spec.selector does not match the labels of spec.template"


def _schema(manifest: Manifest, kind: tuple[str, str]) -> Iterator[str]:
    try:
        _SCHEMAS[kind](manifest)
    except Broken as error:
        yield error.message
    if kind[1] == "Application" and dig(manifest, "spec", "project") is None:
        yield "spec.project is missing"


def _labels(labels: Manifest) -> Iterator[str]:
    for key, value in labels.items():
        if _typed(value):
            yield f"the label {key} must be a string"
        elif value and not selectors.is_label_value(value) and not _PLACEHOLDER.search(value):
            yield f"the label {key} is too long, or has a character that Kubernetes refuses"


def _pod_template(template: Manifest) -> Iterator[str]:
    yield from _labels(dig_map(template, "metadata", "labels"))
    for container in dig_list(template, "spec", "initContainers") + dig_list(template, "spec", "containers"):
        for variable in dig_list(container, "env"):
            if _typed(dig(variable, "value")):
                yield f"the value of the variable {dig_text(variable, 'name')} must be a string"


def _typed(value: Any) -> bool:
    return not isinstance(value, str | None)


def _misses_its_pods(workload: Manifest) -> bool:
    selector = dig_map(workload, "spec", "selector")
    labels = dig_map(workload, "spec", "template", "metadata", "labels")
    try:
        return not selectors.matches(selector, {key: str(value) for key, value in labels.items()})
    except Broken:
        return False
