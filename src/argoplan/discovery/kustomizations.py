"""Which kustomization names which file or folder. Only those that may matter are parsed."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from msgspec import Struct

from argoplan.discovery.survey import Survey
from argoplan.errors import Broken
from argoplan.git.snapshot import Snapshot
from argoplan.manifests.load import load_first
from argoplan.manifests.values import dig_list, dig_text
from argoplan.model.paths import KUSTOMIZATION_NAMES, ancestors, folder_of, join, join_rooted, reachable

_WORD = re.compile(rb"""[^\s/"',:=#\[\]{}]+""")
_ENDS_UPWARDS = re.compile(rb"""\.\.(?:/\.?)?(?:[\s"',\]]|$)""")
_MAX_PATH = 4096


class Kustomization(Struct, frozen=True):
    """Paths count from the top of the repository, with links followed. What is remote or absent is left out."""

    resources: tuple[str, ...] = ()
    references: frozenset[str] = frozenset()  # Resources, components, patches, and any other file that it names.
    is_component: bool = False
    chart_names: tuple[str, ...] = ()


def kustomization_file(snapshot: Snapshot, folder: str) -> str | None:
    return next((path for name in KUSTOMIZATION_NAMES if snapshot.entry(path := join(folder, name))), None)


def read_kustomization(snapshot: Snapshot, folder: str) -> Kustomization:
    """Of one that does not parse, every word that names a file counts: what it lists must not turn into roots."""
    try:
        text = snapshot.read(kustomization_file(snapshot, folder) or folder) or b""
    except Broken:
        return Kustomization()
    try:
        value = load_first(text)
    except Broken:
        words = re.findall(r"""[^\s"',\[\]{}]+""", re.sub("#.*", "", text.decode(errors="replace")))
        return Kustomization(references=frozenset(_existing(snapshot, folder, words)))
    resources = [*dig_list(value, "resources"), *dig_list(value, "bases")]
    folders = tuple(_existing(snapshot, folder, [*resources, *dig_list(value, "components")]))
    files = (path for path in _existing(snapshot, folder, _strings(value)) if not snapshot.is_folder(path))
    charts = tuple(dig_text(chart, "name") for chart in dig_list(value, "helmCharts"))
    home = dig_text(value, "helmGlobals", "chartHome") or "charts"
    return Kustomization(
        resources=tuple(_existing(snapshot, folder, resources)),
        references=frozenset((*folders, *files, *_existing(snapshot, folder, (f"{home}/{name}" for name in charts)))),
        is_component=dig_text(value, "kind") == "Component",
        chart_names=charts,
    )


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value.rpartition("=")[2]  # A generator's files may be written KEY=PATH.
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _existing(snapshot: Snapshot, folder: str, names: Iterable[Any]) -> Iterator[str]:
    for name in names:
        if isinstance(name, str) and 0 < len(name) < _MAX_PATH and "\n" not in name:
            try:
                path = snapshot.resolve(join_rooted(folder, name)).path
            except Broken:
                continue
            if path != folder and snapshot.entry(path):
                yield path


class Kustomizations:
    """Those of one snapshot, each known by its folder."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._read: dict[str, Kustomization] = {}
        self._users: dict[str, list[str]] = {}
        self.files = {
            folder_of(path): path
            for path in survey.snapshot.files()
            if path.endswith(KUSTOMIZATION_NAMES) and path.rpartition("/")[2] in KUSTOMIZATION_NAMES
        }

    def __getitem__(self, folder: str) -> Kustomization:
        if folder not in self._read:
            self._read[folder] = read_kustomization(self._survey.snapshot, folder)
        return self._read[folder]

    def users(self, path: str) -> list[str]:
        """The kustomizations that name this file or folder."""
        if path not in self._users:
            names = [path, *self.links.get(path, ())]
            suspects = {folder for name in names for folder in self.mentioning(name)}
            if path in self.files:  # `..` names a folder without its name.
                suspects.update(self._climbing.get(path, ()))
            self._users[path] = sorted(folder for folder in suspects if path in self[folder].references)
        return self._users[path]

    def mentioning(self, path: str) -> list[str]:
        """The kustomizations whose text, comments included, has the last word of this path."""
        words = _WORD.findall(path.encode(errors="surrogateescape"))
        return self._by_word.get(words[-1], []) if words else []

    def reaching(self, paths: Iterable[str]) -> set[str]:
        """The kustomizations that lead to one of these, at any depth."""
        return reachable(paths, self.users)

    def reached_from(self, folder: str) -> set[str]:
        """All that a kustomization leads to, at any depth."""
        return reachable([folder], lambda path: self[path].references if path in self.files else ())

    @cached_property
    def _by_word(self) -> dict[bytes, list[str]]:
        index: dict[bytes, list[str]] = {}
        for path, text in self._survey.texts(self.files.values()):
            folder = folder_of(path)
            for word in set(_WORD.findall(text)):
                index.setdefault(word, []).append(folder)
        return index

    @cached_property
    def _climbing(self) -> dict[str, list[str]]:
        """Those that have `..` as the end of a path, by each folder above them."""
        index: dict[str, list[str]] = {}
        for path, text in self._survey.texts(self.files[folder] for folder in self._by_word.get(b"..", ())):
            for above in ancestors(folder_of(path)) if _ENDS_UPWARDS.search(text) else ():
                index.setdefault(above, []).append(folder_of(path))
        return index

    @cached_property
    def links(self) -> dict[str, list[str]]:
        """By what they point at."""
        links: dict[str, list[str]] = {}
        for link in self._survey.snapshot.symlinks():
            for target in _existing(self._survey.snapshot, "", [link]):
                links.setdefault(target, []).append(link)
        return links
