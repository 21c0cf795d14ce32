"""A stream of manifests as Argo CD's SplitYAML reads it: YAML cut at `---` lines, or JSON objects in a row."""

import json
import re
from collections.abc import Generator, Iterable, Iterator
from typing import Any

from argoplan import limits
from argoplan.errors import Broken
from argoplan.manifests.load import Aliased, parse_yaml, text_of
from argoplan.manifests.scalars import json_number
from argoplan.manifests.values import Document, dig_text

_SPACE = re.compile(r"[ \t\r\n]*")
_SURROGATE = re.compile("[\ud800-\udfff]")
_INTEGER_DIGITS = 20  # More never fit in 64 bits.
_MEMO_CHARACTERS = 32 * limits.MIB


def iter_manifests(data: bytes | str, *, file: str | None = None) -> Iterator[Document]:
    """Raises Broken on reaching a document that is bad or has no kind. The values are shared: never mutate them."""
    for document in _documents(text_of(data, file), file):
        if document.value is not None:
            _check_kind(document)
            yield document


def unwrap_lists(documents: Iterable[Document]) -> list[Document]:
    """Argo CD takes anything with `items` for a List, whatever its kind, and unwraps one level."""
    unwrapped = []
    for document in documents:
        manifest = document.value
        items = manifest.get("items", False)
        if isinstance(items, list):
            if not all(isinstance(item, dict) for item in items):
                raise Broken("an item of a List is not a map", file=document.file, line=document.line)
            unwrapped += [document._replace(value=item) for item in items]
        elif items is not None or "spec" in manifest or "status" in manifest:
            unwrapped.append(document)
    return unwrapped


def load_json(text: str, *, file: str | None = None) -> Any:
    """Exactly one value, in strict JSON."""
    try:
        return _checked_json(_JSON.decode(text), 0)
    except (ValueError, RecursionError) as error:
        raise _invalid_json(error, file, 1) from None


def _invalid_json(error: Exception, file: str | None, line: int) -> Broken:
    if isinstance(error, json.JSONDecodeError):
        return Broken(f"invalid JSON: {error.msg.lower()}", file=file, line=error.lineno)
    too_deep = f"it is nested deeper than the limit of {limits.YAML_DEPTH} levels"
    reason = too_deep if isinstance(error, RecursionError) else "a number is out of range"
    return Broken(f"invalid JSON: {reason}", file=file, line=line)


def _check_kind(document: Document) -> None:
    if not isinstance(document.value, dict):
        reason = "it is not a map"
    elif not dig_text(document.value, "kind"):
        reason = "it has no kind"
    elif dig_text(document.value, "apiVersion").count("/") > 1:
        reason = "its apiVersion has more than one slash"
    else:
        return
    raise Broken(f"a document is not a manifest: {reason}", file=document.file, line=document.line)


def _documents(text: str, file: str | None) -> Iterator[Document]:
    start = (yield from _json_documents(text, file)) if text[:4096].lstrip().startswith("{") else 0
    if start < len(text):
        yield from _yaml_documents(text[start:], file, 1 + text.count("\n", 0, start))


def _json_documents(text: str, file: str | None) -> Generator[Document, None, int]:
    """Returns where YAML takes over, which Kubernetes allows until two values have been read as JSON."""
    end = count = counted = 0
    line = 1
    while (start := _skip_space(text, end)) < len(text):
        line += text.count("\n", counted, start)
        counted = start
        try:
            value, end = _JSON.raw_decode(text, start)
            value = _checked_json(value, 0)
        except (ValueError, RecursionError) as error:
            if count < 2:
                return max(end, text.rfind("\n", end, start) + 1) if count else 0
            raise _invalid_json(error, file, line) from None
        count += 1
        yield Document(value, file, line)
    return len(text)


def _skip_space(text: str, start: int) -> int:
    match = _SPACE.match(text, start)
    return match.end() if match else start


def _json_float(text: str) -> int | float:
    return json_number(float(text))


def _json_integer(text: str) -> int | float:
    return int(text) if len(text) <= _INTEGER_DIGITS else _json_float(text)


_JSON = json.JSONDecoder(parse_int=_json_integer, parse_float=_json_float, parse_constant=_json_float)


def _checked_json(value: Any, depth: int) -> Any:
    """Within the limit on depth, and with what is not Unicode replaced, as Go does."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if not isinstance(value, dict | list):
        return value
    if depth >= limits.YAML_DEPTH:
        raise RecursionError
    if isinstance(value, list):
        return [_checked_json(item, depth + 1) for item in value]
    return {_checked_json(key, depth): _checked_json(item, depth + 1) for key, item in value.items()}


def _yaml_documents(text: str, file: str | None, line: int) -> Iterator[Document]:
    """Kubernetes cuts by lines before it parses, and ends the last line, which a final block scalar shows."""
    first, *others = ("\n" + text.removesuffix("\n")).split("\n---")
    body, separator_line = first[1:], line + first.count("\n")
    aliased = Aliased()
    for piece in others:
        separator, _, following = piece.partition("\n")
        if separator.strip()[:1] not in ("", "#"):
            raise Broken("invalid YAML: only a comment may follow --- on its line", file=file, line=separator_line)
        yield _MEMO.parse(body, file, line, aliased)
        body, line = following, separator_line + 1
        separator_line = line + piece.count("\n")
    yield _MEMO.parse(body, file, line, aliased)


class _Memo:
    """Parsed documents by their text: base and head share most of them. A race between threads only repeats work."""

    def __init__(self) -> None:
        self._parsed: dict[str, tuple[Any, int]] = {}
        self._characters = 0

    def parse(self, text: str, file: str | None, line: int, aliased: Aliased) -> Document:
        known = self._parsed.get(text) if text else (None, 0)
        if known is None:
            document = next(parse_yaml(text + "\n", file, line, aliased), Document(None))
            if aliased.nodes:  # Not kept, or its aliases would go uncounted the next time.
                return document
            known = document.value, (document.line or line) - line
            if self._characters > _MEMO_CHARACTERS:
                self._parsed, self._characters = {}, 0
            self._parsed[text] = known
            self._characters += len(text)
        return Document(known[0], file, line + known[1])


_MEMO = _Memo()
