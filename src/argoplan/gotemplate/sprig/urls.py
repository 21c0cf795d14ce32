"""Sprig's `urlParse` and `urlJoin`, which follow Go's net/url, a stricter reader than Python's."""

import re
from collections.abc import Callable
from ipaddress import IPv6Address
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from argoplan.gotemplate.budget import spend
from argoplan.gotemplate.errors import TemplateError, excerpt
from argoplan.gotemplate.text import from_bytes, to_bytes
from argoplan.gotemplate.values import Dict, kind_of

_PARTS = ("scheme", "host", "path", "query", "opaque", "fragment", "userinfo")
# What each part may hold unescaped, besides letters, digits and `-_.~`.
_IN_HOST = "!$&'()*+,;=:[]<>\""
_IN_PATH = "$&+,/:;=@"
_IN_USER = "$&+,;="
_IN_FRAGMENT = "$&+,/:;=?@!()*"


def _refuse(reason: str) -> TemplateError:
    return TemplateError(f"unable to parse url: {reason}")


def _escape(text: str, safe: str) -> str:
    spend(len(text) // 8)
    return quote(to_bytes(text), safe)


def _unescape(text: str) -> str:
    spend(text.count("%"))
    if bad := re.search(r"%(?![0-9a-fA-F]{2}).{0,2}", text):
        raise _refuse(f'invalid URL escape "{bad[0]}"')
    return from_bytes(unquote_to_bytes(to_bytes(text)))


def _userinfo(text: str) -> str:
    if not re.fullmatch(r"(?a)[\w.:~!$&'()*+,;=%@-]*", text):
        raise _refuse("invalid userinfo")
    return ":".join(_escape(_unescape(part), _IN_USER) for part in text.split(":", 1))


def _is_ipv6(text: str) -> bool:
    try:
        IPv6Address(text)
    except ValueError:
        return False
    return True


def _host(scheme: str, text: str) -> str:
    if "[" in text:
        literal = re.fullmatch(r"\[([^][]*)\](?::[0-9]*)?", text)
        is_valid = literal is not None and _is_ipv6(_unescape(literal[1]))
    else:
        # Other schemes may list several hosts, each with a port.
        port = text.partition(":")[2] if scheme in ("http", "https") else text.rpartition(":")[2]
        is_valid = ":" not in text or bool(re.fullmatch("[0-9]*", port))
    if not is_valid:
        raise _refuse(f'invalid port or brackets in host "{excerpt(text)}"')
    if re.search(r"[ #/?@\\^`{|}]|%(?!25)[0-7]", text):
        raise _refuse(f'invalid character in host name "{excerpt(text)}"')
    return _unescape(text)


def _hostname(host: str) -> str:
    name = re.sub(r":[0-9]*+\Z", "", host)
    return name[1:-1] if name.startswith("[") and name.endswith("]") else name


def _url_parse(text: str) -> Dict:
    parts = dict.fromkeys(_PARTS, "")
    rest, _, fragment = text.partition("#")
    if re.search(r"[\x00-\x1f\x7f]", rest):
        raise _refuse("invalid control character in URL")
    if scheme := re.match(r"[A-Za-z][A-Za-z0-9+.-]*+:", rest):
        parts["scheme"], rest = scheme[0][:-1].lower(), rest[scheme.end() :]
    rest, _, parts["query"] = rest.partition("?")
    if scheme and not rest.startswith("/"):
        parts["opaque"], rest = rest, ""
    if ":" in rest.partition("/")[0]:
        raise _refuse("first path segment in URL cannot contain colon")
    if rest.startswith("//") and (scheme or not rest.startswith("///")):
        authority, slash, path = rest[2:].partition("/")
        userinfo, _, host = authority.rpartition("@")
        parts["userinfo"], parts["host"], rest = _userinfo(userinfo), _host(parts["scheme"], host), slash + path
    return parts | {"path": _unescape(rest), "fragment": _unescape(fragment), "hostname": _hostname(parts["host"])}


def _url_join(parts: Dict) -> str:
    for key in _PARTS:
        if not isinstance(parts.get(key, ""), str):
            raise TemplateError(f"unable to parse {key} key, must be of type string, but {kind_of(parts[key])} found")
    scheme, host, path, query, opaque, fragment, userinfo = (parts.get(key, "") for key in _PARTS)
    user = _url_parse(f"proto://{userinfo}@host")["userinfo"] if userinfo else ""
    url: str = scheme and scheme + ":"
    if opaque:
        url += opaque
    else:
        if host or user or (scheme and path):
            url += "//" + (user and user + "@") + _escape(host, _IN_HOST)
        if host and path and not path.startswith("/"):
            url += "/"
        if not url and ":" in path.partition("/")[0]:
            url += "./"
        url += path if path == "*" else _escape(path, _IN_PATH)
    return url + (f"?{query}" if query else "") + (f"#{_escape(fragment, _IN_FRAGMENT)}" if fragment else "")


FUNCTIONS: dict[str, Callable[..., Any]] = {"urlParse": _url_parse, "urlJoin": _url_join}
