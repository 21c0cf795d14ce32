"""What a chart's text says about how it may behave. A mention is enough: these err on the side of yes."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from enum import Flag, auto
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from argoplan.errors import Broken
from argoplan.git.snapshot import Snapshot, snapshot_of
from argoplan.gotemplate import sprig
from argoplan.manifests.identity import ARGO_GROUP
from argoplan.sources.capabilities import Capabilities
from argoplan.sources.reader import Memo, Reader

if TYPE_CHECKING:
    from argoplan.remote.remotes import Chart

# They are compiled on first use: a plan that renders nothing needs none.
_RANDOM = rb"rand(?:Alpha|Numeric|Ascii|Bytes|Int)|gen(?:CA|PrivateKey|SelfSignedCert|SignedCert)|encryptAES"
# Everyday words count only inside an action. `keys` and `values` follow the random order of a Go map.
ACTION = rb"""\{\{(?!-?\s*/\*)(?:\\"|`[^`]*+`|"(?:\\.|[^"\\\n])*+"|[^}]|\}(?!\}))*+"""
_UNSTABLE_WORD = rb"""(?<![\w.$"/-])(?:%s|values(?=\s+[.$(]))\b""" % "|".join(sorted(sprig.VOLATILE)).encode()
_KEYS = rb"""(?s)(?<![\w.$"/-])keys\b(?!.*sortAlpha)"""
_QUOTED = rb'"(?:\\.|[^"\\\n{])*+"'
DEEPEST_ARCHIVE = 8

# A group with no dot is Kubernetes' own.
_API = rb"[a-z0-9-]++(?:\.[a-z0-9-]++)++/v\d\w*+(?:/\w++)?"
_QUOTED_API = rb"""["`](%s)\\?["`]""" % _API
_LITERAL_QUESTION = rb"""\.Has\s+\\?["`][^"`]*+["`]"""


class Trait(Flag):
    NONE = 0
    CAPABILITIES = auto()
    VOLATILE = auto()  # It reads the clock or draws random values.
    SALTED = auto()  # It gives arguments to a random function, so an edit to them hides in the random result.
    TPL = auto()  # It may run its values as templates.
    OUTSIDE_SCHEMA = auto()  # To check its values, helm would open a URL or a file outside the chart.
    UNKNOWN = CAPABILITIES | TPL


def of_text(text: bytes) -> Trait:
    traits = Trait.CAPABILITIES if b"Capabilities" in text else Trait.NONE
    if b"{{" not in text:
        return traits
    if re.search(rb"\btpl\b", text):
        traits |= Trait.TPL
    unstable = list(filter(_is_unstable, re.findall(ACTION, text)))
    if re.search(_RANDOM, text) or re.search(rb"\b(?:htpasswd|bcrypt|shuffle)\b", b" ".join(unstable)):
        traits |= Trait.VOLATILE | Trait.SALTED
    elif unstable or b"uuidv4" in text:
        traits |= Trait.VOLATILE
    return traits


def of_files(reader: Reader, paths: Collection[str]) -> Trait:
    """Of files and whole folders."""
    snapshot = reader.snapshot
    has_submodule = any(snapshot.submodules(path) or path in snapshot.submodules() for path in paths)
    return _of_contents(contents(snapshot, paths)) | (Trait.UNKNOWN if has_submodule else Trait.NONE)


def of_pulled(chart: "Chart", memo: Memo) -> Trait:
    return memo.get((of_pulled, chart.digest), lambda: _of_contents(pulled_contents(chart)))


def unpacked(archive: bytes) -> Snapshot:
    from argoplan.remote.archives import Archive

    return Archive(archive, "the archive").snapshot()


def contents(snapshot: Snapshot, paths: Iterable[str], depth: int = 0) -> Iterator[tuple[str, bytes]]:
    """The files that can shape a render, those in archives too. An archive that cannot be opened comes as it is."""
    files = [file for path in paths for file in snapshot.files(path) or [path]]
    files = [file for file in files if not file.endswith((".md", "/NOTES.txt"))]
    for file, content in zip(files, snapshot.read_many(files), strict=True):
        if content is None:
            continue
        if file.endswith(".tgz") and depth < DEEPEST_ARCHIVE:
            with suppress(Broken):
                yield from contents(unpacked(content), [""], depth + 1)
                continue
        yield file, content


def pulled_contents(chart: "Chart") -> Iterator[tuple[str, bytes]]:
    """From the whole archive, which is what helm is given."""
    return contents(snapshot_of({"chart.tgz": chart.archive}, {}), [""])


def _of_contents(files: Iterable[tuple[str, bytes]]) -> Trait:
    traits = Trait.NONE
    for file, content in files:
        if file.endswith(".tgz"):
            return ~Trait.NONE  # What we cannot open may do anything.
        if file.endswith("values.schema.json"):
            traits |= Trait.OUTSIDE_SCHEMA if _refers_outside(content) else Trait.NONE
        else:
            traits |= of_text(content)
    return traits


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


class _Questions(NamedTuple):
    """The APIs that a text asks about with `.Capabilities.APIVersions.Has`."""

    direct: frozenset[str]
    # Where `Has` is given a variable, as in a helper, any API that an action spells out may be what it gets.
    is_indirect: bool
    spelled_out: frozenset[str]
    variables: frozenset[str]  # The keys of the values that such questions are given.
    values: frozenset[tuple[str, str]]  # Keys that are set to an API, and that API.


def _questions_in(texts: Iterable[bytes]) -> _Questions:
    direct, spelled_out, variables, values = set(), set(), set(), set()
    for text in texts:
        if b"/v" in text:
            values.update(re.findall(rb"""\b(\w++)["']?[:=] *["']?(%s)""" % _API, text))
        elif b"APIVersions" not in text and b".Has" not in text:
            continue
        for action in re.findall(ACTION, text):
            spelled_out.update(re.findall(_QUOTED_API, action))
            if b"APIVersions" in action or re.search(rb"\.Has\b", action):
                literals = re.findall(_LITERAL_QUESTION, action)
                direct.update(re.findall(_QUOTED_API, b" ".join(literals)))
                if len(literals) < max(1, len(re.findall(rb"\.Has\b", action))):
                    variables.update([b"", *re.findall(rb"\.Values[\w.]*\.(\w++)", action)])
    pairs = frozenset((key.decode(), api.decode()) for key, api in values)
    return _Questions(_decoded(direct), bool(variables), _decoded(spelled_out), _decoded(variables), pairs)


def assumed_absent(
    cluster: Capabilities, readers: Iterable[Reader], pulled: Iterable["Chart"], texts: Iterable[bytes], memo: Memo
) -> set[str]:
    """What a chart, its dependencies and its values ask about, and nothing answers."""
    if cluster.is_complete:
        return set()
    parts = [_questions_in(texts)]
    parts += [memo.get((_questions_of_files, each.digest()), partial(_questions_of_files, each)) for each in readers]
    parts += [memo.get((_questions_of_pulled, each.digest), partial(_questions_of_pulled, each)) for each in pulled]
    asked = {api for part in parts for api in part.direct}
    if any(part.is_indirect for part in parts):
        variables = {word for part in parts for word in part.variables}
        asked.update(api for part in parts for api in part.spelled_out)
        asked.update(api for part in parts for key, api in part.values if key in variables)
    # The version of Kubernetes answers for its own groups. Argo CD shares its group with Rollouts and Workflows.
    own_groups = {api.partition("/")[0] for api in cluster.built_in} - {ARGO_GROUP}
    return {api for api in asked.difference(cluster.built_in, cluster.added) if api.partition("/")[0] not in own_groups}


def _questions_of_files(reader: Reader) -> _Questions:
    return _questions_in(text for _, text in contents(reader.snapshot, reader.found))


def _questions_of_pulled(chart: "Chart") -> _Questions:
    return _questions_in(text for _, text in pulled_contents(chart))


def _decoded(words: set[bytes]) -> frozenset[str]:
    return frozenset(word.decode() for word in words)
