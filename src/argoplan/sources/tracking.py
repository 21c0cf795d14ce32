"""How Argo CD marks what it rendered. The annotation is left out; the label is not, since it replaces the chart's."""

from collections.abc import Iterable

from argoplan.errors import Broken
from argoplan.manifests.values import Document, Manifest, dig, dig_map, dig_text
from argoplan.sources.scope import Scope

_LONGEST_LABEL = 63


def tracked(documents: Iterable[Document], scope: Scope) -> Iterable[Document]:
    annotates, label = scope.settings.tracking
    name = scope.instance_name[:_LONGEST_LABEL].rstrip("-_.") if annotates else scope.instance_name
    for document in documents:
        manifest = document.value
        if not dig_text(manifest, "kind"):
            raise Broken("an item of a List has no kind", file=document.file, line=document.line)
        if manifest["kind"] == "CustomResourceDefinition" and _is_extension(manifest):
            yield document
            continue
        if annotates:
            _check_strings(document, "annotations")
            if manifest.get("metadata") is None:  # Marking it would have made one.
                document = document._replace(value=manifest | {"metadata": {}})
        if label:
            _check_strings(document, "labels")
            labels = dig_map(manifest, "metadata", "labels") | {label: name}
            metadata = dig_map(manifest, "metadata") | {"labels": labels}
            document = document._replace(value=manifest | {"metadata": metadata})
        yield document


def _is_extension(manifest: Manifest) -> bool:
    return dig_text(manifest, "apiVersion").startswith("apiextensions.k8s.io/")


def _check_strings(document: Document, field: str) -> None:
    """Argo CD cannot add its mark to a map that holds anything else."""
    manifest = document.value
    entries = dig(manifest, "metadata", field)
    if not isinstance(manifest.get("metadata"), dict | None):
        problem = "metadata must be a map"
    elif not isinstance(entries, dict | None):
        problem = f"metadata.{field} must be a map"
    elif odd := [key for key, value in (entries or {}).items() if not isinstance(value, str)]:
        problem = f"the value of {odd[0]} in metadata.{field} must be a string; put it in quotes"
    else:
        return
    name = dig_text(manifest, "metadata", "name")
    raise Broken(f"{manifest['kind']}/{name}: {problem}", file=document.file, line=document.line)
