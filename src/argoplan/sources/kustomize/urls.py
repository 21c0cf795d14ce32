"""The ways in which a kustomization names another repository, or a file on the web."""

import re
from typing import NamedTuple
from urllib.parse import parse_qs

from argoplan.errors import Broken

_HOST = r"(?i)(?:git::)?((?:https?|ssh|file)://[^/]*/|[a-z][a-z0-9-]*@[^/:]+[:/]|github\.com[:/])"
_END_OF_REPOSITORY = (r"(.*?_git/[^/]+)(.*)", r"(.*?)//(.*)", r"(.*?\.git)(/.*|)", r"([^/]+/[^/]+)(.*)")
_MANIFEST = r"(?i)[^?]*\.(?:ya?ml|json)(?:/raw)?(?:\?.*)?"


class Base(NamedTuple):
    """A folder of a git repository."""

    url: str
    revision: str
    folder: str


def is_web(text: str) -> bool:
    return text[:6].lower().startswith(("http:", "https:"))


def is_surely_file(url: str) -> bool:
    return bool(re.fullmatch(_MANIFEST, url))


def is_surely_base(url: str) -> bool:
    return bool(re.search(r"[^:]//|\.git(?:$|[/?])|/_git/|[?&](?:ref|version)=", url))


def parse_base(text: str) -> Base | None:
    host = re.match(_HOST, text)
    if not host:
        return None
    if host[1].lower().startswith("file:"):
        raise Broken(f"{text} is outside the repository")
    path, _, query = text[host.end() :].partition("?")
    parts = next(filter(None, (re.fullmatch(pattern, path, re.DOTALL) for pattern in _END_OF_REPOSITORY)), None)
    if not parts:
        return None
    options = parse_qs(query)
    revision = (options.get("ref") or options.get("version") or [""])[0]
    start = "https://github.com/" if host[1].lower().startswith("github.com") else host[1]
    return Base(start + parts[1], revision, parts[2].strip("/"))
