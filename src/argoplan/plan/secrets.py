"""Keeps the values of Secrets out of every text that a plan holds."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from argoplan.argocd.metadata import SECRET_TYPE
from argoplan.manifests.values import Manifest, canonical, dig, dig_text

HIDDEN = "(hidden)"

_SHORTEST = 4
_DISTINCTIVE = 8  # From this length on, a credential is masked even inside a longer word.
_FEW = 200  # Up to this many strings, trying each is faster than an index.

_CREDENTIAL = re.compile(
    r"pass(?:w|phrase|code|\b|_)|pwd|secret|token|credential|keys?\b|auth\b|authorization|dsn|salt|cookie|webhook.?url"
    r"|connection.?string|private|licen[sc]e|\bpin\b",
    re.IGNORECASE,
)
_REFERENCE = re.compile(
    r"existing|(?:name|ref|path|file|ttl|enabled|type|class|store|pullsecrets|topologykey)$|^key$", re.IGNORECASE
)
_TRIVIAL = re.compile(r"true|false|yes|no|on|off|null|none|enabled|disabled|default|[\W_]*", re.IGNORECASE)
_SMALL_NUMBER = re.compile(r"[\d.]{1,5}[a-zA-Z]{0,2}")
_ASSIGNMENT = re.compile(r"""(?<![\w.-])([\w.-]+)["']?[ \t]*[:=][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s,;&]+))""")
_LABEL = re.compile(r"""[-\s"']*[\w.-]+["']?\s*[:=]\s*""")
_ENCODED = re.compile(r"[A-Za-z0-9+/]{12,}={0,2}")
_URL_PASSWORD = re.compile(r"(://[^\s/:@]*:)([^\s/@]+)(?=@)")
# Where kustomize, helm and Jsonnet quote their input. What fails to render teaches us no Secret, so these go whole.
_QUOTED = re.compile(
    r"(with config: )`.*`(?=: )|(patch from \[patch: )\".*\"(?=\])|(node contents:\s).*|(literal sources )\[.*\](?=: )"
    r"|(invalid literal source ).*(?=, expected)|(unknown anchor )'[^\n]*'"
    r"|(invalid map key: )[^\n]*|(cannot (?:decode|unmarshal) !!\w+ )`.*?`(?= as a | into )"
    r"|(\.(?:j|lib)sonnet:[^\n]*\n)\n.*",
    re.DOTALL,
)
_SCHEMA_FAULT = re.compile(r"(at '([^'\n]*)': )'.*'(?= does not match| is not valid)")
# In Argo CD's own cluster and repository Secrets, these say what every Application spells out in clear.
_ADDRESS_KEYS = frozenset({"name", "server", "url", "type", "project", "namespaces"})


def is_credential_key(key: str) -> bool:
    """Whether a field of this name tends to hold a credential, and not merely to point at one."""
    return bool(_CREDENTIAL.search(key)) and not _REFERENCE.search(key)


def is_trivial(value: str) -> bool:
    return bool(_TRIVIAL.fullmatch(value))


def mask_url_passwords(text: str) -> str:
    return _URL_PASSWORD.sub(rf"\1{HIDDEN}", text) if "://" in text else text


def secret_data(manifest: Manifest) -> dict[str, Any]:
    """A Secret's values in clear, as the API server merges them. What is not base64 stays apart, in a list."""
    values: dict[str, Any] = {}
    for field in ("data", "stringData"):
        given = manifest.get(field)
        if not isinstance(given, dict):
            values |= {field: [given]} if given else {}
            continue
        for key, value in given.items():
            text = "" if value is None else value
            clear = decode_base64(text) if field == "data" and isinstance(text, str) else text
            values[key] = clear if isinstance(clear, str) else [value]
    return values


def decode_base64(text: str) -> str | None:
    try:
        data = base64.b64decode(text.replace("\n", "").replace("\r", ""), validate=True)
    except ValueError:
        return None
    return data.decode(errors="surrogateescape")


