"""Whether a value is a credential, judged by its key and by its own looks."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise

HIDDEN = "(hidden)"
CHANGED = "(hidden, changed)"


class Suspicion(IntEnum):
    """What a key says of its value."""

    NONE = 0
    WEAK = 1  # `key`, `passwordKey`: a name, unless it looks random.
    LIKELY = 2  # `secret`, or whatever is under `secretEnv`: charts have both names and credentials there.
    SURE = 3  # `password`, `apiKey`.


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SURE = re.compile(
    r".*(?:passw(?:or)?d|passphrase|passcode|token|(?:api|access|private|secret)key|clientsecret)|psk|pin"
    r"|(?:db|root|admin|user|require|master|bind|smtp|mysql|pg|redis)?(?:pass|pwd?)"
)
_LIKELY = re.compile(
    r".*(?:secrets?|credentials?|passwords)|creds|tokens|auth|authorization|dsn|salt|cookie|licen[sc]e|pat|sig"
    r"|dockerconfigjson|kubeconfig"
)
_SURE_KEYS = _set("api access private secret license licence encryption signing master account routing service")
_SURE_SECRETS = _set("client shared jwt app api cookie session signing hmac consumer")
_NAMING_KEYS = _set(
    "password token user username topology public label annotation id name url host cert ca sort partition cache"
)
# These say what a Secret holds or how it is used, so the value is its name or one of its keys.
_NAMES_A_SECRET = re.compile(
    r"(?:(?i:tls|cert|certificate)[-_]?(?i:secret)|(?:From|[Pp]assword|[Cc]redentials)Secret|^io/auth-secret"
    r"|(?:[Pp]assword|[Tt]oken|Key|[Uu]ser|[Uu]sername)SecretKey)$"
)
_SUFFIXES = _set("value b base data hash string plain plaintext prod production staging dev old new")
_REFERENCES = _set(
    """name names ref refs path paths file files filename dir url uri endpoint host port ttl enabled enable create type
    kind class store id length policy mode method provider namespace namespaces header prefix env var expiry expiration
    lifetime timeout seconds duration interval audience issuer version format selector arn role user username
    annotations labels image tag repository signin sha"""
)
_POINTING = _set("existing checksum digest fingerprint")
_KINDS_OF_SECRET = _set("pull external sealed")  # An `externalSecret` is a name, but an `externalPassword` is not.
_HOLDERS = _set("secret secrets credential credentials creds password passwords token tokens sensitive")
_NO_HOLDERS = _POINTING | _set(
    """ref refs store stores mount mounts volume volumes csi provider manager operator annotations labels metadata
    names namespaces sha"""
)
_ABOUT_A_SECRET = _set(
    """key name filename type kind path namespace version op property audience description application region mode class
    image tag repository"""
)
_DESCRIPTIVE = _set(
    """env environment stage region zone host hostname server port namespace cluster database db dbname schema bucket
    type mode provider driver protocol scheme domain url endpoint address timezone"""
)
_COMMON = _set(
    """production prod staging stage development develop dev test testing qa uat sandbox preview preprod demo local live
    debug info warn warning error trace fatal verbose notice critical require required disable enable prefer optional
    always never auto manual standard strict verify-full verify-ca internal external public private primary secondary
    main master latest stable canary blue green localhost http https grpc tcp udp json yaml text plain utf-8 basic
    bearer opaque oauth oauth2 oidc ldap saml admin administrator root user guest read write readonly default system app
    application service server client backend frontend worker database cluster kubernetes argocd monitoring example
    postgres postgresql mysql mariadb mongo mongodb redis rabbitmq kafka elastic elasticsearch minio grafana prometheus
    keycloak vault nginx git github gitlab helm docker azure google password username secret token"""
)
_TRIVIAL = re.compile(r"true|false|yes|no|on|off|null|nil|none|enabled|disabled|default|\d{1,3}|[\W_]*", re.IGNORECASE)
_ORDINARY = re.compile(
    r"[\d.]{1,5}[a-zA-Z]{0,2}|v?\d{1,3}(?:\.\d{1,3}){2,3}|[a-z]{2,12}(?:-gov)?-(?:north|south|east|west|central)+-?\d"
    r"|(?:https?://)?[a-z0-9.-]+\.svc(?:\.cluster\.local)?(?::\d+)?|-----(?:BEGIN|END) [A-Z ]+-----"
)
# What stands for a value that is kept elsewhere: a template, a variable, a file, a vault's entry, or SOPS's cipher.
_STAND_IN = re.compile(
    r"\$?\{\{.*\}\}|\$\{[\w.:/-]+\}|\$\([\w.]+\)|\$[A-Z_]+|\$[a-z]+_[a-z_]+|\*[a-z]+(?:[-_][a-z]+)+"
    r"|\$[a-z-]+[.:][A-Za-z.:_-]+|\$__\w+\{.*\}|<path:.*>"
    r"|(?:vault:|ref\+\w+:|os\.environ/)\S+|ENC\[.*|/(?:etc|var|run|mnt|opt|home|tmp|vault|secrets?)/[\w./-]+"
    r"|[|>][-+\d]*|\(hidden(?:, changed)?\)?"
)
_LONG_WORD = re.compile(r"[A-Za-z0-9]{8,}")
_RUN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")
_HEX = re.compile(r"[0-9a-f]{16,}")


@lru_cache(maxsize=16384)
def suspicion(key: str, inherited: Suspicion = Suspicion.NONE) -> Suspicion:
    """Of the value under `key`, which may be a dotted path. `inherited` is `held_by` of the map that it is in."""
    own = _own_suspicion(key)
    if inherited is Suspicion.LIKELY and not key.isupper():
        words = _words(key)
        if "existing" in words or not _ABOUT_A_SECRET.isdisjoint(words[-1:]):
            return own
    return max(own, inherited)


@lru_cache(maxsize=16384)
def held_by(key: str, inherited: Suspicion = Suspicion.NONE) -> Suspicion:
    """Of all in the map under `key`."""
    words = _words(key)
    if key == "stringData" or inherited is Suspicion.SURE:
        return Suspicion.SURE
    if not _NO_HOLDERS.isdisjoint(words) or _is_kind_of_secret(words):
        return Suspicion.NONE
    holds = not _HOLDERS.isdisjoint(words) or words[-2:] == ["basic", "auth"]
    return Suspicion.LIKELY if holds else inherited


def _words(key: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(key)]


def _is_kind_of_secret(words: list[str]) -> bool:
    return any(first in _KINDS_OF_SECRET and second in ("secret", "secrets") for first, second in pairwise(words))


def _own_suspicion(key: str) -> Suspicion:
    if key.startswith(("/data/", "/stringData/")):  # Of a JSON patch.
        return Suspicion.LIKELY
    words = _words(key)
    if words[-2:] in (["connection", "string"], ["webhook", "url"]):
        return Suspicion.LIKELY
    while words[1:] and words[-1] in _SUFFIXES:
        words.pop()
    if not words or not _POINTING.isdisjoint(_words(key.rpartition(".")[2])) or words[0] == "checksum":
        return Suspicion.NONE
    before, last = ["", *words][-2:]
    if before == "max" or key in ("proxy_pass", "fastcgi_pass", "grpc_pass", "uwsgi_pass"):
        return Suspicion.NONE
    if _SURE.fullmatch(last):
        return Suspicion.SURE
    leaf = key.rpartition(".")[2]
    if _is_kind_of_secret(_words(leaf)):
        return Suspicion.NONE
    if _NAMES_A_SECRET.search(leaf):
        return Suspicion.WEAK
    if last == "secret" and (before in _SURE_SECRETS or leaf.isupper()):
        return Suspicion.SURE
    if last in ("key", "keys"):
        return _of_a_key(key, before)
    if last in _REFERENCES:  # But not the name of a variable, as in the parameter `secretEnv.DB_URL`.
        path, _, leaf = key.rpartition(".")
        return held_by(path) if leaf.isupper() else Suspicion.NONE
    return Suspicion(Suspicion.LIKELY * any(_SURE.fullmatch(word) or _LIKELY.fullmatch(word) for word in words))


def _of_a_key(key: str, before: str) -> Suspicion:
    if key == "secretKey":  # An ExternalSecret has a name there, and MinIO's chart a credential.
        return Suspicion.LIKELY
    if before in _SURE_KEYS or key.endswith(("keyData", "key-data")):
        return Suspicion.SURE
    return Suspicion.WEAK if not before or before in _NAMING_KEYS else Suspicion.LIKELY


def is_credential(value: str, level: Suspicion, *, strict: bool = False) -> bool:
    """`strict` is for what may well end up in a Secret, such as Helm values."""
    if not level or _TRIVIAL.fullmatch(value) or _STAND_IN.fullmatch(value):
        return False
    return level is Suspicion.SURE or is_random(value) or (strict and level is Suspicion.LIKELY and not is_plain(value))


def is_plain(value: str, key: str = "") -> bool:
    """Whether it is plainly no credential, although a Secret holds it under `key`."""
    if value.lower() in _COMMON or _TRIVIAL.fullmatch(value) or _ORDINARY.fullmatch(value):
        return True
    if _STAND_IN.fullmatch(value):
        return True
    words = _words(key)
    describes = words and words[-1] in _DESCRIPTIVE and not suspicion(key)
    return bool(describes and re.fullmatch(r"(?:\w+://)?[\w.:-]+/?", value)) and not is_random(value)


def meaning_among(key: str, siblings: Iterable[str]) -> str:
    """Beside the name of a Secret, or of what fills one, `secretKey` is just one of its keys."""
    is_reference = key == "secretKey" and not {"remoteRef", "secretName"}.isdisjoint(siblings)
    return "key" if is_reference else key


def names_a_credential(value: str) -> bool:
    """As `redis-password` does, in a chart's map from variables to the keys of a Secret."""
    return bool(re.fullmatch(r"[a-z]+(?:[-_][a-z]+)+", value)) and bool(suspicion(value))


def is_random(value: str) -> bool:
    """Whether some word of it was drawn, and not written: letters, capitals and digits keep taking turns."""
    return any(_HEX.fullmatch(word) or _alternates(word) for word in _LONG_WORD.findall(value))


def is_token(word: str) -> bool:
    """Random in both cases, which no digest, commit or name in Kubernetes is."""
    return len(word) >= 10 and not (word.islower() or word.isupper() or word.isdigit()) and _alternates(word)


def _alternates(word: str) -> bool:
    runs = len(_RUN.findall(word))
    return runs >= 4 and len(word) <= runs * (2.1 if word.isalpha() else 2.6 if len(word) < 24 else 3.2)
