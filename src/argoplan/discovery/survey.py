"""One pass over a snapshot that says, by cheap tests of bytes and names, which files are worth parsing."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from enum import IntEnum, auto
from functools import cached_property, lru_cache

from msgspec import Struct

from argoplan.errors import Broken
from argoplan.git.snapshot import Mode, Snapshot, snapshot_of
from argoplan.model.paths import join, with_folders

_ASIDE = re.compile(
    r"\.?(?:tests?|testing|tests?[-_]?(?:data|cases|files|fixtures|manifests)|examples?|hack|excluded?|dump|archived?s?(?:[-_.].*)?)",
    re.IGNORECASE,
)
_TEST_STAGES = ("test", "testing")
_OTHER_STAGES = ("dev", "development", "qa", "uat", "acc", "stage", "staging", "preprod", "prod", "production", "live")


class Mark(IntEnum):
    """What a file seems to hold. A mark may be wrong, so parse the file to be sure."""

    MANIFEST = auto()
    CRD = auto()
    POLICY = auto()  # A ValidatingAdmissionPolicy or its binding.
    INSTALL = auto()  # Argo CD's chart, manifests, image or operator.
    ARGO = auto()  # Anything of Argo CD's; all the marks below come with this one.
    APPS = auto()  # An Application or an ApplicationSet.
    APP_VALUES = auto()  # Chart values that list them.
    ACCESS = auto()  # An AppProject, or the Secret of a cluster or a repository.
    SETTINGS = auto()  # argocd-cm, argocd-cmd-params-cm or a plugin, in any form.


_INSTALLS = (b"argo-cd", b"argoproj/argocd", b"ArgoCD", b'module "')
_KIND = rb"""kind["']?\s*[:=]\s*(?:[!&]\S{1,64}\s+)?["']?"""
_APP_KIND = re.compile(_KIND + rb"Application(?:Set)?\b")
_PROJECT_KIND = re.compile(_KIND + rb"AppProject\b")
_SETTING_KIND = re.compile(_KIND + rb"(?:ArgoCD|ConfigManagementPlugin)\b")
_COMPUTED_KIND = re.compile(rb"""kind["']?\s*[:=]\s*["']?[{$*a-z]""")
_ANY_KIND = re.compile(rb"App(?:lication(?:Set)?|Project)\b")
_GROUP = re.compile(rb"argoproj\.io(?<![.\w]argoproj\.io)")  # Not argocd.argoproj.io/hook, which any workload has.
_APP_VALUES = re.compile(rb"""pplication(?:[sS]et)?s["']?:""")
_CHART_SETTINGS = re.compile(rb"""[\s{"'](?:cm|params|cmp)["']?:""")

_KEPT_BYTES = 16 * 1024  # A larger file is read again when it is needed, which bounds the memory.
_FEW_FILES = 256


def _marks(text: bytes) -> frozenset[Mark]:
    marks = set()
    if b"kind" in text:
        if b"apiVersion" in text:
            marks.add(Mark.MANIFEST)
        if b"CustomResourceDefinition" in text:
            marks.add(Mark.CRD)
        if b"ValidatingAdmissionPolicy" in text:
            marks.add(Mark.POLICY)
    if b"argo" in text and any(word in text for word in _INSTALLS):
        marks.add(Mark.INSTALL)
    argo = _argo_marks(text)
    return frozenset(marks | argo | {Mark.ARGO} if argo else marks)


def _argo_marks(text: bytes) -> set[Mark]:
    marks = set()
    if b"pplication" in text:
        if _APP_KIND.search(text) and (b"argoproj" in text or b"repoURL" in text):
            marks.add(Mark.APPS)
        if _APP_VALUES.search(text):
            marks.add(Mark.APP_VALUES)
    if b"configs" in text and _CHART_SETTINGS.search(text):
        marks.add(Mark.SETTINGS)
    if b"argo" not in text:
        return marks
    if b"argocd-cm" in text or _SETTING_KIND.search(text):
        marks.add(Mark.SETTINGS)
    if b"argocd.argoproj.io/secret-type" in text or _PROJECT_KIND.search(text):
        marks.add(Mark.ACCESS)
    if b"argo-cd" in text or (_GROUP.search(text) and (_ANY_KIND.search(text) or _COMPUTED_KIND.search(text))):
        marks.add(Mark.ARGO)
    return marks


class _Content(Struct, frozen=True):
    marks: frozenset[Mark]
    text: bytes | None


# By content id, so that the second side reads only what differs.
_contents: dict[str, _Content] = {}
_not_text: set[tuple[str, str]] = set()
_naming: dict[tuple[bytes, ...], dict[str, bool]] = {}


class Survey:
    """Of the regular text files of one snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._below: dict[str, list[bytes]] = {}
        entries = ((path, snapshot.entry(path)) for path in snapshot.files())
        regular = (Mode.FILE, Mode.EXECUTABLE)
        ids = {path: entry.id for path, entry in entries if entry and entry.mode in regular}
        unread = [path for path, key in ids.items() if key not in _contents and (path, key) not in _not_text]
        for path, text in self._read(unread):
            if ids[path] not in _contents:
                _contents[ids[path]] = _Content(_marks(text), text if len(text) <= _KEPT_BYTES else None)
        _not_text.update((path, ids[path]) for path in unread if ids[path] not in _contents)
        self._ids = {path: key for path, key in ids.items() if key in _contents}

    @cached_property
    def argo_files(self) -> frozenset[str]:
        """The files that mention an Argo CD kind, setting or cluster Secret, in any spelling."""
        return frozenset(self.marked(Mark.ARGO))

    @cached_property
    def argo_paths(self) -> frozenset[str]:
        """Those files, and the folders above them."""
        return with_folders(self.argo_files)

    def texts_below(self, paths: Iterable[str]) -> list[bytes]:
        """Of these files, and of all in these folders."""
        found = []
        for path in paths:
            if path not in self._below:
                self._below[path] = [text for _, text in self.texts([path, *self.snapshot.files(path)])]
            found += self._below[path]
        return found

    def marked(self, mark: Mark) -> list[str]:
        """Sorted."""
        return sorted(path for marks, paths in self._by_marks.items() if mark in marks for path in paths)

    def files_naming(self, texts: Sequence[str]) -> frozenset[str]:
        """The files that contain one of these strings, in any case."""
        needles = tuple(text.encode(errors="surrogateescape").lower() for text in texts)
        known = _naming.setdefault(needles, {})
        for path, text in self.texts(path for path, key in self._ids.items() if key not in known):
            known[self._ids[path]] = any(map(text.lower().__contains__, needles))
        return frozenset(path for path, key in self._ids.items() if known.get(key))

    def texts(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Those of these files that are text, as UTF-8, in no set order."""
        large = []
        for path in paths:
            if path in self._ids:
                if (text := _contents[self._ids[path]].text) is None:
                    large.append(path)
                else:
                    yield path, text
        yield from self._read(large)

    def content_id(self, path: str) -> str:
        return self._ids[path]

    @cached_property
    def _by_marks(self) -> dict[frozenset[Mark], list[str]]:
        grouped: dict[frozenset[Mark], list[str]] = {}
        for path, key in self._ids.items():
            grouped.setdefault(_contents[key].marks, []).append(path)
        return grouped

    def _read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        if len(paths) <= _FEW_FILES:
            with suppress(Broken):  # One is past the limit on size; the pass over all files leaves that one out.
                contents = zip(paths, self.snapshot.read_many(paths) if paths else (), strict=True)
                return snapshot_of({path: content or b"" for path, content in contents}).texts()
        wanted = set(paths)
        return (found for found in self.snapshot.texts() if found[0] in wanted)


@lru_cache(maxsize=8)
def survey(snapshot: Snapshot) -> Survey:
    return Survey(snapshot)


def aside_folder(folder: str, snapshot: Snapshot) -> str | None:
    """The folder of tests, examples or the like that this one is in. `test` beside `prod` is an environment."""
    above = ""
    for name in folder.split("/"):
        is_stage = name in _TEST_STAGES and any(snapshot.is_folder(join(above, other)) for other in _OTHER_STAGES)
        above = f"{above}/{name}".lstrip("/")
        if _ASIDE.fullmatch(name) and not is_stage:
            return above
    return None
