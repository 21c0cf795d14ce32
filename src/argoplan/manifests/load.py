"""YAML as Kubernetes reads it: by go-yaml v2, then through JSON. Errors never quote the text, which may be a Secret."""

import codecs
import re
from collections.abc import Iterator
from typing import Any

from yaml import (
    AliasEvent,
    MappingEndEvent,
    MappingStartEvent,
    MarkedYAMLError,
    ScalarEvent,
    SequenceEndEvent,
    StreamEndEvent,
    YAMLError,
)
from yaml._yaml import CParser

from argoplan import limits
from argoplan.errors import Broken
from argoplan.manifests.scalars import MERGE_TAG, json_number, key_text, resolve_plain, resolve_tagged
from argoplan.manifests.values import Document

_UNFINISHED = object()
_BACKSLASHES = re.compile(r"\\\\|\\(?=['/])")
_HELD_BACKSLASH = "\U0010fffd"  # For private use, so no text should have it.
_CHARACTERS_PER_NODE = 64  # An alias of a long string weighs as much as many nodes.
_PLAIN_WORDS: set[str] = set()  # Scalars that stand for their own text anywhere, with quotes or without.
_WORD_LENGTH = 80
_WORDS = 50_000


def decode(data: bytes) -> str:
    """A byte order mark selects UTF-8 or UTF-16. Bad bytes become lone surrogates, which the loaders refuse."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    return data.removeprefix(codecs.BOM_UTF8).decode(errors="surrogateescape")


def text_of(data: bytes | str, file: str | None) -> str:
    """The text to parse, if it is within the limit on size."""
    limit = limits.FILE_BYTES if file else limits.TOOL_OUTPUT_BYTES
    if len(data) > limit:
        raise Broken(f"the text is larger than the limit of {limit // limits.MIB} MiB", file=file)
    return decode(data) if isinstance(data, bytes) else data.removeprefix("\ufeff")


def load_documents(data: bytes | str, *, file: str | None = None) -> list[Document]:
    """Every document that is not empty, with the line on which its content starts."""
    return [document for document in parse_yaml(text_of(data, file), file) if document.value is not None]


def load_first(data: bytes | str, *, file: str | None = None) -> Any:
    """The first document, or None. Like Go's `yaml.Unmarshal`, it does not look at the rest."""
    for document in parse_yaml(text_of(data, file), file):
        return document.value
    return None


class Aliased:
    """Counts the nodes that aliases add to one file, however many documents it has."""

    nodes = 0


def parse_yaml(text: str, file: str | None, first_line: int = 1, aliased: Aliased | None = None) -> Iterator[Document]:
    """The documents of a text that starts on `first_line` of its file, empty ones too."""
    aliased = aliased or Aliased()
    has_odd_escapes = ("\\'" in text or "\\/" in text) and _HELD_BACKSLASH not in text
    if has_odd_escapes:
        text = _BACKSLASHES.sub(lambda match: _HELD_BACKSLASH if match[0] == "\\" else match[0], text)
    try:
        encoded = text.encode()
    except UnicodeEncodeError as error:
        line = first_line + text.count("\n", 0, error.start)
        raise Broken("invalid YAML: the text is not UTF-8", file=file, line=line) from None
    next_event: Any = CParser(encoded).get_event
    if has_odd_escapes:
        next_event = _with_go_escapes(next_event)
    try:
        next_event()
        while type(next_event()) is not StreamEndEvent:
            event = next_event()
            value = _Builder(next_event, aliased).value(event, 0)
            next_event()
            yield Document(value, file, first_line + event.start_mark.line)
    except _Refused as error:
        raise Broken(f"invalid YAML: {error.reason}", file=file, line=first_line + error.line) from None
    except MarkedYAMLError as error:
        line = first_line + (error.problem_mark.line if error.problem_mark else 0)
        reason = " ".join(filter(None, (error.problem, error.context)))
        raise Broken(f"invalid YAML: {reason}", file=file, line=line) from None
    except (YAMLError, UnicodeError) as error:
        line = first_line + encoded.count(b"\n", 0, getattr(error, "position", 0))
        raise Broken("invalid YAML: control characters are not allowed", file=file, line=line) from None


class _Refused(Exception):
    """Well-formed YAML that Kubernetes does not take."""

    def __init__(self, reason: str, event: Any) -> None:
        super().__init__(reason)
        self.reason = reason
        self.line: int = event.start_mark.line


def _with_go_escapes(next_event: Any) -> Any:
    r"""Between double quotes go-yaml v2 knows \' but not \/, and libyaml the reverse, so libyaml is shown neither."""

    def next_restored() -> Any:
        event = next_event()
        if type(event) is ScalarEvent:
            if event.style == '"' and f"{_HELD_BACKSLASH}/" in event.value:
                raise _Refused("Kubernetes does not know the escape \\/; write / alone", event)
            event.value = event.value.replace(_HELD_BACKSLASH, "" if event.style == '"' else "\\")
        return event

    return next_restored


