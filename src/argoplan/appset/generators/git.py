"""The git generator, for directories and for files."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from argoplan.appset.functions import normalize
from argoplan.appset.generators.context import Context, Values
from argoplan.appset.parameters import Parameters, Row, check_count, decoded, flattened
from argoplan.appset.renderer import FieldError
from argoplan.argocd import globs
from argoplan.argocd.globs import Dialect
from argoplan.argocd.versions import Feature
from argoplan.errors import Broken, NotEvaluated
from argoplan.git.snapshot import Mode, Snapshot, known_content
from argoplan.gotemplate import StringList
from argoplan.manifests.load import load_first
from argoplan.manifests.values import Manifest, dig_text

_DOUBLESTAR = "applicationsetcontroller.enable.new.git.file.globbing"
_HIDDEN = "reposerver.include.hidden.directories"
_SUBMODULES = "applicationsetcontroller.enable.git.submodule"
_BRACES = re.compile(r"(?<!\\)\{([^{}]*)\}")
_MOST_ALTERNATIVES = 1024


def generate(spec: Manifest, where: str, context: Context) -> list[Row]:
    project = dig_text(context.appset.template, "spec", "project")
    if "{{" not in project and (fault := context.targets.project_fault(project)):
        raise Broken(f"{where} needs the project of spec.template, but {fault}")
    if "directories" not in spec and "files" not in spec:
        raise Broken(f"{where} has neither directories nor files")
    ours = context.side.follows(spec["repoURL"], spec["revision"])
    snapshot = context.side.snapshot if ours else _elsewhere(spec["repoURL"], spec["revision"], context)
    switches = context.switch(_DOUBLESTAR), context.switch(_HIDDEN), context.switch(_SUBMODULES, default=True)
    key = repr(spec), context.syntax, ours, switches, context.settings.version, snapshot.id
    if key not in context.git.rows:
        reader = _Reader(spec, where, context, ours=ours)
        context.git.rows[key] = reader.directories(snapshot) if "directories" in spec else reader.files(snapshot)
    return context.git.rows[key]


def _elsewhere(url: str, revision: str, context: Context) -> Snapshot:
    try:
        checkout = context.side.checkout(url, revision)
        if checkout.private:
            context.git.on_private()
        return checkout.snapshot
    except NotEvaluated as error:
        if context.settings.closed_world and context.side.is_ours(url):
            # With --closed-world, a revision of this repository that we cannot find does not exist, and the set halts.
            raise Broken(error.message) from None
        raise


class _Reader:
    def __init__(self, spec: Manifest, where: str, context: Context, *, ours: bool) -> None:
        self._spec, self._where, self._context, self._ours = spec, where, context, ours
        self._values = Values(spec, where, context.syntax)
        self._prefix: str = spec.get("pathParamPrefix", "")
        # All that a row depends on, besides its folder or file.
        self._key = repr((self._prefix, spec.get("values"), context.syntax, ours, context.settings.version))

    def directories(self, snapshot: Snapshot) -> list[Row]:
        patterns = self._spec["directories"]
        snapshot = self._entered(snapshot, lambda path: any(_may_enter(item["path"], path) for item in patterns))
        folders = sorted([*snapshot.folders, *snapshot.submodules()]) if snapshot.submodules() else snapshot.folders
        chosen = _chosen(patterns, lambda pattern: _matching(folders, pattern, Dialect.GO))
        if not self._context.switch(_HIDDEN):
            chosen = {folder for folder in chosen if "/." not in f"/{folder}"}
        return [
            Row(self._values.added_to(self._path_parameters(folder)), (self._key, folder), self._origins(folder))
            for folder in sorted(chosen, key=lambda folder: folder.split("/"))
        ]

    def files(self, snapshot: Snapshot) -> list[Row]:
        find = pathspec_files
        if self._context.switch(_DOUBLESTAR):
            find, snapshot = _doublestar_paths, self._entered(snapshot, self._may_hold_files)
        paths = sorted(_chosen(self._spec["files"], lambda pattern: find(snapshot, pattern)))
        ids = {path: self._content_id(snapshot, path) for path in paths}
        parsed = self._context.git.parsed
        unread = {content_id: path for path, content_id in ids.items() if content_id not in parsed}
        for (content_id, path), content in zip(unread.items(), snapshot.read_many(list(unread.values())), strict=True):
            parsed[content_id] = self._objects(path, known_content(path, content))
        check_count(sum(len(parsed[content_id]) for content_id in ids.values()), self._where)
        return [row for path, content_id in ids.items() for row in self._file_rows(path, content_id)]

    def _may_hold_files(self, folder: str) -> bool:
        patterns = [item["path"] for item in self._spec["files"]]
        return any("**" in pattern or "{" in pattern or _may_enter(pattern, folder) for pattern in patterns)

    def _entered(self, snapshot: Snapshot, is_needed: Callable[[str], bool]) -> Snapshot:
        """Only the submodules that a pattern reaches into are fetched."""
        if not self._context.switch(_SUBMODULES, default=True):
            return snapshot
        needed = list(filter(is_needed, snapshot.submodules()))
        return snapshot.with_submodules(needed) if needed else snapshot

    def _content_id(self, snapshot: Snapshot, path: str) -> str:
        entry = snapshot.entry(snapshot.resolve(path).path)
        if entry is None or entry.mode not in (Mode.FILE, Mode.EXECUTABLE):
            raise self._bad_file(path, "it is a link to nothing" if entry is None else "it is a folder")
        return entry.id

    def _objects(self, path: str, content: bytes) -> list[Any]:
        try:
            value = load_first(content, file=path)
        except Broken as error:
            raise self._bad_file(path, error.message, error.line) from None
        objects = value if isinstance(value, list) else [value]
        if not all(isinstance(item, dict | None) for item in objects):
            raise self._bad_file(path, "it holds neither a map nor a list of maps")
        return objects

    def _bad_file(self, path: str, reason: str, line: int | None = None) -> Broken:
        if self._ours:
            return Broken(f"{self._where} cannot read {path}: {reason}", file=path, line=line)
        return Broken(f"{self._where} cannot read {path} at {self._spec['revision'] or 'HEAD'}: {reason}")

    def _file_rows(self, path: str, content_id: str) -> list[Row]:
        memo, key = self._context.git.file_rows, (self._key, path, content_id)
        if key not in memo:
            folder, name = posixpath.split(path)
            rows = []
            objects = self._context.git.parsed[content_id]
            if not objects and not self._context.settings.version.has(Feature.EMPTY_LIST_FILES):
                objects = [{}]
            for index, written in enumerate(objects):
                parameters = decoded(written or {}) if self._context.syntax.go else flattened(decoded(written or {}))
                try:
                    parameters = self._values.added_to(parameters | self._path_parameters(folder or ".", name))
                except FieldError as error:
                    raise FieldError(f"{error.message} (from {path})") from None
                rows.append(Row(parameters, (key, index), self._origins(path)))
            memo[key] = rows
        return memo[key]

    def _origins(self, path: str) -> tuple[str, ...]:
        return (path,) if self._ours else ()

    def _path_parameters(self, folder: str, filename: str | None = None) -> Parameters:
        segments = folder.split("/")
        names: Parameters = {"basename": segments[-1], "basenameNormalized": normalize(segments[-1])}
        if filename is not None:
            names |= {"filename": filename, "filenameNormalized": normalize(filename)}
        if self._context.syntax.go:
            parameters = {"path": {"path": folder, **names, "segments": StringList(segments)}}
            return {self._prefix: parameters} if self._prefix else parameters
        path = f"{self._prefix}.path" if self._prefix else "path"
        indexed = {f"{path}[{index}]": segment for index, segment in enumerate(segments)}
        return {path: folder} | {f"{path}.{key}": value for key, value in names.items()} | indexed


def _chosen(patterns: list[Manifest], find: Callable[[str], Iterable[str]]) -> set[str]:
    """An exclusion wins, wherever it stands."""
    included: set[str] = set()
    excluded: set[str] = set()
    for pattern in patterns:
        (excluded if pattern.get("exclude") else included).update(find(pattern["path"]))
    return included - excluded


def _may_enter(pattern: str, folder: str) -> bool:
    """Whether a pattern of Go's `path.Match` can match something below `folder`."""
    *start, rest = pattern.split("/", folder.count("/") + 1)
    return bool(rest and _matching([folder], "/".join(start), Dialect.GO))


