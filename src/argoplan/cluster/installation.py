"""What a live Argo CD holds: its settings, clusters, projects, Applications and ApplicationSets."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial

from msgspec import Struct

from argoplan.argocd.metadata import SECRET_TYPE
from argoplan.argocd.versions import Version, parse
from argoplan.cluster.connection import Forbidden
from argoplan.cluster.ownership import live_key
from argoplan.cluster.server import EVERYWHERE, Api, Server, in_parallel
from argoplan.errors import RunError
from argoplan.manifests.identity import ARGO_GROUP, ResourceKey
from argoplan.manifests.values import Manifest, dig_list, dig_map, dig_text

_CONFIG_MAPS = Api("v1", "ConfigMap", "configmaps", namespaced=True)
_SECRETS = Api("v1", "Secret", "secrets", namespaced=True)
_WORKLOADS = [Api("apps/v1", kind, f"{kind.lower()}s", namespaced=True) for kind in ("StatefulSet", "Deployment")]
_CONTROLLER = "application-controller"


class Installation(Struct, frozen=True):
    """Every method raises RunError."""

    server: Server
    namespace: str
    config: dict[str, str]  # The data of argocd-cm.
    params: dict[str, str]  # The data of argocd-cmd-params-cm.

    @classmethod
    def find(cls, server: Server, namespaces: Sequence[str]) -> "Installation":
        """In the first of the namespaces that has an argocd-cm. The wrong cluster must not pass for an empty one."""
        for namespace in namespaces:
            config, params = in_parallel(partial(_data, server, namespace), ("argocd-cm", "argocd-cmd-params-cm"))
            if config is not None:
                return cls(server, namespace, config, params or {})
        raise RunError(
            f"{server.title} has no Argo CD (no ConfigMap argocd-cm) in the namespace {' or '.join(namespaces)}; "
            "check --kube-context and --argocd-namespace"
        )

    def cluster_secrets(self) -> list[Manifest]:
        query = {"labelSelector": f"{SECRET_TYPE}=cluster"}
        return list(self.server.objects(_SECRETS, self.namespace, query))

    def versions(self) -> list[Version | None]:
        """Those of its application controller's images. None is a tag that names no version.

        It is empty if the role may not list workloads, which nothing else needs.
        """
        query = {"labelSelector": "app.kubernetes.io/part-of=argocd"}
        workloads: list[Manifest] = []
        for api in _WORKLOADS:
            with suppress(Forbidden):
                workloads += self.server.objects(api, self.namespace, query)
        controllers = (item for item in workloads if dig_text(item, "metadata", "name").endswith(_CONTROLLER))
        pods = (dig_list(item, "spec", "template", "spec", "containers") for item in controllers)
        images = (dig_text(each, "image") for pod in pods for each in pod if _CONTROLLER in dig_text(each, "name"))
        return [parse(image.partition("@")[0].rpartition(":")[2]) for image in images]

    def projects(self) -> list[Manifest]:
        api = self.server.api(ARGO_GROUP, "AppProject")
        return list(self.server.objects(api, self.namespace)) if api else []

    def apps_and_sets(self, namespaces: Collection[str]) -> dict[ResourceKey, Manifest]:
        """In its own namespace and in `namespaces`; in all, if it is set to watch others."""
        apps, sets = (self.server.api(ARGO_GROUP, kind) for kind in ("Application", "ApplicationSet"))
        if apps is None:
            raise RunError(f"{self.server.title} has no Argo CD: it does not serve Applications")
        where = {self.namespace, *namespaces, *([EVERYWHERE] if self.params.get("application.namespaces") else [])}
        found = self.server.gather(dict.fromkeys(filter(None, (apps, sets)), where))
        return {live_key(item): item for items in found.values() for item in items}


def _data(server: Server, namespace: str, name: str) -> dict[str, str] | None:
    """By a list and not a get, so that one verb is all that a role needs."""
    found = list(server.objects(_CONFIG_MAPS, namespace, {"fieldSelector": f"metadata.name={name}"}))
    return dig_map(found[0], "data") if found else None
