"""The APIs that a chart's text asks about with `.Capabilities.APIVersions.Has`."""

import re
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from argoplan.manifests.identity import ARGO_GROUP
from argoplan.sources.capabilities import Capabilities
from argoplan.sources.helm.traits import ACTION, contents, pulled_contents
from argoplan.sources.reader import Memo, Reader

if TYPE_CHECKING:
    from argoplan.remote.remotes import Chart

# A group with no dot is Kubernetes' own.
_API = rb"[a-z0-9-]++(?:\.[a-z0-9-]++)++/v\d\w*+(?:/\w++)?"
_QUOTED_API = rb"""["`](%s)\\?["`]""" % _API
_LITERAL_QUESTION = rb"""\.Has\s+\\?["`][^"`]*+["`]"""


class _Questions(NamedTuple):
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
    parts += [memo.get((_of_files, each.digest()), partial(_of_files, each)) for each in readers]
    parts += [memo.get((_of_pulled, each.digest), partial(_of_pulled, each)) for each in pulled]
    asked = {api for part in parts for api in part.direct}
    if any(part.is_indirect for part in parts):
        variables = {word for part in parts for word in part.variables}
        asked.update(api for part in parts for api in part.spelled_out)
        asked.update(api for part in parts for key, api in part.values if key in variables)
    # The version of Kubernetes answers for its own groups. Argo CD shares its group with Rollouts and Workflows.
    own_groups = {api.partition("/")[0] for api in cluster.built_in} - {ARGO_GROUP}
    return {api for api in asked.difference(cluster.built_in, cluster.added) if api.partition("/")[0] not in own_groups}


def _of_files(reader: Reader) -> _Questions:
    return _questions_in(text for _, text in contents(reader.snapshot, reader.found))


def _of_pulled(chart: "Chart") -> _Questions:
    return _questions_in(text for _, text in pulled_contents(chart))


def _decoded(words: set[bytes]) -> frozenset[str]:
    return frozenset(word.decode() for word in words)
