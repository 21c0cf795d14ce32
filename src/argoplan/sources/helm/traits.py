"""What a chart's text says about how it may behave. A mention is enough: these err on the side of yes."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Flag, auto
from typing import TYPE_CHECKING, Any

from argoplan.errors import Broken
from argoplan.git.snapshot import Snapshot
from argoplan.gotemplate import sprig
from argoplan.sources.reader import Memo, Reader

if TYPE_CHECKING:
    from argoplan.remote.remotes import Chart

# They are compiled on first use: a plan that renders nothing needs none.
_RANDOM = rb"rand(?:Alpha|Numeric|Ascii|Bytes|Int)|uuidv4|gen(?:CA|PrivateKey|SelfSignedCert|SignedCert)|encryptAES"
# Everyday words count only inside an action. `keys` and `values` follow the random order of a Go map.
_ACTION = rb"""\{\{(?!-?\s*/\*)(?:"(?:\\.|[^"\\\n])*+"|[^}]|\}(?!\}))*+"""
_UNSTABLE_WORD = rb"""(?<![\w.$"/-])(?:%s|values(?=\s+[.$(]))\b""" % "|".join(sorted(sprig.VOLATILE)).encode()
_KEYS = rb"""(?s)(?<![\w.$"/-])keys\b(?!.*sortAlpha)"""
_QUOTED = rb'"(?:\\.|[^"\\\n{])*+"'
_DEEPEST_ARCHIVE = 8


class Trait(Flag):
    NONE = 0
    CAPABILITIES = auto()
    VOLATILE = auto()  # It reads the clock or draws random values.
    TPL = auto()  # It may run its values as templates.
    OUTSIDE_SCHEMA = auto()  # To check its values, helm would open a URL or a file outside the chart.
    UNKNOWN = CAPABILITIES | TPL


def of_text(text: bytes) -> Trait:
    traits = Trait.CAPABILITIES if b"Capabilities" in text else Trait.NONE
    if b"{{" not in text:
        return traits
    if re.search(rb"\btpl\b", text):
        traits |= Trait.TPL
    if re.search(_RANDOM, text) or any(map(_is_unstable, re.findall(_ACTION, text))):
        traits |= Trait.VOLATILE
    return traits


def of_files(reader: Reader, paths: Iterable[str]) -> Trait:
    """Of files and whole folders."""
    return _of_snapshot(reader.snapshot, paths, 0)


def of_pulled(chart: "Chart", memo: Memo) -> Trait:
    return memo.get((of_pulled, chart.digest), lambda: _of_archive(chart.archive, 0))


def unpacked(archive: bytes) -> Snapshot:
    from argoplan.remote.archives import Archive

    return Archive(archive, "the archive").snapshot()


def _of_snapshot(snapshot: Snapshot, paths: Iterable[str], depth: int) -> Trait:
    files = [file for path in paths for file in snapshot.files(path) or [path]]
    files = [file for file in files if not file.endswith((".md", "/NOTES.txt"))]
    traits = Trait.NONE if set(files).isdisjoint(snapshot.submodules()) else Trait.UNKNOWN
    for file, content in zip(files, snapshot.read_many(files), strict=True):
        if content is None:
            continue
        if file.endswith(".tgz"):
            traits |= _of_archive(content, depth + 1)
        elif file.endswith("values.schema.json"):
            traits |= Trait.OUTSIDE_SCHEMA if _refers_outside(content) else Trait.NONE
        else:
            traits |= of_text(content)
    return traits


def _of_archive(archive: bytes, depth: int) -> Trait:
    """What we cannot open may do anything."""
    with suppress(Broken):
        if depth <= _DEEPEST_ARCHIVE:
            return _of_snapshot(unpacked(archive), [""], depth)
    return ~Trait.NONE


def _is_unstable(action: bytes) -> bool:
    code = re.sub(_QUOTED, b'""', action)
    return bool(re.search(_UNSTABLE_WORD, code) or re.search(_KEYS, code))


def _refers_outside(schema: bytes) -> bool:
    try:
        return any(_outside_references(json.loads(schema.decode(errors="replace"))))
    except ValueError:
        return False  # Helm refuses it too.
    except RecursionError:
        return True


def _outside_references(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _outside_references(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(item, str):
                yield from _outside_references(item)
            elif key == "$schema":
                if not re.fullmatch(r"https?://json-schema\.org/(?:draft-0[467]/|draft/20\d\d-\d\d/)?schema#?", item):
                    yield item
            elif key in ("$ref", "$dynamicRef", "$recursiveRef") and not item.startswith("#"):
                yield item