class _Builder:
    """Makes one document's value from the parser's events. An alias gives a copy, so the value is a tree."""

    __slots__ = ("_aliased", "_anchors", "_in_flow", "_next")

    def __init__(self, next_event: Any, aliased: Aliased) -> None:
        self._next = next_event
        self._anchors: dict[str, Any] = {}
        self._aliased = aliased
        self._in_flow = False

    def value(self, event: Any, depth: int) -> Any:
        value = self._node(event, depth)
        if type(value) is not float:
            return value
        try:
            return json_number(value)
        except ValueError as error:
            raise _Refused(str(error), event) from None

    def _node(self, event: Any, depth: int) -> Any:
        kind = type(event)
        anchor = event.anchor
        value: Any
        if kind is ScalarEvent:
            if self._in_flow and "?" in event.value and not event.style:
                raise _Refused("within [] or {}, Kubernetes needs quotes around a text with a ?", event)
            value = _tagged(event) if event.tag is not None else event.value if event.style else _plain(event.value)
        elif kind is AliasEvent:
            return self._alias(event, depth)
        else:
            _check_depth(depth, event)
            if anchor is not None:
                self._anchors[anchor] = _UNFINISHED
            outer, self._in_flow = self._in_flow, event.flow_style
            value = self._mapping(depth + 1) if kind is MappingStartEvent else self._sequence(depth + 1)
            self._in_flow = outer
            if anchor is not None and self._anchors[anchor] is not _UNFINISHED:
                return value  # A node inside took the name, and the later one counts.
        if anchor is not None:
            self._anchors[anchor] = value
        return value

    def _sequence(self, depth: int) -> list[Any]:
        items = []
        while type(event := self._next()) is not SequenceEndEvent:
            items.append(self.value(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        next_event, known = self._next, _PLAIN_WORDS
        while type(event := next_event()) is not MappingEndEvent:
            # Most keys and many values are words that were seen before, which need none of the calls below.
            if type(event) is ScalarEvent and event.value in known and event.anchor is None is event.tag:
                key = event.value
            elif type(key := self._node(event, depth)) is not str:
                key = _key(key, event)
            elif key == "<<" and type(event) is ScalarEvent and (event.implicit[0] or event.tag == MERGE_TAG):
                self._merge(mapping, next_event(), depth)
                continue
            event = next_event()
            if type(event) is ScalarEvent and event.value in known and event.anchor is None is event.tag:
                mapping[key] = event.value
            else:
                mapping[key] = self.value(event, depth)
        return mapping

    def _merge(self, mapping: dict[str, Any], event: Any, depth: int) -> None:
        """Unlike the YAML specification, go-yaml v2 lets a merge override the keys written before it."""
        merged = self._node(event, depth)
        for source in reversed(merged) if type(merged) is list and type(event) is not AliasEvent else (merged,):
            if type(source) is not dict:
                raise _Refused("<< needs a map or a list of maps", event)
            mapping.update(source)

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise _Refused("an alias has no anchor before it (quote a value that starts with *)", event)
        if self._anchors[event.anchor] is _UNFINISHED:
            raise _Refused("an anchor contains itself", event)
        return self._copy(self._anchors[event.anchor], depth, event)

    def _copy(self, value: Any, depth: int, event: Any) -> Any:
        kind = type(value)
        self._aliased.nodes += 1
        if kind is str or kind is dict:
            self._aliased.nodes += (len(value) if kind is str else sum(map(len, value))) // _CHARACTERS_PER_NODE
        if self._aliased.nodes > limits.YAML_ALIAS_NODES:
            raise _Refused(f"aliases add more than the limit of {limits.YAML_ALIAS_NODES:,} nodes", event)
        if kind is dict:
            _check_depth(depth, event)
            return {key: self._copy(item, depth + 1, event) for key, item in value.items()}
        if kind is list:
            _check_depth(depth, event)
            return [self._copy(item, depth + 1, event) for item in value]
        return value


def _plain(text: str) -> Any:
    value = resolve_plain(text)
    if value is text and len(text) <= _WORD_LENGTH and len(_PLAIN_WORDS) < _WORDS and text != "<<" and "?" not in text:
        _PLAIN_WORDS.add(text)
    return value


def _check_depth(depth: int, event: Any) -> None:
    if depth >= limits.YAML_DEPTH:
        raise _Refused(f"it is nested deeper than the limit of {limits.YAML_DEPTH} levels", event)


def _tagged(event: Any) -> Any:
    try:
        return resolve_tagged(event.tag, event.value)
    except ValueError as error:
        raise _Refused(str(error), event) from None


def _key(key: Any, event: Any) -> str:
    try:
        return key_text(key)
    except ValueError as error:
        raise _Refused(str(error), event) from None
