"""Reads argocd-cm, argocd-cmd-params-cm and plugins out of each of the forms in which people declare them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from argoplan.errors import Broken
from argoplan.manifests.identity import is_argo
from argoplan.manifests.load import load_documents
from argoplan.manifests.values import Manifest, dig, dig_list, dig_map, dig_text, texts

CONFIG = "argocd-cm"
PARAMS = "argocd-cmd-params-cm"
PLUGIN_KIND = "ConfigManagementPlugin"

# The fields of the operator's ArgoCD resource that it copies into argocd-cm.
_OPERATOR_FIELDS = {
    "applicationInstanceLabelKey": "application.instanceLabelKey",
    "kustomizeBuildOptions": "kustomize.buildOptions",
    "resourceExclusions": "resource.exclusions",
    "resourceInclusions": "resource.inclusions",
    "resourceTrackingMethod": "application.resourceTrackingMethod",
}
_EMBEDDED_WORDS = (PLUGIN_KIND, "argocd-cm", "configs:")
_EMBEDDED_DEPTH = 3  # A plugin in a ConfigMap's text, in a chart's values, in an Application's text.

ReadFile = Callable[[str], str | None]


def plugin_name(plugin: Manifest) -> str:
    """As an app names it."""
    version = dig_text(plugin, "spec", "version")
    return dig_text(plugin, "metadata", "name") + (f"-{version}" if version else "")


@dataclass
class Declared:
    """What has been read so far. A later entry replaces an earlier one."""

    maps: dict[str, dict[str, str]] = field(default_factory=lambda: {CONFIG: {}, PARAMS: {}})
    plugins: dict[str, Manifest] = field(default_factory=dict)

    def update(self, other: "Declared") -> None:
        for name, entries in other.maps.items():
            self.maps[name] |= entries
        self.plugins |= other.plugins

    def read(self, value: Any, read_file: ReadFile = lambda _: None, embedded: int = 0) -> None:
        """Searches a value at every depth, since values nest under a dependency's name, a release or an app."""
        if isinstance(value, str):
            if embedded < _EMBEDDED_DEPTH and any(word in value for word in _EMBEDDED_WORDS):
                self.read(_parsed(value), read_file, embedded + 1)
        elif isinstance(value, dict):
            self._read_object(value)
            self._read_kustomization(value, read_file)
            self._read_chart_values(value)
            self.read(list(value.values()), read_file, embedded)
        elif isinstance(value, list):
            for item in value:
                self.read(item, read_file, embedded)

    def _read_object(self, manifest: Manifest) -> None:
        name = dig_text(manifest, "metadata", "name")
        if manifest.get("kind") == "ConfigMap" and name in self.maps:
            self.maps[name] |= texts(dig_map(manifest, "data"))
        elif manifest.get("kind") == PLUGIN_KIND and name:
            self.plugins[plugin_name(manifest)] = manifest
        elif is_argo(manifest, "ArgoCD"):
            spec = dig_map(manifest, "spec")
            self.maps[CONFIG] |= texts({key: spec.get(own) for own, key in _OPERATOR_FIELDS.items()})
            self.maps[CONFIG] |= texts(dig_map(spec, "extraConfig"))
            self.maps[PARAMS] |= texts(dig_map(spec, "cmdParams"))
            if namespaces := dig_list(spec, "sourceNamespaces"):
                self.maps[PARAMS]["application.namespaces"] = ",".join(map(str, namespaces))

    def _read_chart_values(self, values: Manifest) -> None:
        configs = dig_map(values, "configs")
        if not configs:
            return
        for name, key in ((CONFIG, "cm"), (PARAMS, "params")):
            if dig(configs, key, "create") is not False:
                entries = texts(dig_map(configs, key)).items()
                self.maps[name] |= {k: text for k, text in entries if text and k not in ("create", "annotations")}
        for name, spec in dig_map(configs, "cmp", "plugins").items():
            metadata = {"name": name}
            self._read_object(
                {"apiVersion": "argoproj.io/v1alpha1", "kind": PLUGIN_KIND, "metadata": metadata, "spec": spec}
            )

    def _read_kustomization(self, kustomization: Manifest, read_file: ReadFile) -> None:
        for generator in dig_list(kustomization, "configMapGenerator"):
            if (name := dig_text(generator, "name")) in self.maps:
                self.maps[name] |= _generated(generator, read_file)
        for patch in (*dig_list(kustomization, "patches"), *dig_list(kustomization, "patchesJson6902")):
            if (name := dig_text(patch, "target", "name")) in self.maps:
                for document in _parsed(dig_text(patch, "patch") or read_file(dig_text(patch, "path")) or ""):
                    self.maps[name] |= _patched(document)


def _parsed(text: str) -> list[Any]:
    with suppress(Broken):
        return [document.value for document in load_documents(text)]
    return []


def _generated(generator: Manifest, read_file: ReadFile) -> dict[str, str]:
    lines = [line for name in dig_list(generator, "envs") for line in (read_file(str(name)) or "").splitlines()]
    entries = {}
    for literal in (*(line.lstrip() for line in lines), *map(str, dig_list(generator, "literals"))):
        key, equals, value = literal.partition("=")
        if equals and not key.startswith("#"):
            entries[key] = value[1:-1] if len(value) > 1 and value[0] == value[-1] in "\"'" else value
    for source in map(str, dig_list(generator, "files")):
        key, _, path = source.rpartition("=")
        if (text := read_file(path)) is not None:
            entries[key or path.rpartition("/")[2]] = text
    return entries


def _patched(patch: Any) -> dict[str, str]:
    """What a strategic merge patch or a JSON patch sets in a ConfigMap's data."""
    entries = dict(dig_map(patch, "data"))
    for operation in patch if isinstance(patch, list) else ():
        path = dig_text(operation, "path")
        if path == "/data":
            entries |= dig_map(operation, "value")
        elif path.startswith("/data/"):
            entries[path.removeprefix("/data/").replace("~1", "/").replace("~0", "~")] = dig(operation, "value")
    return texts(entries)
