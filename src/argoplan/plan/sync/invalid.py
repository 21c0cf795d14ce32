"""What is wrong with a manifest, where that takes no API server: Argo CD's own kinds, and its dry run on the client."""

from collections.abc import Iterator
from typing import Any

from argoplan.argocd.schema import check_application, check_application_set
from argoplan.errors import Broken
from argoplan.manifests import selectors
from argoplan.manifests.identity import SUBDOMAIN, Resource
from argoplan.manifests.values import dig, dig_map, dig_text

_SCHEMAS = {"Application": check_application, "ApplicationSet": check_application_set}
_STAND_IN_MARKS = ("<", "${", "$(")  # Something that we do not run may fill it in.


def introduced(live: Resource | None, target: Resource) -> str:
    """What is wrong with an app, a set or a project, and was not with the live one; empty if we see nothing."""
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
    manifest, kind = resource.manifest, resource.key.kind
    name = dig_text(manifest, "metadata", "name")
    if name and not SUBDOMAIN.fullmatch(name) and not _is_stand_in(name):
        yield "its name is too long, or has a character that Kubernetes refuses"
    for key, value in dig_map(manifest, "metadata", "labels").items():
        if isinstance(value, str) and not selectors.is_label_value(value) and not _is_stand_in(value):
            yield f"the label {key} is too long, or has a character that Kubernetes refuses"
    try:
        if kind in _SCHEMAS:
            _SCHEMAS[kind](manifest)
    except Broken as error:
        yield error.message
    if kind == "Application" and dig(manifest, "spec", "project") is None:
        yield "spec.project is missing"


def _is_stand_in(text: str) -> bool:
    return any(mark in text for mark in _STAND_IN_MARKS)


def _typed(value: Any) -> bool:
    return not isinstance(value, str | None)