def pathspec_files(snapshot: Snapshot, pattern: str) -> list[str]:
    """What `git ls-files PATTERN` lists: `*` crosses slashes, and a folder stands for all below it."""
    if pattern.startswith(":"):
        raise NotEvaluated(f"the pattern {pattern} uses git's pathspec magic, which argoplan does not read")
    path = _inside(pattern)
    if path == "." or snapshot.is_folder(path):
        return list(snapshot.files("" if path == "." else path))
    if pattern.endswith("/"):
        return []
    named = [path] if snapshot.entry(path) else []
    return named + _matching(snapshot.files(), path, Dialect.GIT)


def _doublestar_paths(snapshot: Snapshot, pattern: str) -> list[str]:
    """Files and folders alike, through links: `*` stops at slashes, `**` is any number of folders, and braces work."""
    found: set[str] = set()
    for alternative in _alternatives(_inside(pattern.lstrip("/"))):
        paths = {""}
        *names, last = alternative.split("/")
        for name in names:
            paths = {step for path in paths for step in _steps(snapshot, path, name)}
        found.update(step for path in paths for step in _steps(snapshot, path, last))
    return sorted(found)


def _steps(snapshot: Snapshot, path: str, name: str) -> Iterator[str]:
    folder = snapshot.resolve(path).path
    if not snapshot.is_folder(folder):
        return
    if name == "**":
        yield path
        below = _starting_with(snapshot.folders, folder and f"{folder}/")
        links = [link for link in snapshot.symlinks(folder) if snapshot.is_folder(snapshot.resolve(link).path)]
        yield from (posixpath.join(path, inner[len(folder) :].lstrip("/")) for inner in (*below, *links))
    elif globs.compiled(name, Dialect.DOUBLESTAR) is None:
        raise Broken(f"{name} is not a valid pattern")
    else:
        yield from (
            posixpath.join(path, child) for child in _matching(snapshot.children(folder), name, Dialect.DOUBLESTAR)
        )


