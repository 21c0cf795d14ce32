"""Argo CD's own settings, clusters, projects, plugins and custom kinds, from wherever the repository declares them.

A search of the files comes first, then what the installation renders, then argoplan's own settings.
"""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from msgspec.structs import replace

from argoplan.argocd.apps import Application
from argoplan.argocd.clusters import cluster_secrets, clusters_of, identified
from argoplan.argocd.projects import Project
from argoplan.argocd.secrets import repository_of, secret_type
from argoplan.argocd.settings import ArgoSettings, ClusterSecret, CustomKind
from argoplan.argocd.versions import UNKNOWN, Installed
from argoplan.config.options import Config
from argoplan.discovery.survey import Mark, Survey, aside_folder, survey
from argoplan.errors import Broken
from argoplan.git.snapshot import Snapshot
from argoplan.manifests.crds import defined_kind, served_versions
from argoplan.manifests.identity import is_argo
from argoplan.manifests.load import decode, load_documents
from argoplan.manifests.split import iter_manifests, unwrap_lists
from argoplan.manifests.values import Document, Manifest, dig, dig_list, dig_map, dig_text, dig_texts, texts
from argoplan.model.paths import MANIFEST_SUFFIXES, folder_of, join_rooted

_READ_APART = ("ConfigMap", "Secret", "AppProject")

CONFIG = "argocd-cm"
PARAMS = "argocd-cmd-params-cm"
PLUGIN_KIND = "ConfigManagementPlugin"
_POLICY = "applicationsetcontroller.policy"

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

_WORDS = re.compile(rb"argocd-cm|ArgoCD|ConfigManagementPlugin|configs")
_BULKY_KIND = re.compile(rb"\nkind: (?:CustomResourceDefinition|Deployment|StatefulSet)\r?\n")

_SCHEMA = re.compile(rb"openAPIV3Schema:[ \t]*\r?\n")
_TEMPLATE_LINE = re.compile(rb"\n[^\n{]*\{\{[^\n]*")

_by_content: dict[str, list[CustomKind]] = {}


def is_setting(manifest: Any) -> bool:
    """Whether it can hold Argo CD's settings, clusters, projects, repositories or plugins."""
    kind = dig_text(manifest, "kind")
    if kind == "ConfigMap":
        return manifest_name(manifest) in (CONFIG, PARAMS) or any(
            isinstance(text, str) and PLUGIN_KIND in text for text in dig_map(manifest, "data").values()
        )
    if kind == "Application":
        return any(source.get("chart") == "argo-cd" for source in Application(manifest, "").sources)
    if kind == "Secret":
        return bool(secret_type(manifest))
    return kind == PLUGIN_KIND or is_argo(manifest, "AppProject", "ArgoCD") or bool(cluster_secrets(manifest))


@dataclass
class Declared:
    """argocd-cm, argocd-cmd-params-cm and plugins, in each form that people declare them in.

    A later entry replaces an earlier one.
    """

    maps: dict[str, dict[str, str]] = field(default_factory=lambda: {CONFIG: {}, PARAMS: {}})
    plugins: dict[str, Manifest] = field(default_factory=dict)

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


