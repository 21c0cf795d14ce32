"""The marks by which Argo CD knows which app a live object belongs to."""

from msgspec import Struct

from argoplan.argocd.apps import instance_name
from argoplan.argocd.settings import ArgoSettings
from argoplan.manifests.identity import ResourceKey, group_of
from argoplan.manifests.values import Manifest, dig_list, dig_map, dig_text
from argoplan.sources.tracking import tracking

TRACKING_ID = "argocd.argoproj.io/tracking-id"
INSTALLATION_ID = "argocd.argoproj.io/installation-id"


def live_key(manifest: Manifest) -> ResourceKey:
    metadata = dig_map(manifest, "metadata")
    return ResourceKey(group_of(manifest), manifest["kind"], metadata.get("namespace", ""), metadata["name"])


def recorded(app: Manifest) -> dict[ResourceKey, str]:
    """What a live Application's status lists as its resources, each with its apiVersion."""
    return {
        ResourceKey(*(dig_text(item, field) for field in ResourceKey._fields)): (
            f"{dig_text(item, 'group')}/{dig_text(item, 'version')}".removeprefix("/")
        )
        for item in dig_list(app, "status", "resources")
    }


class Tracker(Struct, frozen=True):
    namespace: str
    installation: str
    annotates: bool
    label: str

    @classmethod
    def of(cls, settings: ArgoSettings) -> "Tracker":
        return cls(settings.namespace, settings.config.get("installationID", ""), *tracking(settings))

    def instance_name(self, app: ResourceKey) -> str:
        return instance_name(app.name, app.namespace, self.namespace)

    def holder(self, live: Manifest) -> str:
        """The instance name of the app that would prune it; empty if none would."""
        if dig_list(live, "metadata", "ownerReferences"):
            return ""
        if not self.annotates:
            return dig_text(live, "metadata", "labels", self.label)
        annotations = dig_map(live, "metadata", "annotations")
        name, _, subject = dig_text(annotations, TRACKING_ID).partition(":")
        if not name or (self.installation and annotations.get(INSTALLATION_ID) != self.installation):
            return ""
        # Operators copy annotations onto what they make, so a mark counts only on the object that it names.
        key = live_key(live)
        kind, _, place = subject.partition(":")
        namespace, _, own_name = place.partition("/")
        is_own = (kind, own_name) == (f"{key.group}/{key.kind}", key.name) and key.namespace in ("", namespace)
        return name if is_own else ""
