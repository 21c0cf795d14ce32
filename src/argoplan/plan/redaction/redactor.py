"""The one redactor. It hides the values that it has learnt, and whatever has a credential's form."""

import base64
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, TypeVar
from urllib.parse import quote, unquote

from msgspec import Struct
from msgspec.structs import astuple, replace

from argoplan.manifests.values import Manifest, dig, dig_text
from argoplan.plan.redaction import forms
from argoplan.plan.redaction.forms import Span
from argoplan.plan.redaction.search import SHORTEST, Haystack, Needles
from argoplan.plan.redaction.words import (
    HIDDEN,
    Suspicion,
    is_credential,
    is_plain,
    is_random,
    names_a_credential,
    suspicion,
)
from argoplan.plan.secrets import address_keys, decode_base64, secret_data, stray_paths

Value = TypeVar("Value")

_DISTINCTIVE = 8  # From this length on, a credential is masked even inside a longer word.
_ENCODED = re.compile(r"[A-Za-z0-9+/]{12,}={0,2}")
_VALID_KEY = re.compile(r"(?:export +)?[\w.-]*")
_CONTENT = re.compile(r"\S(?:.*\S)?")
# The Plan's fields that are no prose, where a guess at a credential would break a link or a diff's format.
# Any other field, such as one that is added later, gets the full treatment.
_NO_PROSE = frozenset(
    {"id", "name", "namespace", "kind", "group", "application", "cluster", "owner", "lineage", "destination_namespace"}
    | {"file", "path", "root", "caused_by", "unread", "qualifier", "rule", "digest", "setting", "context", "diff"}
    | {"versions", "reason", "qualifiers"}
)


