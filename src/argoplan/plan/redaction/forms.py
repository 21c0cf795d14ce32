"""Where a text holds a credential that we have not seen in any Secret. Each finder gives spans of the text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from argoplan.plan.redaction.words import (
    Suspicion,
    held_by,
    is_credential,
    is_plain,
    is_random,
    is_token,
    meaning_among,
    suspicion,
)

Span = tuple[int, int]

_SHORTEST_SHAPE = 12
_PREFIXES = (
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "gldt-", "glrt-", "glptt-", "glsa_", "glc_"),
    *("npm_", "pypi-AgE", "dckr_pat_", "dop_v1_", "hvs.", "hvb.", "xoxb-", "xoxp-", "xapp-", "sk_live_", "rk_live_"),
    *("sk_test_", "whsec_", "sk-ant-", "sk-proj-", "AIza", "GOCSPX-", "AGE-SECRET-KEY-", "tskey-"),
)
# By a text that the form has, which @@ stands for. Looking for it first is many times faster than any pattern.
# Where a form has a group, that is the credential.
_ISSUED = {
    **dict.fromkeys(_PREFIXES, r"(?<![A-Za-z0-9])@@[\w-]{16,}"),
    **dict.fromkeys(("AKIA", "ASIA"), r"\b@@[A-Z0-9]{16}\b"),
    "SG.": r"\b@@[\w-]{16,}\.[\w-]{16,}",
    "eyJ": r"(?<![\w-])@@[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*",
    "$": r"@@(?:2[abxy]?\$\d\d|apr1|[56]|argon2id?)\$[\w./$=,+]{16,}",  # A password's hash.
    "hooks.slack.com/": r"@@[a-z]+/([\w/-]{8,})",
    **dict.fromkeys((".com/api/webhooks/", "office.com/webhookb2/", "api.telegram.org/bot"), r"@@([\w/@:-]{8,})"),
    **dict.fromkeys(("Bearer ", "Basic "), r"\b@@(?=[\w.~+/-]*[0-9=]|\w+[A-Z])([\w.~+/-]{8,}=*)"),
    "{SHA}": r"@@[\w+/]{27}=",
    "@tcp(": r":([^\s:@]{1,200})@@",
}
_ARGUMENT = r"""(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'\\;-][^\s"'\\;]*))"""
_FLAGS = r"\b(?:[^\n|;&]|(?<=\\)\n){0,300}?\s"
# Where no `:` or `=` ties a credential to its key: directives, SQL, code and commands. By a text in lower case.
_STATED = (
    ("pass", rf"(?im)^[ \t]*(?:requirepass|\w{{0,40}}passw(?:or)?d)[ \t]+{_ARGUMENT}(?<![.,:]);?[ \t\r]*$"),
    ("masterauth", rf"\bmasterauth[ \t]+{_ARGUMENT}"),
    ("login ", rf"\bmachine \S+ login \S+ password {_ARGUMENT}"),
    ("password '", r"(?i)\b(?:user|role|login)\b[^\n;]{0,200}? password '([^'\n]+)'"),
    ("identified ", r"""(?i)\bidentified (?:with \w+ )?by (?:'([^'\n]+)'|"([^"\n]+)")"""),
    ("define(", rf"""define\( ?["']\w*(?:PASSWORD|SECRET|TOKEN|KEY|SALT)["'], *{_ARGUMENT}"""),
    ('"""', r'(?i)(?:password|secret|token) *= *"""\s*+([^"]++)"""'),
    ("authorization", rf"""(?i)authorization["']?[:=]? +["']?(?:bearer|basic|token|apikey) +{_ARGUMENT}"""),
    ("bearer ", r"""(?m)(?:^|(?i:header|auth|value)["']?[:=] ?["']?)Bearer ([\w~+/-]{6,}+)(?:["']|\r?$)"""),
    ("curl ", rf"""\bcurl{_FLAGS}(?:-u ?|--user[ =])["']?[^\s:]{{0,99}}:([^\s"']+)"""),
    ("mysql", rf"\bmysql(?:dump|admin)?(?= ){_FLAGS}-p{_ARGUMENT}"),
    ("mariadb", rf"\bmariadb(?:-dump|-admin)?(?= ){_FLAGS}-p{_ARGUMENT}"),
    ("redis-cli ", rf"\bredis-cli{_FLAGS}-a +{_ARGUMENT}"),
    (" login ", rf"\b(?:docker|podman|registry) login{_FLAGS}-p +{_ARGUMENT}"),
)
# A comment may name the first line alone, so only a private key's own last line closes it.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----(.*?)"
    r"(?:(-----END [A-Z0-9 ]{0,40}PRIVATE KEY)|(?=-----BEGIN|-----END)|\n@@|\Z)",
    re.DOTALL,
)
_KEY_LINE = re.compile(r"(?<!\\)[A-Za-z0-9/](?:[A-Za-z0-9+/]{7,}=*|[A-Za-z0-9+/]{0,6}=+)")
# A password may hold a slash, but `host:443/image@sha256` has none.
_LOGIN = re.compile(
    r"""://([^\s/:@"']*)(?::(?!\d+/)([^\s/"]{0,999}|[^\s@"]{1,200}+(?:@[^\s@/",]{0,200}+(?=@))*))?"""
    r"""@(?!sha256:)([^\s"']{0,200})"""
)
# A login with no scheme. What has a version or a digest in place of the host is a package or an image.
_BARE_LOGIN = re.compile(
    r"""(?<![\w.:/-])([\w.-]{1,64}+):([^\s:/"'@]{1,200}+)@"""
    r"""(?!sha\d+:|v?\d+(?:\.\d+){0,2}(?![\w.])|latest\b)\w[\w.-]{0,99}+(:\d|/)?"""
)
# With no port or path, it may as well be someone's address, as in `okta:me@example.com`, which a reviewer must see.
_SERVER = re.compile(r"(?:db|database|mysql|mariadb|postgres|redis|mongo)\w*\b.*|[\d.]+|.*\.(?:svc|local|internal)")
_QUERY = re.compile(r"""[?&]([\w.-]+)=([^\s&"'#\\]+)""")
_TOKEN = re.compile(r"(?<!\\)[A-Za-z0-9]{10,}")
# Where kustomize, helm, Jsonnet and the API server quote their input. What fails to render teaches us no Secret.
_QUOTED = re.compile(
    r"""with config: (`.*`(?=: )|.*)|patch from \[patch: (".*"(?=\])|.*)|node contents:\s(.*)"""
    r"|literal sources (\[.*\](?=: )|\[.*)"
    r"|invalid literal source (.*(?=, expected)|.*)|unknown anchor ('[^\n]*')|invalid map key: ([^\n]*)"
    r"|cannot (?:decode|unmarshal) !!\w+ (`.*?`(?= as a | into )|`.*)|\.(?:j|lib)sonnet:[^\n]{0,999}\n\n(.*)"
    r"""|(?:tpl function execution for|cannot parse template) ("(?:[^"\\]|\\.)*+")|range can't iterate over ([^\n]*)"""
    r"|\[\]byte\{([^}]+)|invalid utf8 bytes at line \d+: (\[[\d ]*\])",
    re.DOTALL,
)
_SCHEMA_FAULT = re.compile(r"at '([^'\n]*)': ('.*')(?= does not match| is not valid)")

