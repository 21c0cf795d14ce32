"""Managed Namespaces and CRDs. Argo CD does not mark them as an app's, so it tracks only those that have the mark."""

from typing import NamedTuple

from argoplan.argocd.apps import Application, instance_name
from argoplan.argocd.metadata import SYNC_OPTIONS, TRACKING_ID
from argoplan.argocd.settings import ArgoSettings
from argoplan.argocd.versions import Feature
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import dig, dig_map, dig_text

_LABELS = ("app.kubernetes.io/instance", "argocd.argoproj.io/instance")  # Argo CD's default, and its chart's.


class Tracked(NamedTuple):
    resource: Resource
    certain: bool  # False if it has only the label, and nothing says how Argo CD tracks.


def managed_namespace(app: Application) -> str:
    """Empty if a sync of the app applies none."""
    return app.destination.namespace if app.sync_policy.manages_namespace and app.sync_options.create_namespace else ""


def tracked_namespace(app: Application, settings: ArgoSettings) -> Tracked | None:
    if not (name := managed_namespace(app)):
        return None
    written = dig_map(app.spec, "syncPolicy", "managedNamespaceMetadata")
    # Argo CD overwrites the sync options, so `Prune=false` and `Delete=false` here protect nothing.
    annotations = dig_map(written, "annotations") | {SYNC_OPTIONS: "ServerSideApply=true"}
    metadata = {"name": name, "labels": dig_map(written, "labels"), "annotations": annotations}
    manifest = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
    # A deleted app takes along all that names it, whichever object the rest of the annotation names.
    owner = dig_text(annotations, TRACKING_ID).partition(":")[0]
    return _marked(Resource(ResourceKey("", "Namespace", "", name), manifest, None, None), owner, app, settings)


def tracked_crd(crd: Resource, app: Application, settings: ArgoSettings, *, is_own: bool = True) -> Tracked | None:
    """In taking a namespace off a cluster-scoped resource, Argo CD marks it as the app's own, whatever its kind."""
    if dig_text(crd.manifest, "metadata", "namespace") and settings.version.has(Feature.MARKS_CRD_WITH_NAMESPACE):
        return Tracked(crd, certain=True) if is_own else None
    return _marked(crd, pruned_by(dig_text(crd.annotations, TRACKING_ID), crd.key), app, settings)


def pruned_by(tracking_id: str, key: ResourceKey) -> str:
    """The app's instance name. Operators copy annotations, so a mark counts only on the object that it names."""
    name, _, subject = tracking_id.partition(":")
    kind, _, place = subject.partition(":")
    namespace, _, own_name = place.partition("/")
    is_own = (kind, own_name) == (f"{key.group}/{key.kind}", key.name) and key.namespace in ("", namespace)
    return name if is_own else ""


def named_by(resource: Resource) -> set[str]:
    """The instance names of the apps that its marks could make it belong to, and other words."""
    labels = dig_map(resource.manifest, "metadata", "labels")
    return {dig_text(resource.annotations, TRACKING_ID).partition(":")[0], *(dig_text(labels, key) for key in labels)}


def _marked(resource: Resource, annotated_for: str, app: Application, settings: ArgoSettings) -> Tracked | None:
    owner = instance_name(app.name, app.namespace, settings.namespace)
    method, key = settings.tracking_method, settings.config.get("application.instanceLabelKey")
    is_labelled = any(dig(resource.manifest, "metadata", "labels", it) == owner for it in ([key] if key else _LABELS))
    if is_labelled if method == "label" else annotated_for == owner:
        return Tracked(resource, certain=True)
    return Tracked(resource, certain=False) if is_labelled and not method and not settings.closed_world else None
