"""The kinds that a repository's CustomResourceDefinitions define."""

import re
from contextlib import suppress

from argoplan.argocd.settings import CustomKind
from argoplan.discovery.paths import MANIFEST_SUFFIXES
from argoplan.discovery.survey import Mark, Survey
from argoplan.errors import Broken
from argoplan.manifests.split import iter_manifests, unwrap_lists
from argoplan.manifests.values import Manifest, dig, dig_list, dig_text

_SCHEMA = re.compile(rb"openAPIV3Schema:[ \t]*\r?\n")
_TEMPLATE_LINE = re.compile(rb"\n[^\n{]*\{\{[^\n]*")

_by_content: dict[str, list[CustomKind]] = {}


def custom_kinds(survey: Survey) -> tuple[CustomKind, ...]:
    """Of a kind that is defined twice, the versions of both definitions count."""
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
    group, kind = dig_text(manifest, "spec", "group"), dig_text(manifest, "spec", "names", "kind")
    if manifest.get("kind") != "CustomResourceDefinition" or not group or not kind:
        return None
    served = [dig_text(each, "name") for each in dig_list(manifest, "spec", "versions") if dig(each, "served")]
    versions = tuple(filter(None, served or [dig_text(manifest, "spec", "version")]))
    return CustomKind(group, kind, dig_text(manifest, "spec", "scope") != "Cluster", versions)