class Redactor:
    """Learns the strings that Secrets hold, and replaces them wherever else they turn up."""

    def __init__(self) -> None:
        self._anywhere: dict[str, bool] = {}  # For each string, whether it is masked inside longer words too.
        self._by_start: dict[str, list[str]] = {}
        self._values: set[str] = set()
        self._names: set[str] = set()
        self._all_values: str | None = None

    def learn(self, secrets: Iterable[Manifest]) -> None:
        for secret in secrets:
            self._learn_secret(secret)

    def spare(self, names: Iterable[str]) -> None:
        """Names that every report prints anyway stay readable, even if a Secret repeats them."""
        self._names.update(names)

    def mask(self, text: str) -> str:
        if not self._anywhere:
            return text
        spans = sorted(span for secret in self._candidates(text) for span in self._spans(secret, text))
        parts, done = [], 0
        for start, end in spans:
            if start >= done:
                parts += [text[done:start], HIDDEN]
            done = max(done, end)
        return "".join(parts) + text[done:]

    def mask_error(self, message: str) -> str:
        message = _QUOTED.sub(lambda match: match[match.lastindex or 0] + HIDDEN, message)
        message = _SCHEMA_FAULT.sub(lambda m: m[1] + HIDDEN if _CREDENTIAL.search(m[2]) else m[0], message)
        return self.mask(mask_url_passwords(message))

    def is_part_of_secret(self, value: str) -> bool:
        """Whether a template may have built a Secret's value around this one."""
        if value in self._names or is_trivial(value):
            return False
        if len(value) < _DISTINCTIVE - 2:
            return len(value) > 2 and value in self._values
        if self._all_values is None:
            self._all_values = "\n".join(self._values)
        return any(_occurrences(value, self._all_values, inside_words=len(value) >= 2 * _DISTINCTIVE, joiners=""))

    def _candidates(self, text: str) -> Iterable[str]:
        if len(self._anywhere) <= _FEW:
            return [secret for secret in self._anywhere if secret in text]
        starts = {text[index : index + _SHORTEST] for index in range(len(text))} & self._by_start.keys()
        return [secret for start in starts for secret in self._by_start[start] if secret in text]

    def _spans(self, secret: str, text: str) -> Iterable[tuple[int, int]]:
        if secret in self._names:
            return ()
        return _occurrences(secret, text, inside_words=self._anywhere[secret], joiners="-_")

    def _learn_secret(self, manifest: Manifest) -> None:
        self.spare(dig_text(manifest, "metadata", key) for key in ("name", "namespace"))
        argos_own = dig(manifest, "metadata", "labels", SECRET_TYPE)
        for key, value in secret_data(manifest).items():
            text = value if isinstance(value, str) else _as_text(value[0])
            if argos_own and key in _ADDRESS_KEYS and "@" not in text.partition("://")[2]:
                self.spare([text])
            else:
                self._learn_value(text, credential=is_credential_key(str(key)))

    def _learn_value(self, value: str, *, credential: bool) -> None:
        # A registry's or a proxy's login is encoded once more inside the value.
        inner = (decode_base64(word) or "" for word in _ENCODED.findall(value))
        self._values.update((value, *(text for text in inner if text.isprintable())))
        self._all_values = None
        self._add(value, credential=credential)
        if "\n" in value.strip():
            for line in value.splitlines():
                label = None if _ENCODED.fullmatch(line.strip()) else _LABEL.match(line)  # Padding is no "=".
                if not _is_plain(line[label.end() if label else 0 :].strip(" \t\"',")):
                    self._add(line, credential=False)
        for part in _credentials_in(value):
            self._add(part, credential=True)

    def _add(self, value: str, *, credential: bool) -> None:
        text = value.strip()
        if is_trivial(text) or (not credential and _is_plain(text)):
            return
        anywhere = len(text) >= _DISTINCTIVE and (credential or not text.isalpha())
        for spelling in _spellings(value, text):
            if len(spelling) >= _SHORTEST:
                if spelling not in self._anywhere:
                    self._by_start.setdefault(spelling[:_SHORTEST], []).append(spelling)
                self._anywhere[spelling] = anywhere or self._anywhere.get(spelling, False)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else canonical(value)


def _is_plain(text: str) -> bool:
    return len(text) < _SHORTEST or is_trivial(text) or bool(_SMALL_NUMBER.fullmatch(text))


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


def _credentials_in(value: str) -> Iterator[str]:
    """The passwords inside a URL, a connection string or a configuration file."""
    for match in _URL_PASSWORD.finditer(value):
        yield match[2]
    for match in _ASSIGNMENT.finditer(value):
        if is_credential_key(match[1]):
            yield match[2] or match[3] or match[4] or ""


def _occurrences(needle: str, text: str, *, inside_words: bool, joiners: str) -> Iterator[tuple[int, int]]:
    start = text.find(needle)
    while start >= 0:
        end = start + len(needle)
        neighbours = text[max(start - 1, 0) : start] + text[end : end + 1]
        if inside_words or not any(char.isalnum() or char in joiners for char in neighbours):
            yield start, end
        start = text.find(needle, end)