class SettingsFinder:
    def __init__(
        self,
        config: Config,
        unproven: Collection[str] = (),
        *,
        is_complete: bool = True,
        installed: Installed = UNKNOWN,
    ) -> None:
        """`unproven` names the inventory's entries that the change brings. Unless `is_complete`, it may lack some."""
        self._config = config
        self._unproven = unproven
        self._installed = installed
        self._is_complete = is_complete
        self._searched: dict[str, tuple[Declared, tuple[CustomKind, ...]]] = {}

    def scopes(self, base: Snapshot, head: Snapshot) -> list[CustomKind]:
        """A scope cannot change, so the head's definition counts only for a kind that the base does not mention."""
        old, new = (self.build(snapshot, (), "").custom_kinds for snapshot in (base, head))
        defined = {(each.group, each.kind) for each in old}
        added = [each for each in new if (each.group, each.kind) not in defined and not each.namespaced]
        used = {group for group in {each.group for each in added} if survey(base).files_naming([f"{group}/"])}
        return [*old, *(it for it in added if it.group not in used or not survey(base).files_naming([it.kind]))]

    def after(self, settings: ArgoSettings, earlier: Sequence[ClusterSecret]) -> ArgoSettings:
        """The head's settings, less what the inventory says only because the base's Secrets did."""
        inventory = self._config.clusters or ()
        if not inventory or not earlier or tuple(earlier) == settings.cluster_secrets:
            return settings
        secrets = identified(settings.cluster_secrets, inventory, earlier)
        clusters = clusters_of(secrets, inventory, earlier, self._unproven)
        return replace(settings, clusters=clusters, cluster_secrets=secrets)

    def build(self, snapshot: Snapshot, documents: Sequence[Document], namespace: str) -> ArgoSettings:
        """`documents` are what one group's roots declare and its apps render, of those that pass `is_setting`."""
        config = self._config
        if snapshot.id not in self._searched:
            self._searched[snapshot.id] = _search_settings(survey(snapshot)), _custom_kinds(survey(snapshot))
        searched, kinds = self._searched[snapshot.id]
        manifests = [document.value for document in documents]
        declared = _combined(searched, manifests)
        # Argo CD sees projects and Secrets in its own namespace only.
        own = [manifest for manifest in manifests if dig_text(manifest, "metadata", "namespace") in ("", namespace)]
        plugins = declared.plugins | {plugin_name(plugin): plugin for plugin in config.plugin_definitions}
        repositories = (repository_of(secret) for secret in own if secret_type(secret) == "repository")
        inventory = config.clusters or ()
        secrets = identified([secret for manifest in own for secret in cluster_secrets(manifest)], inventory)
        return ArgoSettings(
            namespace=namespace,
            config=declared.maps[CONFIG] | dict(config.argocd_cm),
            params=declared.maps[PARAMS] | dict(config.argocd_cmd_params),
            clusters=clusters_of(secrets, inventory, unproven=self._unproven),
            cluster_secrets=secrets,
            clusters_complete=(config.clusters is not None and self._is_complete) or config.closed_world,
            closed_world=config.closed_world,
            projects={
                manifest_name(manifest): Project.parse(manifest) for manifest in own if is_argo(manifest, "AppProject")
            },
            plugins=tuple(plugins[name] for name in sorted(plugins)),
            repositories=tuple(sorted(repositories, key=lambda entries: sorted(entries.items()))),
            custom_kinds=kinds,
            kube_version=config.kube_version or None,
            possible_versions=self._installed.possible,
        ).read_by(self._installed.version)


def manifest_name(manifest: Any) -> str:
    return dig_text(manifest, "metadata", "name")


def _combined(searched: Declared, manifests: Sequence[Manifest]) -> Declared:
    """A ConfigMap that is applied is the whole of it, so nothing found elsewhere is added to it."""
    declared = Declared({name: dict(entries) for name, entries in searched.maps.items()}, dict(searched.plugins))
    config_maps = [manifest for manifest in manifests if manifest.get("kind") == "ConfigMap"]
    declared.maps |= {name: {} for name in map(manifest_name, config_maps) if name in declared.maps}
    declared.read([manifest for manifest in manifests if manifest.get("kind") not in _READ_APART])
    declared.read(config_maps)
    return declared


def plugin_name(plugin: Manifest) -> str:
    """As an app names it."""
    version = dig_text(plugin, "spec", "version")
    return dig_text(plugin, "metadata", "name") + (f"-{version}" if version else "")


def _parsed(text: str) -> list[Any]:
    with suppress(Broken):
        return [document.value for document in load_documents(text)]
    return []


def _generated(generator: Manifest, read_file: ReadFile) -> dict[str, str]:
    lines = [line for name in dig_list(generator, "envs") for line in (read_file(str(name)) or "").splitlines()]
    entries = {}
    for literal in (*(line.lstrip() for line in lines), *dig_texts(generator, "literals")):
        key, equals, value = literal.partition("=")
        if equals and not key.startswith("#"):
            entries[key] = value[1:-1] if len(value) > 1 and value[0] == value[-1] in "\"'" else value
    for source in dig_texts(generator, "files"):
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


