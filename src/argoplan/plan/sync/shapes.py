"""A manifest without what provably cannot make an API server refuse it.

An edit that leaves the shape as it was needs no dry run, and objects of one shape share one. None of this holds where
an admission policy sees the object, since that may object to anything.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec

from argoplan.manifests import selectors
from argoplan.manifests.identity import SUBDOMAIN, ResourceKey
from argoplan.manifests.values import Manifest, dig, dig_list, dig_map, same

_SMALL = 100_000  # Bytes of JSON. The first limit is 256 KiB, for the annotations with client-side apply's copy.
_ONE_LABEL = re.compile(r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?")
_FITS_ANYWHERE = re.compile(r"[a-z](?:[-a-z0-9]{0,50}[a-z0-9])?")  # As a name, a CronJob's too, and as a label's value.
_STAND_IN = re.compile(r"argoplan-name-\d+-x")
_DATA_KEY = re.compile(r"(?!\.\.|\.\Z)[-._a-zA-Z0-9]{1,253}")
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_VARIABLE = re.compile(r"[A-Za-z_][-._A-Za-z0-9]*")
# Kubernetes reads many labels and annotations of its own domains, and checks their values.
_CHECKED_KEY = re.compile(r"(?:[^/]*\.)?(?:kubernetes|k8s)\.io(?:/.*)?|job-name|controller-uid|deprecated\..*")
_FREE_KEY = re.compile(r"(?:app|[^/]*ingress|service\.beta|external-dns\.alpha|kubectl)\.kubernetes\.io/.*")

_TEMPLATES = {
    **{("apps", kind): ("spec",) for kind in ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet")},
    ("batch", "CronJob"): ("spec", "jobTemplate", "spec"),
    ("batch", "Job"): ("spec",),
}
_SCALED = (("apps", "Deployment"), ("apps", "ReplicaSet"), ("apps", "StatefulSet"))
_PLAIN = {("", "ConfigMap"): SUBDOMAIN, ("", "Secret"): SUBDOMAIN, ("", "ServiceAccount"): SUBDOMAIN}
_PLAIN[("", "Namespace")] = _ONE_LABEL
_RENAMED = {
    *_TEMPLATES,
    *(("", kind) for kind in ("ConfigMap", "PersistentVolumeClaim", "Secret", "Service", "ServiceAccount")),
    ("autoscaling", "HorizontalPodAutoscaler"),
    ("networking.k8s.io", "Ingress"),
    ("networking.k8s.io", "NetworkPolicy"),
    ("policy", "PodDisruptionBudget"),
    ("rbac.authorization.k8s.io", "Role"),
    ("rbac.authorization.k8s.io", "RoleBinding"),
}
# Where the name of an object or a label's value stands, in those kinds.
_NAME_FIELDS = frozenset(("claimName", "secretName", "serviceAccount", "serviceAccountName", "serviceName", "values"))
_LABEL_MAPS = frozenset(("labels", "matchLabels", "selector"))
# A claim template's name is also that of a volume, which mounts refer to.
_KEPT = frozenset(("annotations", "data", "stringData", "binaryData", "volumeClaimTemplates"))
_REFERENCES = frozenset(
    [
        "configMap",
        "configMapKeyRef",
        "configMapRef",
        "metadata",
        "roleRef",
        "scaleTargetRef",
        "secret",
        "secretKeyRef",
        "secretRef",
        "service",
    ]
)


def is_small(manifest: Manifest) -> bool:
    try:
        text = msgspec.json.encode(manifest)
    except (UnicodeError, OverflowError):
        return False
    return len(text) + 5 * sum(map(text.count, (b"<", b">", b"&"))) < _SMALL  # Go writes each as six bytes.


def unnamed(key: ResourceKey, old: Manifest | None, new: Manifest) -> bytes | None:
    """The text of both without the object's name: far cheaper than a shape, and equal for most objects of one chart.

    None where one name may be as valid as another, and yet not do: a Secret's data must be base64.
    """
    if key[:2] not in _RENAMED or key.kind == "Secret" or not _FITS_ANYWHERE.fullmatch(key.name):
        return None
    try:
        return msgspec.json.encode((old, new)).replace(f':"{key.name}"'.encode(), b":\0")
    except (UnicodeError, OverflowError):
        return None


def is_valid_namespace(name: str) -> bool:
    return not name or bool(_ONE_LABEL.fullmatch(name))


def shape(key: ResourceKey, manifest: Manifest, live: Manifest | None) -> Manifest:
    """Of a small manifest that is applied over `live`, or created."""
    kind, result = key[:2], _without_free_metadata(manifest, ())
    if kind in (("", "ConfigMap"), ("", "Secret")):
        return result if live and live.get("immutable") else _without_data(result)
    if kind in _SCALED and type(count := dig(manifest, "spec", "replicas")) is int and 0 <= count < 2**31:
        result["spec"] = {name: value for name, value in result["spec"].items() if name != "replicas"}
    if kind in _TEMPLATES and not (live and key.kind == "Job"):  # A Job's template cannot change.
        return dict(_edited(result, _TEMPLATES[kind], _with_plain_template))
    return result


def is_harmless(
    key: ResourceKey, old: Manifest | None, new: Manifest, live: Manifest | None, *, same_method: bool = True
) -> bool:
    """Whether the server takes the shape `new`, given that it took `old`."""
    if same_method and same(old, new):
        return True
    is_free = live is None or (not live.get("immutable") and _is_plainly_valid(key, old or {}))
    return is_free and _is_plainly_valid(key, new)


def _is_plainly_valid(key: ResourceKey, shaped: Manifest) -> bool:
    """Whether nothing is left of a new object but a good name."""
    pattern, metadata = _PLAIN.get(key[:2]), dig_map(shaped, "metadata")
    if pattern is None or shaped.get("apiVersion") != "v1" or metadata != {"name": key.name}:
        return False
    flag = {"ServiceAccount": "automountServiceAccountToken", "Namespace": ""}.get(key.kind, "immutable")
    rest = (name for name in shaped if name not in ("apiVersion", "kind", "metadata"))
    return bool(pattern.fullmatch(key.name)) and all(flag == name != "" and type(shaped[name]) is bool for name in rest)


class Names:
    """Gives stand-ins for valid names. Equal names get equal ones, so selectors match and fields change as before."""

    def __init__(self, key: ResourceKey) -> None:
        self._is_renamed = key[:2] in _RENAMED
        self._stand_ins: dict[str, str] = {}

    def replaced(self, manifest: Manifest) -> Manifest:
        return dict(self._walk(manifest, "")) if self._is_renamed else manifest

    def restored(self, text: str) -> str:
        names = {stand_in: name for name, stand_in in self._stand_ins.items()}
        return _STAND_IN.sub(lambda match: names.get(match[0], match[0]), text)

    def _walk(self, value: Any, field: str) -> Any:
        if type(value) is list:
            return [self._name(it) if type(it) is str and field == "values" else self._walk(it, field) for it in value]
        if type(value) is not dict or field in _KEPT:
            return value
        result, is_labels, is_reference = {}, field in _LABEL_MAPS, field in _REFERENCES
        for name, item in value.items():
            if type(item) is not str:
                result[name] = self._walk(item, name)
            elif is_labels or name in _NAME_FIELDS or (is_reference and name == "name"):
                result[name] = self._name(item)
            else:
                result[name] = item
        return result

    def _name(self, name: str) -> str:
        if name not in self._stand_ins and _FITS_ANYWHERE.fullmatch(name):
            self._stand_ins[name] = f"argoplan-name-{len(self._stand_ins)}-x"
        return self._stand_ins.get(name, name)


def _edited(value: Any, path: tuple[str, ...], edit: Callable[[Manifest], Manifest]) -> Any:
    if not isinstance(value, dict) or (path and path[0] not in value):
        return value
    return value | {path[0]: _edited(value[path[0]], path[1:], edit)} if path else edit(value)


def _without_free_metadata(owner: Manifest, selected: tuple[Any, ...]) -> Manifest:
    written = owner.get("metadata")
    if not isinstance(written, dict):
        return dict(owner)
    metadata = {name: value for name, value in written.items() if name != "namespace" or type(value) is not str}
    for name in ("labels", "annotations"):
        if isinstance(entries := metadata.get(name, ()), dict | None):
            metadata[name] = {
                key: value
                for key, value in (entries or {}).items()
                if type(value) is not str
                or not _is_free(key)
                or (name == "labels" and (key in selected or not selectors.is_label_value(value)))
            }
            if not metadata[name]:
                del metadata[name]
    return {name: value for name, value in (owner | {"metadata": metadata}).items() if name != "metadata" or value}


@lru_cache(maxsize=4096)
def _is_free(key: str) -> bool:
    return selectors.is_label_key(key) and (not _CHECKED_KEY.fullmatch(key) or bool(_FREE_KEY.fullmatch(key)))


def _without_data(manifest: Manifest) -> Manifest:
    """Other types of Secret must have certain keys, and some must hold JSON."""
    is_secret = manifest.get("kind") == "Secret"
    if manifest.get("binaryData") or (is_secret and manifest.get("type") not in (None, "Opaque")):
        return manifest
    result = {name: value for name, value in manifest.items() if not (is_secret and name == "type")}
    for name in ("data", "stringData") if is_secret else ("data",):
        if isinstance(entries := result.get(name), dict | None) and all(
            _DATA_KEY.fullmatch(key)
            and type(value) is str
            and (not is_secret or name != "data" or _BASE64.fullmatch(value))
            for key, value in (entries or {}).items()
        ):
            result.pop(name, None)
    return result


def _with_plain_template(spec: Manifest) -> Manifest:
    expressions = dig_list(spec, "selector", "matchExpressions")
    selected = (*dig_map(spec, "selector", "matchLabels"), *(dig(item, "key") for item in expressions))
    spec = _edited(spec, ("template",), lambda template: _without_free_metadata(template, selected))
    return dict(_edited(spec, ("template", "spec"), _with_plain_containers))


def _with_plain_containers(pod: Manifest) -> Manifest:
    lists = (name for name in ("containers", "initContainers") if dig_list(pod, name))
    return pod | {name: [_edited(item, (), _plain_container) for item in pod[name]] for name in lists}


def _plain_container(container: Manifest) -> Manifest:
    result, image = dict(container), container.get("image")
    if type(image) is str and image and image == image.strip():
        result["image"] = "image"
    for name in ("args", "command"):
        if isinstance(words := result.get(name), list) and all(type(word) is str for word in words):
            del result[name]
    variables = dig_list(result, "env")
    if variables and len({str(dig(item, "name")) for item in variables}) == len(variables):
        # The server names a variable by its place in the list, so those before one that stays must stay too.
        result["env"] = kept = [{"name": item["name"]} if _is_literal(item) else item for item in variables]
        while kept and _is_literal(kept[-1]):
            kept.pop()
        if not kept:
            del result["env"]
    return result


def _is_literal(variable: Any) -> bool:
    return (
        isinstance(variable, dict)
        and variable.keys() <= {"name", "value"}
        and type(variable.get("value", "")) is str
        and type(variable.get("name")) is str
        and bool(_VARIABLE.fullmatch(variable["name"]))
    )
