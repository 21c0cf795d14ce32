"""What a call's arguments say of its release: the name, the namespace, and the values from files and `--set`."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from argoplan.errors import Broken
from argoplan.manifests.load import load_first
from argoplan.sources.helm.call import Call, NeedsOwnCall

Values = dict[str, Any]

_OF_RELEASE = ("--name-template=", "--namespace=", "--set=", "--set-string=")
_OF_BATCH = ("--kube-version", "--api-versions", "--include-crds", "--skip-tests", "--skip-schema-validation")
_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_LONGEST_NAME = 53
_WORD = r"(?:[^\\=\[,.]|\\.)++"
_STEP = re.compile(rf"\[(\d+)\]|({_WORD})", re.DOTALL)
_KEY = rf"{_WORD}(?:\[[0-9]{{1,3}}\]|\.{_WORD}){{0,20}}"
_ITEM = r"(?:[^\\,}]|\\.)*+"
_ASSIGNMENT = re.compile(rf"({_KEY})=(?:\{{({_ITEM}(?:,{_ITEM})*+)\}}|((?!\{{)(?:[^\\,]|\\.)*+))", re.DOTALL)
_WORDS = {"true": True, "false": False, "null": None}
_EXACT_IN_FLOAT = 2**53
_SECOND_DOCUMENT = re.compile(rb"(?m)^(?:---|\.\.\.)")
_FIRST_DOCUMENT = re.compile(rb"\A(?:[ \t]*+(?:#[^\n]*+)?\r?\n)*+---[ \t]*+\r?\n")
_LONGEST_LAST_LINE = 4095  # Helm 4 can lose a longer one that has no line end.


class Int64(int):
    """A number from `--set`. Every other number reaches a template as a float64."""


class ValuesText(NamedTuple):
    text: bytes  # As helm hands it to its YAML parser.
    values: Values


class Release(NamedTuple):
    call: Call
    name: str
    namespace: str
    values: Values
    files: list[ValuesText]


def shared_arguments(call: Call) -> tuple[str, ...]:
    """Those that all releases of a batch must agree on."""
    return tuple(each for each in call.arguments if not each.startswith(_OF_RELEASE))


def release_of(call: Call, *, by_lines: bool) -> Release:
    given: dict[str, list[str]] = {flag: [] for flag in _OF_RELEASE}
    for argument in call.arguments:
        flag, _, text = argument.partition("=")
        if f"{flag}=" in given and "\0" not in text:
            given[f"{flag}="].append(text)
        elif flag not in _OF_BATCH:
            raise NeedsOwnCall(f"the flag {flag}")
    (name,), (namespace,) = given["--name-template="], given["--namespace="]
    if len(name) > _LONGEST_NAME or not re.fullmatch(rf"{_LABEL}(?:\.{_LABEL})* {_LABEL}", f"{name} {namespace}"):
        raise NeedsOwnCall("an unusual name or namespace")
    files = [read_values(file.content, by_lines=by_lines) for file in call.files if file.flag == "--values="]
    values: Values = {}
    for file in files:
        _overlay(values, copied(file.values))
    for assignment in given["--set="]:
        _assign(values, assignment, typed=True)
    for assignment in given["--set-string="]:
        _assign(values, assignment, typed=False)
    for each in call.files:
        if each.flag != "--values=":
            _assign_file(values, each.flag.removeprefix("--set-file=")[:-1], each.content)
    return Release(call, name, namespace, values, files)


def read_values(text: bytes, *, by_lines: bool) -> ValuesText:
    """Helm 4 reads `by_lines`, which ends the last one. It also merges later documents, where helm 3 ignores them."""
    if _SECOND_DOCUMENT.search(_FIRST_DOCUMENT.sub(b"", text)) or b"\0" in text:
        raise NeedsOwnCall("values in several documents, or in UTF-16")
    if by_lines and not text.endswith(b"\n"):
        if len(text.rpartition(b"\n")[2]) > _LONGEST_LAST_LINE:
            raise NeedsOwnCall("values that end in a very long line")
        text += b"\n"
    with suppress(Broken):
        if isinstance(values := load_first(text), dict | None):
            return ValuesText(text, values or {})
    raise NeedsOwnCall("values that are not a map")


def copied(value: Any) -> Any:
    if type(value) is dict:
        return {key: copied(item) if type(item) in (dict, list) else item for key, item in value.items()}
    return [copied(item) for item in value] if type(value) is list else value


def _overlay(values: Values, later: Values) -> None:
    for key, value in later.items():
        if isinstance(value, dict) and isinstance(values.get(key), dict):
            _overlay(values[key], value)
        else:
            values[key] = value


def _assign(values: Values, assignment: str, *, typed: bool) -> None:
    match = _ASSIGNMENT.fullmatch(assignment)
    # Helm drops an empty value below a list's new item.
    if not match or (match[3] == "" and "[" in match[1]):
        raise NeedsOwnCall("an unusual parameter")
    if match[2] is None:
        _put(values, match[1], _scalar(match[3], typed))
    else:
        items = re.findall(rf"({_ITEM}),", match[2] + ",", re.DOTALL)
        _put(values, match[1], [_scalar(item, typed) for item in items])


def _assign_file(values: Values, key: str, content: bytes) -> None:
    text = content.decode(errors="replace")
    if text.encode() != content or not re.fullmatch(_KEY, key, re.DOTALL):
        raise NeedsOwnCall("an unusual file parameter")
    _put(values, key, text)


def _scalar(escaped: str, typed: bool) -> Any:
    text = _unescaped(escaped)
    if not typed:
        return text
    if re.fullmatch(r"0|[1-9][0-9]*|[-+][0-9]+", text):
        if len(text) > len(str(_EXACT_IN_FLOAT)) or abs(int(text)) > _EXACT_IN_FLOAT:
            raise NeedsOwnCall("a very large number in a parameter")
        return Int64(text)
    return _WORDS.get(text.casefold(), text)


def _unescaped(text: str) -> str:
    return re.sub(r"(?s)\\(.)", r"\1", text)


def _put(values: Values, key: str, value: Any) -> None:
    steps: list[Any] = [int(index) if index else _unescaped(word) for index, word in _STEP.findall(key)]
    holder: Any = values
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        is_new = step >= len(holder) if isinstance(step, int) else step not in holder
        if isinstance(step, int):
            holder += [None] * (step + 1 - len(holder))
        if following is None:
            holder[step] = value
            return
        kind = list if isinstance(following, int) else dict
        if is_new:
            holder[step] = kind()
        holder = holder[step]
        if not isinstance(holder, kind):
            raise NeedsOwnCall("a parameter below a value of another type")
