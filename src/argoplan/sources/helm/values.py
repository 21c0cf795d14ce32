"""An app's value files and file parameters: `$ref`, globs, URLs, and files that helm-secrets would decrypt."""

import re
from typing import NamedTuple

from argoplan.argocd.apps import split_secrets_url
from argoplan.argocd.globs import has_wildcard
from argoplan.argocd.versions import Feature, lacking
from argoplan.errors import ArgoplanError, Broken, NotEvaluated
from argoplan.manifests.dump import dump_yaml
from argoplan.manifests.values import Manifest, dig_text
from argoplan.model.paths import is_outside, join, join_rooted
from argoplan.sources.encrypted import STAND_IN, documents_with_stand_ins
from argoplan.sources.reader import Reader
from argoplan.sources.scope import Scope, Source

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):")


class ValueFile(NamedTuple):
    path: str  # A URL, if there is no reader.
    reader: Reader | None = None
    origin: Manifest | None = None  # The `ref` source that it comes from, if it does.
    encrypted: bool = False

    def content(self, scope: Scope) -> bytes:
        if self.reader is None:
            if self.encrypted:
                return STAND_IN.encode()
            assert scope.remotes
            download = scope.remotes.file(self.path)
            scope.private |= download.private
            return download.content
        scope.private |= self.reader.private
        if not self.encrypted:
            return self.reader.read(self.path)
        scope.unread.append((self.path, self.reader.content_id(self.path)))
        return "".join(map(dump_yaml, self.reader.parsed(self.path, documents_with_stand_ins)[:1])).encode()


def value_files(source: Source) -> list[ValueFile]:
    """In helm's order. A file counts at its first place, but a glob leaves out files that are also named."""
    options = source.section("helm")
    optional = bool(options.get("ignoreMissingValueFiles"))
    found: list[tuple[ValueFile, bool]] = []
    for text in options.get("valueFiles") or ():
        try:
            found += _find(source, text or "", optional=optional)
        except ArgoplanError as error:
            source.scope.fail(error)
    if len({file.path for file, _ in found}) == len(found):
        return [file for file, _ in found]
    named = {_identity(file) for file, from_glob in found if not from_glob}
    chosen: dict[object, ValueFile] = {}
    for file, from_glob in found:
        if not (from_glob and _identity(file) in named):
            chosen.setdefault(_identity(file), file)
    return list(chosen.values())


def file_parameters(source: Source) -> dict[str, ValueFile]:
    files = {}
    for parameter in source.section("helm").get("fileParameters") or ():
        name = dig_text(parameter, "name")
        try:
            if re.search(r"[=,]", re.sub(r"\\.", "", name)) or name.endswith("\\"):
                # Helm would take a part of it for the path of another file.
                raise Broken(f"the name of the file parameter {name!r} may not hold a bare = or comma")
            for file, _ in _find(source, dig_text(parameter, "path"), optional=False, globs=False):
                files[name] = file
        except ArgoplanError as error:
            source.scope.fail(error)
    return files


def _identity(file: ValueFile) -> object:
    return file.path, file.reader and file.reader.snapshot.id, file.encrypted


def _find(source: Source, text: str, *, optional: bool, globs: bool = True) -> list[tuple[ValueFile, bool]]:
    """Each file, and whether a glob found it. A listing gets nothing for files that are elsewhere."""
    origin, encrypted = None, False
    reader, folder, path = source.reader, source.folder, text
    if text.startswith("$") and source.scope.has_several:
        origin, reader = _referenced(source, text)
        folder, path = "", "/" + text.partition("/")[2]
        if reader and not source.has_files and "ARGOCD_APP_REVISION" in path:
            path = path[: path.index("$")] + "*"  # We do not know the revision yet, so any such file may be meant.
            reader.take(join("", path).rpartition("/")[0])
    path = source.expand(path)
    if ":" in path and (scheme := _SCHEME.match(path)):
        _check_scheme(source.scope, scheme[1].lower(), text)
        secret = split_secrets_url(path)
        if secret is None or not secret[0]:
            source.scope.ours.opaque = True
            return [(ValueFile(path, encrypted=secret is not None), False)]
        path, optional, encrypted = secret[0], optional or secret[1], True
    if reader is None:
        return []
    path = join_rooted(folder, path)
    if is_outside(path):
        raise Broken(f"the value file {text} is outside the repository")
    version = source.scope.settings.version
    from_glob = globs and has_wildcard(path) and version.has(Feature.VALUE_FILE_GLOBS)
    paths = list(map(reader.take, reader.glob(path, recursive=True))) if from_glob else [reader.take(path)]
    if from_glob:
        source.scope.facts.append(paths)  # Their order counts too.
    files = [(ValueFile(each, reader, origin, encrypted), from_glob) for each in paths if _is_there(reader, each)]
    if not files and not optional:
        if globs and has_wildcard(path) and not from_glob:
            raise Broken(f"the value file {path} does not exist: {lacking(version, 'globs in value files')}")
        raise Broken(f"the value file {path} {'matches no file' if from_glob else 'does not exist'}")
    return files


def _is_there(reader: Reader, path: str) -> bool:
    if reader.is_file(path):
        if "," in path or '"' in path:
            raise Broken(f"helm cannot take the value file {path}: its path holds a comma or a quote")
        return True
    if reader.snapshot.is_folder(path):
        raise Broken(f"the value file {path or '.'} is a folder")
    return False


def _check_scheme(scope: Scope, scheme: str, text: str) -> None:
    setting = scope.settings.config.get("helm.valuesFileSchemes")
    scope.facts.append((setting, scope.settings.closed_world))
    allowed = [word.strip().lower() for word in ("https,http" if setting is None else setting).split(",")]
    is_secret = scheme.partition("+")[0] == "secrets"
    presumed = is_secret and setting is None and not scope.settings.closed_world
    if scheme not in allowed and not presumed:
        raise Broken(f"the value file {text} has a URL scheme that helm.valuesFileSchemes does not allow")
    if scheme not in ("https", "http") and not is_secret:
        raise NotEvaluated(f"the value file {text} needs a helm plugin, and those are never run")


def _referenced(source: Source, text: str) -> tuple[Manifest, Reader | None]:
    scope = source.scope
    name = text.partition("/")[0]
    origin = scope.ref(name[1:])
    if origin is None:
        raise Broken(f"the value file {text} starts with {name}, but no other source has `ref: {name[1:]}`")
    if origin.get("chart"):
        raise Broken(f"the source with `ref: {name[1:]}` is a chart; only a git repository can be referred to")
    url, wanted = dig_text(origin, "repoURL"), dig_text(origin, "targetRevision")
    reader, revision = scope.checkout(url, wanted)
    own = dig_text(source.spec, "targetRevision")
    if wanted != own and not source.spec.get("chart") and _normal_url(url) == _normal_url(source.spec["repoURL"]):
        if not scope.remotes and (reader is None) != (source.reader is None):
            scope.ours.take("")  # Any commit parts the two.
        elif reader and source.reader and not _same_commit(reader, revision, source):
            raise Broken(f"{name} is at {wanted or 'HEAD'}, another commit than the chart's {own or 'HEAD'}")
    return origin, reader


def _same_commit(reader: Reader, revision: str, source: Source) -> bool:
    if reader.snapshot.id != source.files.snapshot.id:
        return False
    return reader.ours or source.files.ours or revision == source.revision


def _normal_url(url: str) -> str:
    return url.strip().lower().removesuffix(".git")
