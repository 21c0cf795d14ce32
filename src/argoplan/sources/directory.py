"""A folder of plain manifests and Jsonnet programs."""

import json
import math
from typing import TYPE_CHECKING

from argoplan.argocd import globs
from argoplan.argocd.versions import Feature
from argoplan.errors import Broken
from argoplan.git.snapshot import known_content
from argoplan.manifests.load import decode
from argoplan.manifests.quantities import amount
from argoplan.manifests.split import iter_manifests
from argoplan.manifests.values import Document
from argoplan.model.paths import MANIFEST_SUFFIXES, child
from argoplan.sources.reader import Reader
from argoplan.sources.runner import Made, ToolRunner
from argoplan.sources.scope import Scope, Source

if TYPE_CHECKING:
    from argoplan.sources.jsonnet import Program

_SKIP = "+argocd:skip-file-rendering"
_SIZE_SETTING = "reposerver.max.combined.directory.manifests.size"


def size_limit(scope: Scope) -> str:
    return scope.settings.params.get(_SIZE_SETTING) or "10M"


def list_inputs(source: Source) -> None:
    source.scope.facts.append(size_limit(source.scope))
    for path, _ in manifest_files(source):
        if path.endswith(".jsonnet"):
            _program(source, path).list_inputs()


def render(source: Source, runner: ToolRunner) -> Made:
    reader = source.files
    documents: list[Document] = []
    for path, real, text in _texts(source):
        if path.endswith(".jsonnet"):
            documents += _program(source, path).evaluate(runner)
            continue
        try:
            documents += (_json if path.endswith(".json") else _yaml)(text, reader.shown(real))
        except Broken as error:
            raise reader.fault(real, error.message, error.line) from None
    return Made(documents if reader.ours else [Document(document.value) for document in documents])


def _texts(source: Source) -> list[tuple[str, str, str]]:
    """Each of `manifest_files` that is not skipped, with its text. As in Argo CD, Jsonnet does not count for size."""
    limit = size_limit(source.scope)
    if (most := amount(limit)) is None:
        raise Broken(f"{_SIZE_SETTING} in argocd-cmd-params-cm is {limit!r}, which is not a quantity such as 10M")
    files, texts, room = manifest_files(source), [], math.ceil(most)
    for (path, real), content in zip(files, source.files.snapshot.read_many([real for _, real in files]), strict=True):
        text = decode(known_content(real, content))
        if _SKIP in text and source.scope.settings.version.has(Feature.SKIP_FILE_MARKER):
            continue
        room -= 0 if path.endswith(".jsonnet") else len(content or b"")
        if most and room < 0:
            raise Broken(
                f"the manifests in {source.folder or '.'} are together larger than Argo CD's limit of {limit}. "
                f"Split the app, or raise {_SIZE_SETTING} in argocd-cmd-params-cm"
            )
        texts.append((path, real, text))
    return texts


def manifest_files(source: Source) -> list[tuple[str, str]]:
    """Each file's path and where that leads, in Argo CD's order."""
    if source.is_link:
        return []
    reader, options = source.files, source.section("directory")
    include, exclude = options.get("include"), options.get("exclude")
    suffixes = (*MANIFEST_SUFFIXES, ".jsonnet") if source.scope.is_enabled("jsonnet") else MANIFEST_SUFFIXES
    start = len(source.folder) + bool(source.folder)
    files = []
    for path in _walk(reader, source.folder, recurse=bool(options.get("recurse"))):
        if not path.endswith(suffixes) or (exclude and globs.matches(exclude, path[start:])):
            continue
        if not include or globs.matches(include, path[start:]):
            real = reader.locate(path)
            if reader.is_file(real):
                files.append((path, reader.take(real)))
            else:
                reader.listed.add(real)
    return files


def _program(source: Source, path: str) -> "Program":
    from argoplan.sources.jsonnet import Program

    return Program(source, path)


def _walk(reader: Reader, folder: str, *, recurse: bool) -> list[str]:
    if not recurse:
        return [child(folder, name) for name in reader.snapshot.children(folder)]
    for submodule in reader.snapshot.submodules(folder):
        reader.locate(submodule)
    return sorted(reader.snapshot.files(folder), key=lambda path: path.split("/"))


def _yaml(text: str, file: str | None) -> list[Document]:
    """A file that does not parse is skipped, unless it looks as if it was meant to hold manifests."""
    documents: list[Document] = []
    try:
        for document in iter_manifests(text, file=file):
            documents.append(document)
    except Broken:
        if documents or all(word in text for word in ("apiVersion:", "kind:", "metadata:")):
            raise
    return documents


def _json(text: str, file: str | None) -> list[Document]:
    try:
        if json.loads(text) is None:
            raise ValueError
    except (ValueError, RecursionError) as error:
        raise Broken("a .json file must hold exactly one JSON object", line=getattr(error, "lineno", None)) from None
    return list(iter_manifests(text, file=file))