def _alternatives(pattern: str) -> set[str]:
    done: set[str] = set()
    todo = [pattern]
    for _ in range(2 * _MOST_ALTERNATIVES):
        if not todo:
            return done
        text = todo.pop()
        if braces := _BRACES.search(text):
            todo += {text[: braces.start()] + choice + text[braces.end() :] for choice in braces[1].split(",")}
        elif "{" in text.replace("\\{", ""):
            raise Broken(f"{pattern} is not a valid pattern")
        else:
            done.add(text)
    raise Broken(f"the braces of a pattern give more than the limit of {_MOST_ALTERNATIVES:,} alternatives")


def _inside(pattern: str) -> str:
    path = posixpath.normpath(pattern)
    if path.partition("/")[0] in ("", ".."):
        raise Broken(f"the pattern {pattern} is outside the repository")
    return path


def _matching(paths: Sequence[str], pattern: str, dialect: Dialect) -> list[str]:
    """Of sorted `paths`. A malformed pattern matches nothing."""
    accepts = globs.compiled(pattern, dialect)
    return list(filter(accepts, _starting_with(paths, globs.literal_prefix(pattern)))) if accepts else []


def _starting_with(paths: Sequence[str], start: str) -> Sequence[str]:
    return paths[bisect_left(paths, start) : bisect_left(paths, start + "\U0010ffff")]