class Redactor:
    """Teach it first, and mask after that. One that has learnt nothing still knows the forms."""

    def __init__(self, masked_annotations: Collection[str] = ()) -> None:
        self.masked_annotations = masked_annotations
        self._needles = Needles()
        self._anywhere: set[str] = set()  # The needles that are masked inside longer words too.
        self._values = Haystack()
        self._learnt: set[tuple[str, str]] = set()
        self._names: set[str] = set()
        self._done: set[str] = set()

    def learn_secret(self, secret: Manifest, *, readable: bool = False) -> None:
        """Of a `readable` one, which is really configuration, only the credentials."""
        self.spare(dig_text(secret, "metadata", key) for key in ("name", "namespace"))
        addresses = address_keys(secret)
        for key, value in secret_data(secret).items():
            self._learn_key(key, value)
            for text in _scalars(value):
                if key in addresses or (readable and not suspicion(key)):
                    self.learn_text(text, strict=True)
                    self.spare([text] if key in addresses else [])
                else:
                    self.learn_value(text, key)
        for path in stray_paths(secret, self.masked_annotations):
            for text in _scalars(dig(secret, *path)):
                self.learn_value(text, path[-1])

    def learn_value(self, value: str, key: str = "password") -> None:
        is_sure = suspicion(key) > Suspicion.WEAK
        if (value, key) in self._learnt or is_plain(value.strip(), key):
            return
        self._learnt.add((value, key))
        self._values.add(value)
        self._add(value, is_sure=is_sure)
        self.learn_text(value, strict=True)
        for inner in map(_decoded, _ENCODED.findall(value)):  # A registry's login is encoded once more.
            self._values.add(inner)
            self._add(inner.partition(":")[2] or inner, is_sure=False)
        if "\n" in value.strip():
            for line in map(str.strip, value.splitlines()):
                content = line if _ENCODED.fullmatch(line) else forms.split_line(line)[2].strip("\"',")
                if len(content) >= SHORTEST and not is_plain(content):
                    self._add(line, is_sure=False, spelt=False)

    def learn_text(self, text: str, *, strict: bool = False) -> None:
        """The credentials in a file of settings, a URL or a connection string. `strict` if a Secret holds it."""
        spans = chain(forms.shapes(text), self._assigned(text, strict=strict))
        # A URL's lone user is hidden where it stands, but may be just an account's name.
        sure = (span for span in spans if not text.endswith("://", 0, span[0]) or is_random(text[span[0] : span[1]]))
        for found in {text[start:end] for start, end in sure}:
            if strict or not names_a_credential(found):
                for spelling in {found, unquote(found)}:
                    self._add(spelling, is_sure=strict)

    def spare(self, names: Iterable[str]) -> None:
        """Names that every report prints anyway stay readable, even if a Secret repeats them."""
        self._names.update(names)

    def mark_done(self, text: str) -> None:
        """For a long text that was put together from masked parts, so that `redacted` need not search it again."""
        self._done.add(text)

    def is_name(self, value: str) -> bool:
        return value in self._names and not is_random(value)

    def mask(self, text: str) -> str:
        """For a resource's fields. Like `mask_input`, it keeps the number of lines."""
        return _hidden(text, self._spans(text), by_line=True)

    def mask_input(self, text: str) -> str:
        """For what may well end up in a Secret, such as Helm values."""
        spans = [*self._known(text), *forms.shapes(text), *self._encoded(text), *forms.tokens(text)]
        for start, end, key, level in forms.entries(text):
            if self.is_secret_input(text[start:end], key, level):
                spans.append((start, end))
        return _hidden(text, spans, by_line=True)

    def mask_message(self, text: str) -> str:
        """For prose, where a tool may quote anything."""
        return _hidden(text, chain(self._spans(text), forms.quotations(text), forms.tokens(text)))

    def mask_name(self, text: str) -> str:
        """Hides only what cannot be anything but a credential."""
        known = (span for span in self._known(text) if text[span[0] : span[1]] in self._anywhere)
        return _hidden(text, chain(known, forms.shapes(text)), by_line=True)

    def is_secret_input(self, value: str, key: str, level: Suspicion) -> bool:
        """By its key, or because a template has built a Secret's value around it."""
        if is_credential(value, level, strict=not self.is_name(value)):
            return True
        value = value.replace("\\,", ",")  # Helm takes the backslash from before a comma in a parameter.
        is_held = value in self._values if len(value) >= 6 else len(value) > 2 and self._values.has_line(value)
        return is_held and not self.is_name(value) and not is_plain(value, key)

    def redacted(self, value: Value, *, is_prose: bool = True) -> Value:
        """A copy of a Plan, or of any part of one, with every string in it masked."""
        masked: dict[bool, dict[str, str]] = {True: {}, False: {text: text for text in self._done}}

        def copy(item: Any, is_prose: bool) -> Any:
            if type(item) is str:  # An enum's member is our own word.
                if item not in (known := masked[is_prose]):
                    known[item] = self.mask_message(item) if is_prose else self.mask_name(item)
                return known[item]
            if isinstance(item, (str, int)):
                return item
            if isinstance(item, Struct):
                fields = zip(item.__struct_fields__, astuple(item), strict=True)
                new = {name: copy(old, is_prose and name not in _NO_PROSE) for name, old in fields if old}
                return replace(item, **new)
            if isinstance(item, (tuple, list, set, frozenset)):
                return getattr(item, "_make", type(item))([copy(each, is_prose) for each in item])
            if isinstance(item, Mapping):
                return {copy(key, is_prose): copy(each, is_prose) for key, each in item.items()}
            return item

        result: Value = copy(value, is_prose)
        return result

    def _spans(self, text: str) -> Iterator[Span]:
        return chain(self._known(text), forms.shapes(text), self._assigned(text), self._encoded(text))

    def _known(self, text: str) -> Iterator[Span]:
        for start, end in self._needles.spans(text):
            found, neighbours = text[start:end], text[max(start - 1, 0) : start] + text[end : end + 1]
            is_whole = not any(char.isalnum() or char in "-_" for char in neighbours)
            if (is_whole or found in self._anywhere) and not self.is_name(found):
                yield start, end

    def _assigned(self, text: str, *, strict: bool = False) -> Iterator[Span]:
        if any(sign in text for sign in ":= >") and forms.may_assign(text):
            for start, end, _, level in forms.entries(text):
                if level and is_credential(text[start:end], level, strict=strict):
                    yield start, end

    def _encoded(self, text: str) -> Iterator[Span]:
        for match in _ENCODED.finditer(text):
            if (clear := _decoded(match[0])) and any(self._spans(clear)):
                yield match.span()

    def _learn_key(self, key: str, value: Any) -> None:
        """Kustomize makes a key of a whole line of an env file that has no `=`, such as `KEY: value`."""
        valid = _VALID_KEY.match(key)
        if rest := key[valid.end() if valid else 0 :].strip(": \t\"'"):
            self._add(rest, is_sure=True)
        if value in ("", "=") and is_random(key.partition(":")[0]):
            self._add(key, is_sure=True)

    def _add(self, value: str, *, is_sure: bool, spelt: bool = True) -> None:
        text = value.strip().strip("\"'")
        if len(text) < SHORTEST or is_plain(text):
            return
        anywhere = len(text) >= _DISTINCTIVE and (is_sure or is_random(text))
        for spelling in _spellings(value, text) if spelt else (text,):
            self._needles.add(spelling)
            if anywhere:
                self._anywhere.add(spelling)


def _scalars(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _scalars(item)
    elif value is not None:
        yield str(value)


def _decoded(word: str) -> str:
    """Empty unless it is text in base64."""
    clear = (len(word) % 4 == 0 and decode_base64(word)) or ""
    return clear if "".join(clear.split()).isprintable() else ""


def _spellings(value: str, stripped: str) -> set[str]:
    """In clear, and as base64, JSON, single-quoted YAML and URLs write it."""
    data = stripped.encode(errors="replace")
    try:
        exact = value.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        exact = data
    encoded = {base64.b64encode(raw).decode() for raw in (exact, data)}
    escaped = {json.dumps(stripped, ensure_ascii=ascii_only)[1:-1] for ascii_only in (True, False)}
    return {stripped, stripped.replace("'", "''"), quote(data, safe=""), *encoded, *escaped}


def _hidden(text: str, spans: Iterable[Span], *, by_line: bool = False) -> str:
    if not (spans := sorted(spans)):
        return text
    merged: list[list[int]] = []
    for start, end in spans:
        if merged and start < merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    parts, done = [], 0
    for start, end in merged:
        parts += [text[done:start], _CONTENT.sub(HIDDEN, text[start:end]) if by_line else HIDDEN]
        done = end
    return "".join(parts) + text[done:]
