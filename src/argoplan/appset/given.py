"""The parameters file, which stands in for the services that some generators ask. docs/applicationsets.md has it."""

from collections.abc import Mapping
from typing import Any, NoReturn

from argoplan.errors import ConfigError, NotEvaluated
from argoplan.gotemplate import format_value
from argoplan.manifests.values import dig

Entry = dict[str, Any]

_ONLY_FOR = "only-for"
_LISTS = ("labels", "paths")
# The keys that an entry may have; the first is required. A plugin's and a cluster decision's are free.
_KEYS = {
    "pullRequest": ("number", "branch", "target_branch", "head_sha", "title", "author", "labels"),
    "scmProvider": ("repository", "organization", "repository_id", "url", "branch", "sha", "labels", "paths"),
}
_EXAMPLES = {
    "pullRequest": "{number: 1, branch: BRANCH, target_branch: main, head_sha: SHA}",
    "scmProvider": "{repository: NAME, url: URL, branch: main}",
    "plugin": "{PARAMETER: VALUE}",
    "clusterDecisionResource": "{name: CLUSTER}",
}


class GivenParameters:
    """Raises ConfigError if the file is malformed."""

    def __init__(self, parsed: Mapping[str, Any]) -> None:
        if not isinstance(parsed, Mapping):
            _refuse("the file", "must be a map from the names of ApplicationSets to their generators")
        for name, generators in parsed.items():
            if not isinstance(generators, dict):
                _refuse(name, f"must be a map with any of {', '.join(_EXAMPLES)}")
            for kind, entries in generators.items():
                _check_entries(entries, kind, f"{name}.{kind}")
        self._sets = parsed

    def entries(self, set_name: str, kind: str, generator: Mapping[str, Any]) -> list[Entry]:
        """Those for this generator, less their `only-for`. Raises NotEvaluated if the file has no list for it."""
        entries = self._sets.get(set_name, {}).get(kind)
        if entries is None:
            raise NotEvaluated(
                f"its {kind} generator asks a service that argoplan does not. Give its results in a file that "
                f"`parameters-file` names, or [] for none:\n{set_name}:\n  {kind}:\n    - {_EXAMPLES[kind]}",
                setting="parameters-file",
            )
        return [
            {key: value for key, value in entry.items() if key != _ONLY_FOR}
            for entry in entries
            if all(
                format_value(dig(generator, *field.split("."))) == format_value(wanted)
                for field, wanted in entry.get(_ONLY_FOR, {}).items()
            )
        ]


def _check_entries(entries: Any, kind: str, where: str) -> None:
    if kind not in _EXAMPLES:
        _refuse(where, f"is not one of {', '.join(_EXAMPLES)}")
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        _refuse(where, "must be a list of maps")
    for index, entry in enumerate(entries):
        if not isinstance(entry.get(_ONLY_FOR, {}), dict):
            _refuse(f"{where}[{index}].{_ONLY_FOR}", "must be a map from the generator's fields to their values")
        if kind in _KEYS:
            _check_keys(entry, _KEYS[kind], f"{where}[{index}]")
        elif kind == "clusterDecisionResource" and not isinstance(entry.get("name"), str):
            _refuse(f"{where}[{index}].name", "must be the name of a cluster")


def _check_keys(entry: Entry, keys: tuple[str, ...], where: str) -> None:
    if keys[0] not in entry:
        _refuse(f"{where}.{keys[0]}", "is required")
    for key, value in entry.items():
        if key in _LISTS and key in keys:
            if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
                _refuse(f"{where}.{key}", "must be a list of strings")
        elif key in keys:
            if not isinstance(value, str) and not (type(value) is int and key in ("number", "repository_id")):
                _refuse(f"{where}.{key}", "must be a string: quote it")
        elif key != _ONLY_FOR:
            _refuse(f"{where}.{key}", f"is not one of {', '.join((*keys, _ONLY_FOR))}")


def _refuse(where: str, complaint: str) -> NoReturn:
    raise ConfigError(f"parameters-file: {where} {complaint}")