_LINE = re.compile(r"""(\s*(?:- +)*)(?:(["']?)([^\s"':=#{\[][^\s"':=]*)\2\s*(?::(?:\s+|$)|=\s*))?(.*)""", re.DOTALL)
_SCALAR = re.compile(r"""(?:[&!]\S+ +)?(?:"((?:[^"\\]|\\.)*+)"|'((?:[^']|'')*+)'|(.*?\S)(?= #|\s*$))""")
_INLINE = re.compile(
    r"""(?:(?<![\w./\\-])|(?<=\\n))(?P<key>[\w./-]++)(?:\\?["'])?(?P<sign>[ \t]*[:=][ \t]*)
        (?: (?P<open>\{(?!\{)|\[|map\[) | \\"(?P<a>[^"\\]*)\\" | "(?P<b>(?:[^"\\]|\\.)*+)" | '(?P<c>[^']*)'
          | (?P<stand_in>\$?\{\{[^{}]*\}\}|\$\{[^{}]*\}) | (?P<bare>)(?=[^\s,;&{}\[\]"'\\]) )
      | (?<![\w-])--(?P<flag>[\w-]++)\ +(?P<e>[^\s"'-]\S*)
      | <(?P<tag>\w+)>(?P<f>[^<>]+)</
      | (?P<close>[}\]])""",
    re.VERBOSE,
)
_BARE = re.compile(r"""[^\s,;&{}\[\]"'\\]+""")
_PROSE = re.compile(r"[A-Za-z][a-z]*:? [a-zA-Z]")
_MENTION = re.compile(r"pass|pw|secret|token|key|cred|auth|dsn|salt|cookie|licen|psk|pin|data|sig|webhook|connection")