def _search_settings(survey: Survey) -> Declared:
    """What no root or app renders, as when Terraform installs Argo CD.

    Later files win: overlays over bases, values over a chart's own.
    """
    snapshot = survey.snapshot
    paths = (
        path
        for path in survey.marked(Mark.SETTINGS)
        if path.endswith((*MANIFEST_SUFFIXES, "Kustomization")) and not aside_folder(folder_of(path), snapshot)
    )
    declared = Declared()
    policies: dict[tuple[bool, ...], set[str]] = {}
    for path, text in sorted(survey.texts(paths), key=lambda found: _precedence(found[0])):
        for piece in text.split(b"\n---"):
            if _WORDS.search(piece) and not _BULKY_KIND.search(piece):
                with suppress(Broken):
                    values = [document.value for document in load_documents(piece)]
                    declared.read(values, partial(_read_file, snapshot, folder_of(path)))
        if _POLICY.encode() in text and _POLICY in declared.maps[PARAMS]:
            policies.setdefault(_precedence(path)[:-1], set()).add(declared.maps[PARAMS][_POLICY])
    # Files of one rank that disagree are for several installations, and nothing says which is ours.
    if policies and len(policies[max(policies)]) > 1:
        declared.maps[PARAMS][_POLICY] = "sync"
    return declared


def _precedence(path: str) -> tuple[bool, bool, bool, str]:
    *folders, name = path.split("/")
    return "charts" not in folders[1:], {"base", "bases"}.isdisjoint(folders), name != "values.yaml", path


def _read_file(snapshot: Snapshot, folder: str, name: str) -> str | None:
    with suppress(Broken):
        if (data := snapshot.read(join_rooted(folder, name))) is not None:
            return decode(data)
    return None


def _custom_kinds(survey: Survey) -> tuple[CustomKind, ...]:
    """Those that the repository's CRDs define. Of a kind that is defined twice, the versions of both count."""
    paths = [path for path in survey.marked(Mark.CRD) if path.endswith(MANIFEST_SUFFIXES)]
    for path, text in survey.texts(path for path in paths if survey.content_id(path) not in _by_content):
        _by_content[survey.content_id(path)] = _defined(text)
    kinds: dict[tuple[str, str], CustomKind] = {}
    for path in paths:
        for kind in _by_content[survey.content_id(path)]:
            first = kinds.get((kind.group, kind.kind), kind)
            versions = tuple(sorted({*first.versions, *kind.versions}))
            kinds[kind.group, kind.kind] = CustomKind(kind.group, kind.kind, first.namespaced, versions)
    return tuple(kinds[key] for key in sorted(kinds))


def _defined(text: bytes) -> list[CustomKind]:
    kinds: list[CustomKind] = []
    for piece in text.split(b"\n---"):
        if b"CustomResourceDefinition" in piece:
            outline = _without_schemas(piece)
            if b'{"' not in outline[:64]:  # Not JSON on one line. A chart's template may wrap a definition.
                outline = _TEMPLATE_LINE.sub(b"", b"\n" + outline)
            with suppress(Broken):
                kinds += filter(None, (_kind(found.value) for found in unwrap_lists(iter_manifests(outline))))
    return kinds


def _without_schemas(text: bytes) -> bytes:
    """Schemas are nearly all of a definition's text. One ends at the next line that is no deeper than its key."""
    kept = []
    position = 0
    while match := _SCHEMA.search(text, position):
        depth = match.start() - text.rfind(b"\n", 0, match.start()) - 1
        end = re.compile(rb"\n {0,%d}+[^\s#]" % depth).search(text, match.end() - 1)
        kept.append(text[position : match.end()])
        position = end.start() + 1 if end else len(text)
    return b"".join([*kept, text[position:]])


def _kind(manifest: Manifest) -> CustomKind | None:
    group, kind = defined_kind(manifest)
    if manifest.get("kind") != "CustomResourceDefinition" or not group or not kind:
        return None
    versions = tuple(filter(None, served_versions(manifest) or [dig_text(manifest, "spec", "version")]))
    return CustomKind(group, kind, dig_text(manifest, "spec", "scope") != "Cluster", versions)
