"""An app's `kustomize` section, as the changes that Argo CD makes to the kustomization before it builds."""

from typing import Any

from argoplan.argocd.globs import has_wildcard
from argoplan.errors import Broken
from argoplan.manifests.load import load_first
from argoplan.manifests.values import Manifest, dig_list, dig_text
from argoplan.sources.kustomize.fields import FILE_NAMES, folded
from argoplan.sources.overrides import known_patch_fields
from argoplan.sources.reader import child, is_outside, join, up_from
from argoplan.sources.scope import Source

_LABEL_FLAGS = {
    "forceCommonLabels": "--force",
    "labelWithoutSelector": "--without-selector",
    "labelIncludeTemplates": "--include-templates",
}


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
    paths = (reader.snapshot.resolve(child(source.folder, name)).path for name in FILE_NAMES)
    path = next(filter(reader.is_file, paths), None)
    return dig_list(folded(reader.parsed(path, load_first)), "components") if path else []
