"""The Namespace that an app makes with `managedNamespaceMetadata`. Argo CD tracks it only if that metadata says so."""

from typing import NamedTuple

from argoplan.argocd.apps import Application, instance_name
from argoplan.argocd.metadata import SYNC_OPTIONS
from argoplan.argocd.settings import ArgoSettings
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import dig_map, dig_text

_TRACKING_ID = "argocd.argoproj.io/tracking-id"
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
    labels, annotations = dig_map(written, "labels"), dig_map(written, "annotations")
    owner = instance_name(app.name, app.namespace, settings.namespace)
    method, key = settings.tracking_method, settings.config.get("application.instanceLabelKey")
    is_labelled = any(labels.get(each) == owner for each in ([key] if key else _LABELS))
    certain = is_labelled if method == "label" else dig_text(annotations, _TRACKING_ID).startswith(f"{owner}:")
    if not certain and not (is_labelled and not method and not settings.closed_world):
        return None
    # Argo CD overwrites the sync options, so `Prune=false` and `Delete=false` here protect nothing.
    metadata = {"name": name, "labels": labels, "annotations": annotations | {SYNC_OPTIONS: "ServerSideApply=true"}}
    manifest = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
    return Tracked(Resource(ResourceKey("", "Namespace", "", name), manifest, None, None), certain)
