"""Which files of this repository a set may depend on, for one that we cannot expand."""

import posixpath
import re
from collections.abc import Iterator

from argoplan.argocd.apps import ApplicationSet, Nested, generators_in, helm_files
from argoplan.git.side import Side
from argoplan.manifests.values import Manifest, dig_list, dig_map, dig_text

Known = dict[str, set[str]]  # What a parameter may be, by its dotted name.

_UNKNOWN = "\0"  # Stands for text that a template, a variable or a wildcard decides.
_LEADING_TAG = re.compile(r"\{\{-?\s*\$?\.?([\w.-]*\w)\s*-?\}\}")
_UNDECIDED = re.compile(r"\{\{.*?(?:\}\}|\Z)|\$\{?\w+\}?|[*?\[{\\]+", re.DOTALL)
_PATCHED_PATHS = re.compile(r"\b(?:path|valueFiles|fileParameters|sources|components)\b\"?:")


def watched_prefixes(appset: ApplicationSet, side: Side) -> frozenset[str]:
    """Starts of repository paths, as strings; "" means anything. The set's shape is not trusted."""
    paths: set[str] = set()
    for entry in appset.generators:
        generators = list(generators_in(entry))
        known = _known_parameters(generators)
        for kind, spec, _ in generators:
            if kind == "git" and _may_follow(spec, "revision", side, known):
                paths.update(_generator_paths(spec, known))
        overrides = [dig_map(spec, "template") for _, spec, parents in generators if not parents]
        for template in (appset.template, *overrides):
            sources = _sources(template, appset.template)
            for source in sources:
                if _may_follow(source, "targetRevision", side, known):
                    paths.update(_source_paths(source, known))
                    if _PATCHED_PATHS.search(dig_text(appset.spec, "templatePatch")):
                        paths.add(_UNKNOWN)
                paths.update(_referenced_files(source, sources, side, known))
    if "repoURL" in dig_text(appset.spec, "templatePatch"):
        paths.add(_UNKNOWN)
    return frozenset(path.partition(_UNKNOWN)[0] for path in paths)


def _known_parameters(generators: list[Nested]) -> Known:
    """The strings of lists that no merge overrides, and the folders of git generators."""
    known: Known = {}
    for kind, spec, parents in generators:
        if kind == "list" and "merge" not in parents and "elementsYaml" not in spec:
            elements = [element for element in dig_list(spec, "elements") if isinstance(element, dict)]
            for name in elements[0] if elements else ():
                if all(isinstance(element.get(name), str) for element in elements):
                    known.setdefault(name, set()).update(element[name] for element in elements)
        elif kind == "git":
            folders = _patterns(spec, "directories") or map(_folder_of, _patterns(spec, "files"))
            name = f"{dig_text(spec, 'pathParamPrefix')}.path".lstrip(".")
            known[f"{name}.path"] = known.setdefault(name, set())
            known[name].update(folders)
    return known


def _folder_of(pattern: str) -> str:
    """A wildcard in a file's name may cross slashes, and a name with no extension may be a folder."""
    folder, name = posixpath.split(pattern)
    return folder if "." in name and not _UNDECIDED.search(name) else posixpath.join(folder, "*")


def _patterns(spec: Manifest, section: str) -> list[str]:
    items = [item for item in dig_list(spec, section) if isinstance(item, dict) and item.get("exclude") is not True]
    return [dig_text(item, "path") for item in items]


def _readings(text: str, known: Known) -> set[str]:
    """What a text may come to, as far as its first tag is a known parameter."""
    tag = _LEADING_TAG.match(text)
    if tag and tag[1] in known:
        return {_UNDECIDED.sub(_UNKNOWN, start + text[tag.end() :]) for start in known[tag[1]]}
    return {_UNDECIDED.sub(_UNKNOWN, text)}


def _may_follow(source: Manifest, revision_key: str, side: Side, known: Known) -> bool:
    urls, revisions = (_readings(dig_text(source, key), known) for key in ("repoURL", revision_key))
    if "{{" not in dig_text(source, revision_key):
        revisions = {dig_text(source, revision_key)}  # A range's `*` is no wildcard of ours.
    return any(
        side.follows(side.url if _UNKNOWN in url else url, side.branch if _UNKNOWN in revision else revision)
        for url in urls
        for revision in revisions
    )


def _sources(template: Manifest, base: Manifest) -> list[Manifest]:
    spec = dig_map(template, "spec")
    several = [source for source in dig_list(spec, "sources") if isinstance(source, dict)]
    single = dig_map(spec, "sourceHydrator", "drySource") or dig_map(spec, "source")
    inherited = dig_map(base, "spec", "source") | {key: value for key, value in single.items() if value}
    return several or ([inherited] if single else [])


def _generator_paths(spec: Manifest, known: Known) -> Iterator[str]:
    folders = _patterns(spec, "directories")
    for pattern in folders or _patterns(spec, "files"):
        for reading in _readings(pattern, known):
            yield _from_root(reading, is_folder=bool(folders))


def _source_paths(source: Manifest, known: Known) -> Iterator[str]:
    path = dig_text(source, "path")
    if not path:
        return  # A chart from a chart repository, or a source that only lends its files.
    for folder in _readings(path, known):
        yield _from_root(folder, is_folder=True)
        for file in _files_named(source):
            if not file.startswith("$") and "://" not in file:
                yield from (_from_root(posixpath.join(folder, reading)) for reading in _readings(file, known))


def _referenced_files(source: Manifest, sources: list[Manifest], side: Side, known: Known) -> Iterator[str]:
    """Value files of the form `$NAME/path`, where the source with that `ref` may be this repository."""
    lenders = {dig_text(other, "ref") for other in sources if _may_follow(other, "targetRevision", side, known)} - {""}
    for file in _files_named(source):
        name, _, path = file.partition("/")
        if lenders and file.startswith("{{"):
            yield _UNKNOWN
        elif name.startswith("$") and any(name[1:] == lender or "{{" in name + lender for lender in lenders):
            yield from map(_from_root, _readings(path, known))


def _files_named(source: Manifest) -> list[str]:
    files = [*helm_files(source), *dig_list(source, "kustomize", "components")]
    return [file for file in files if file and isinstance(file, str)]


def _from_root(path: str, *, is_folder: bool = False) -> str:
    normal = posixpath.normpath(f"/{path.lstrip('/')}")[1:]
    return f"{normal}/" if is_folder and normal else normal
