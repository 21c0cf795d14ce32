"""What Argo CD adds to `kustomize build`: the options in argocd-cm, and an app's edits to the kustomization."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from argoplan.argocd.globs import has_wildcard
from argoplan.argocd.settings import ArgoSettings
from argoplan.errors import Broken, NotEvaluated
from argoplan.manifests.load import load_first
from argoplan.manifests.values import Manifest, dig_list, dig_text
from argoplan.model.paths import KUSTOMIZATION_NAMES, child, is_outside, join, up_from
from argoplan.sources.kustomize.fields import folded
from argoplan.sources.overrides import known_patch_fields
from argoplan.sources.scope import Source

_SWITCHES = ("--enable-helm", "--enable-managedby-label", "--helm-debug")
_WITH_VALUE = ("--load-restrictor", "--reorder", "--helm-kube-version", "--helm-api-versions")
_CODE_SWITCHES = ("--enable-alpha-plugins", "--enable-exec", "--network", "--as-current-user")
_CODE_WITH_VALUE = ("--network-name", "--mount", "--env", "-e")

_LABEL_FLAGS = {
    "forceCommonLabels": "--force",
    "labelWithoutSelector": "--without-selector",
    "labelIncludeTemplates": "--include-templates",
}


class BuildOptions(NamedTuple):
    safe: tuple[str, ...] = ()
    code: tuple[str, ...] = ()  # They let Kustomize plugins run.
    folders: tuple[str, ...] = ()  # The words that are no option.
    tells_helm: bool = False  # Argo CD adds the cluster's version and APIs; a plugin's command does not.

    @property
    def enables_helm(self) -> bool:
        return "--enable-helm" in self.safe or "--enable-helm=true" in self.safe


def parse_options(words: Sequence[str]) -> BuildOptions:
    """They come from the repository, so only those that we list reach the tool."""
    safe, code, folders = [], [], []
    pending = list(reversed(words))
    while pending:
        word = pending.pop()
        name, has_value, _ = word.partition("=")
        if name in (*_WITH_VALUE, *_CODE_WITH_VALUE, "--helm-command") and not has_value:
            word = f"{name}={pending.pop() if pending else ''}"
        if name in _SWITCHES or name in _WITH_VALUE:
            safe.append(word)
        elif name in _CODE_SWITCHES or name in _CODE_WITH_VALUE:
            code.append(word)
        elif not word.startswith("-"):
            folders.append(word)
        elif name != "--helm-command":  # Our own helm is used.
            raise NotEvaluated(f"{name} is not among the options that argoplan passes to `kustomize build`")
    return BuildOptions(tuple(safe), tuple(code), tuple(folders))


def configured_options(settings: ArgoSettings, version: str) -> str:
    if version:
        return settings.config.get(f"kustomize.buildOptions.{version}", "")
    # Where git does not show argocd-cm at all, a kustomization's charts and plugins show what Argo CD must allow.
    presumed = "" if settings.config or settings.closed_world else "--enable-helm --enable-alpha-plugins --enable-exec"
    return settings.config.get("kustomize.buildOptions", presumed)


def is_registered(settings: ArgoSettings, version: str) -> bool:
    known = settings.config or settings.closed_world
    return not known or any(f"kustomize.{key}.{version}" in settings.config for key in ("path", "version"))


def edit_commands(source: Source) -> list[list[str]]:
    """The arguments of each `kustomize edit`, in Argo CD's order."""
    options = source.section("kustomize")
    labels, annotations = options.get("commonLabels") or {}, options.get("commonAnnotations") or {}
    if options.get("commonAnnotationsEnvsubst"):
        annotations = {key: source.expand(value or "") for key, value in annotations.items()}
    if not all(options.get("images") or ()):
        raise Broken("an entry of kustomize.images is empty")
    label_flags = [flag for option, flag in _LABEL_FLAGS.items() if options.get(option)]
    annotation_flags = ["--force"] if options.get("forceCommonAnnotations") else []
    edits: list[tuple[list[str], list[Any]]] = [
        (["set", "nameprefix"], [options.get("namePrefix")]),
        (["set", "namesuffix"], [options.get("nameSuffix")]),
        (["set", "image"], [source.expand(image) for image in options.get("images") or ()]),
        (["set", "replicas"], [_replicas(item) for item in options.get("replicas") or ()]),
        (["add", "label", *label_flags], [f"{key}:{source.expand(value or '')}" for key, value in labels.items()]),
        (["add", "annotation", *annotation_flags], [f"{key}:{value or ''}" for key, value in annotations.items()]),
        (["set", "namespace"], [options.get("namespace")]),
    ]
    return [["edit", *command, "--", *map(str, values)] for command, values in edits if any(values)]


def appended(source: Source) -> Manifest:
    """What is added to the kustomization's own lists. These name files, so we add them ourselves."""
    options = source.section("kustomize")
    if not options:
        return {}
    patches = [known_patch_fields(patch) for patch in options.get("patches") or ()]
    components = [found for entry in options.get("components") or () for found in _components(source, entry or "")]
    if components:
        present = _own_components(source)
        components = [entry for entry in dict.fromkeys(components) if entry not in present]
    return {field: items for field, items in (("patches", patches), ("components", components)) if items}


def _replicas(item: Manifest) -> str:
    name, count = dig_text(item, "name"), str((item or {}).get("count") or 0)
    if not count.removeprefix("-").isdecimal():
        raise Broken(f"the count of {name} in kustomize.replicas is not a whole number")
    return f"{name}={int(count)}"


def _components(source: Source, entry: str) -> list[str]:
    reader, path = source.files, join(source.folder, entry)
    inside = not is_outside(path)
    if source.section("kustomize").get("ignoreMissingComponents"):
        real = reader.locate(path) if inside else None
        return [entry] if real is not None and (reader.snapshot.entry(real) or reader.submodule_of(real)) else []
    if inside and has_wildcard(entry) and ":" not in entry:
        return [up_from(source.folder) + match for match in reader.glob(path, recursive=False)] or [entry]
    return [entry]


def _own_components(source: Source) -> list[object]:
    reader = source.files
    paths = (reader.snapshot.resolve(child(source.folder, name)).path for name in KUSTOMIZATION_NAMES)
    path = next(filter(reader.is_file, paths), None)
    return dig_list(folded(reader.parsed(path, load_first)), "components") if path else []