def shapes(text: str) -> Iterator[Span]:
    """What is a credential under any key: a private key, a URL's login, a token with its issuer's prefix."""
    if len(text) < _SHORTEST_SHAPE:
        return
    for sign in filter(text.__contains__, _ISSUED):
        for match in re.finditer(_ISSUED[sign].replace("@@", re.escape(sign)), text):
            if not is_plain(match[match.lastindex or 0]):
                yield match.span(match.lastindex or 0)
    for login in _BARE_LOGIN.finditer(text) if "@" in text else ():
        has_server = login[3] or _SERVER.fullmatch(login[0].rpartition("@")[2])
        if is_random(login[2]) or (has_server and not is_plain(login[2])):
            yield login.span(2)
    if " " in text:
        yield from _stated(text)
    if "PRIVATE KEY" in text:
        for key in _PRIVATE_KEY.finditer(text):
            lines = _KEY_LINE.finditer(text, *key.span(1))
            yield from (line.span() for line in lines if key[2] or is_random(line[0]))
    if "://" in text:
        yield from _logins(text) if "@" in text else ()
        yield from (pair.span(2) for pair in _QUERY.finditer(text) if is_credential(pair[2], suspicion(pair[1])))


def _stated(text: str) -> Iterator[Span]:
    lower = text.lower()
    for sign, form in _STATED:
        for match in re.finditer(form, text) if sign in lower else ():
            if not is_plain(match[match.lastindex or 0]):
                yield match.span(match.lastindex or 0)


def _logins(text: str) -> Iterator[Span]:
    for match in _LOGIN.finditer(text):
        user, password, rest = match.groups()
        if password and is_credential(password, Suspicion.SURE):
            yield match.span(2)
        takes_tokens = text.endswith(("http", "https", "nats", "redis", "rediss"), 0, match.start())
        # Azure DevOps has the organisation there, and again in the path.
        is_account = not takes_tokens or f"/{user}/" in rest or is_plain(user)
        if is_token(user) or (not is_account and (is_random(user) or password in (None, "", "x-oauth-basic"))):
            yield match.span(1)


def tokens(text: str) -> Iterator[Span]:
    return (match.span() for match in _TOKEN.finditer(text) if is_token(match[0]))


def quotations(message: str) -> Iterator[Span]:
    """What a tool's complaint repeats of its input."""
    yield from (match.span(match.lastindex or 0) for match in _QUOTED.finditer(message))
    yield from (match.span(2) for match in _SCHEMA_FAULT.finditer(message) if suspicion(match[1]))


class Entry(NamedTuple):
    """A value in a file of settings."""

    start: int
    end: int
    key: str
    level: Suspicion


class _Above(NamedTuple):
    """A key that encloses a line."""

    depth: int
    own: Suspicion  # Of a value that goes on below it.
    held: Suspicion
    is_text: bool


