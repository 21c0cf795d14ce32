"""What a workload's pods refer to, and what makes the objects that they refer to."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import Manifest, dig, dig_list, dig_map, dig_text

_TEMPLATES = (("spec", "template"), ("spec", "jobTemplate", "spec", "template"), ("spec", "jobTargetRef", "template"))
_BY_VALUE = {"configMapKeyRef": "ConfigMap", "secretKeyRef": "Secret"}
_BY_SOURCE = {"configMapRef": "ConfigMap", "secretRef": "Secret"}
_BY_VOLUME = {"configMap": "ConfigMap", "secret": "Secret"}


class Reference(NamedTuple):
    target: ResourceKey
    entry: str = ""  # The key in its data, where one is named.


class Provision(NamedTuple):
    target: ResourceKey  # With no namespace, it may be made in any.
    entries: frozenset[str] | None = None  # None where they cannot be told.
    owned: bool = True  # It goes when what made it goes.

    def meets(self, reference: Reference) -> bool:
        is_it = self.target in (reference.target, reference.target._replace(namespace=""))
        return is_it and (not reference.entry or self.entries is None or reference.entry in self.entries)


class _Maker(NamedTuple):
    """A custom resource whose controller writes a Secret or a ConfigMap."""

    name_at: tuple[str, ...] = ()  # Where it names what it makes, if not after itself.
    owned: bool = True
    kind: str = "Secret"
    anywhere: bool = False


_DESTINATION = _Maker(("spec", "destination", "name"))
_MAKERS = {
    ("external-secrets.io", "ExternalSecret"): _Maker(("spec", "target", "name")),
    ("external-secrets.io", "ClusterExternalSecret"): _Maker(
        ("spec", "externalSecretSpec", "target", "name"), owned=False, anywhere=True
    ),
    ("kubernetes-client.io", "ExternalSecret"): _Maker(),
    ("bitnami.com", "SealedSecret"): _Maker(),
    ("cert-manager.io", "Certificate"): _Maker(("spec", "secretName"), owned=False),
    ("trust.cert-manager.io", "Bundle"): _Maker(owned=False, kind="ConfigMap", anywhere=True),
    ("onepassword.com", "OnePasswordItem"): _Maker(),
    ("secrets.hashicorp.com", "VaultStaticSecret"): _DESTINATION,
    ("secrets.hashicorp.com", "VaultDynamicSecret"): _DESTINATION,
    ("secrets.hashicorp.com", "VaultPKISecret"): _DESTINATION,
    ("ricoberger.de", "VaultSecret"): _Maker(),
    ("secrets.doppler.com", "DopplerSecret"): _Maker(("spec", "managedSecret", "name"), owned=False, anywhere=True),
    ("secrets.infisical.com", "InfisicalSecret"): _Maker(
        ("spec", "managedSecretReference", "secretName"), owned=False, anywhere=True
    ),
}
# These list several Secrets: the list under `spec`, and each item's field for the name.
_LISTERS = {
    ("secrets-store.csi.x-k8s.io", "SecretProviderClass"): ("secretObjects", "secretName"),
    ("isindir.github.com", "SopsSecret"): ("secretTemplates", "name"),
}
_COPIED = ("reflector.v1.k8s.emberstack.com/reflection-auto-enabled", "replicator.v1.mittwald.de/replicate-to")
_FILLED_IN = ("reflector.v1.k8s.emberstack.com/", "replicator.v1.mittwald.de/", "secret-generator.v1.mittwald.de/")


def pod_template(resource: Resource) -> Manifest | None:
    """Of any kind that has one in a usual place, so also of a Rollout or a ScaledJob."""
    if resource.key[:2] == ("", "Pod"):
        return resource.manifest
    if "spec" not in resource.manifest:
        return None
    templates = (dig_map(resource.manifest, *path) for path in _TEMPLATES)
    return next((template for template in templates if dig_list(template, "spec", "containers")), None)


def references(resource: Resource) -> Iterator[Reference]:
    """Those that are not optional."""
    claimed = {dig_text(it, "metadata", "name") for it in dig_list(resource.manifest, "spec", "volumeClaimTemplates")}
    for kind, name, entry in _named(dig_map(pod_template(resource), "spec"), claimed):
        if name:
            yield Reference(ResourceKey("", kind, resource.key.namespace, name), entry)


def provisions(resource: Resource) -> Iterator[Provision]:
    key, manifest = resource.key, resource.manifest
    if key[:2] in (("", "ConfigMap"), ("", "Secret")):
        is_filled = dig_text(manifest, "type").endswith("/service-account-token") or any(
            name.startswith(_FILLED_IN) for name in resource.annotations
        )
        yield Provision(key, None if is_filled else _entries(manifest, "data", "stringData", "binaryData"))
        if not resource.annotations.keys().isdisjoint(_COPIED):
            yield Provision(key._replace(namespace=""), owned=False)
    elif key[:2] in (("", "PersistentVolumeClaim"), ("", "ServiceAccount")):
        yield Provision(key, owned=key[1::2] != ("ServiceAccount", "default"))  # Kubernetes makes that one anew.
    elif maker := _MAKERS.get(key[:2]):
        name = dig_text(manifest, *maker.name_at) or key.name
        owned = maker.owned and dig(manifest, "spec", "target", "creationPolicy") in (None, "Owner")
        target = ResourceKey("", maker.kind, "" if maker.anywhere else key.namespace, name)
        yield Provision(target, _made_entries(key, dig_map(manifest, "spec")), owned)
    elif key[:2] in _LISTERS:
        items, field = _LISTERS[key[:2]]
        for item in dig_list(manifest, "spec", items):
            yield Provision(ResourceKey("", "Secret", key.namespace, dig_text(item, field)))


def _entries(holder: Any, *fields: str) -> frozenset[str]:
    return frozenset(name for field in fields for name in dig_map(holder, field))


def _made_entries(key: ResourceKey, spec: Manifest) -> frozenset[str] | None:
    if key.kind == "SealedSecret":
        return _entries(spec, "encryptedData") | _entries(spec.get("template"), "data")
    if key[:2] != ("external-secrets.io", "ExternalSecret") or spec.get("dataFrom"):
        return None
    template = dig_map(spec, "target", "template")
    if template.get("templateFrom") or dig(spec, "target", "creationPolicy") == "Merge":
        return None
    fetched = frozenset(dig_text(item, "secretKey") for item in dig_list(spec, "data"))
    written = _entries(template, "data")
    return written if written and template.get("mergePolicy") != "Merge" else written | fetched


def _named(spec: Manifest, claimed: set[str]) -> Iterator[tuple[str, str, str]]:
    """Kind, name and entry. A StatefulSet's claim takes the place of the volume of its name."""
    yield "ServiceAccount", dig_text(spec, "serviceAccountName") or dig_text(spec, "serviceAccount"), ""
    for item in dig_list(spec, "imagePullSecrets"):
        yield "Secret", dig_text(item, "name"), ""
    for container in (*dig_list(spec, "initContainers"), *dig_list(spec, "containers")):
        for item in dig_list(container, "env"):
            yield from _required(dig(item, "valueFrom"), _BY_VALUE)
        for item in dig_list(container, "envFrom"):
            yield from _required(item, _BY_SOURCE)
    for volume in dig_list(spec, "volumes"):
        if not isinstance(volume, dict) or dig_text(volume, "name") in claimed:
            continue
        yield "PersistentVolumeClaim", dig_text(volume, "persistentVolumeClaim", "claimName"), ""
        for holder in (volume, *dig_list(volume, "projected", "sources")):
            yield from _required(holder, _BY_VOLUME)
        yield "Secret", dig_text(volume, "azureFile", "secretName"), ""
        for driver in volume.values():
            yield from (("Secret", dig_text(driver, it, "name"), "") for it in ("secretRef", "nodePublishSecretRef"))


def _required(holder: Any, kinds: dict[str, str]) -> Iterator[tuple[str, str, str]]:
    for field, kind in kinds.items():
        source = dig_map(holder, field)
        if source and source.get("optional") is not True:
            name = dig_text(source, "name") or dig_text(source, "secretName")
            yield from ((kind, name, dig_text(item, "key")) for item in dig_list(source, "items") or [source])