def split_line(line: str) -> tuple[str, str, str]:
    """The indentation, key and value of a line of YAML or of a properties file."""
    match = _LINE.fullmatch(line)
    assert match  # Every part is optional.
    return match[1], match[3] or "", match[4]


def may_assign(text: str) -> bool:
    """A quick test: if false, no entry of the text is under suspicion."""
    return bool(_MENTION.search(text.lower()))


def entries(text: str) -> Iterator[Entry]:
    """The values in YAML, JSON, INI, an env file or a command line. It parses nothing, so a slip hides none."""
    above = [_Above(-1, Suspicion.NONE, Suspicion.NONE, False)]
    lines, end, named, kind = text.split("\n"), -1, "", ""
    for number, line in enumerate(lines):
        start, end = end + 1, end + 1 + len(line)
        if not line.strip():
            continue
        lead, key, value = split_line(line)
        depth = len(lead) if key or "-" not in lead else len(lead) - 1  # A list may stand at its key's own depth.
        while above[-1].depth >= depth:
            above.pop()
        outer = above[-1]
        if outer.is_text and outer.own > Suspicion.WEAK:
            yield Entry(start + len(lead), start + len(line.rstrip()), "", outer.own)
        scalar = _SCALAR.match(value)
        span = scalar.span(scalar.lastindex or 0) if scalar and value[0] != "#" else (0, 0)
        bare, at = value[span[0] : span[1]], end - len(value)
        named = bare if key in ("name", "path") else "" if key and "-" in lead else named
        kind = bare if key == "kind" else kind
        meaning = (named or _name_in(lines[number + 1 : number + 2]) or key) if key == "value" else key
        meaning = meaning_among(meaning, (split_line(near)[1] for near in lines[max(number - 1, 0) : number + 2]))
        level = suspicion(meaning, outer.held) if key else max(outer.own, outer.held) * (value[:1] != "#")
        held = _held_in_data(kind) if key == "data" and not outer.held else held_by(meaning, outer.held)
        if key:
            above.append(_Above(depth, Suspicion(level), held, value[:1] in ("|", ">")))
        is_flow = value[:1] in ("{", "[") and not value.startswith("{{")
        if bare and not (is_flow and ":" in value):
            yield Entry(at + span[0], at + span[1], meaning, Suspicion(level))
        is_renamed = key == "secretKey" != meaning
        yield from _inline(text, at if is_renamed else start, end, held if is_flow else Suspicion.NONE)


def _held_in_data(kind: str) -> Suspicion:
    return Suspicion.SURE if kind == "Secret" else Suspicion.NONE if kind else Suspicion.LIKELY


def _name_in(lines: list[str]) -> str:
    names = (value for lead, key, value in map(split_line, lines) if key == "name" and "-" not in lead)
    return next(names, "").strip("\"', \r")


def _inline(text: str, start: int, end: int, outer: Suspicion) -> Iterator[Entry]:
    """The pairs within one line. One may stand in the value of another, as in `--set=db.password=x`."""
    held, named, word_end, worst = [outer], "", 0, Suspicion.NONE
    for match in _INLINE.finditer(text, start, end):
        key, group = match["key"] or match["flag"] or match["tag"], match.lastgroup or ""
        if group == "close":
            held, named = held[:-1] or [Suspicion.NONE], ""
            continue
        if group == "open":
            held.append(held_by(key, held[-1]))
            continue
        meaning = named or key if key == "value" else key
        level, (first, last) = suspicion(meaning, held[-1]), match.span(group)
        if group == "bare":
            if match["sign"] == ": " and _PROSE.match(text, first, end):
                level = min(level, Suspicion.WEAK)  # As in "cannot get a token: connection refused".
            if first >= word_end and (word := _BARE.match(text, first, end)):
                word_end = word.end()
            elif level <= worst:
                continue
            last, worst = word_end, level
        named = text[first:last] if key in ("name", "path") else named
        yield Entry(first, last, meaning, level)
        if group in ("b", "c") and not level:
            yield from _inline(text, first, last, Suspicion.NONE)
