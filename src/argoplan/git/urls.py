"""The spellings of a repository's URL."""

import re
from functools import lru_cache

_URL = re.compile(
    r"(?:[a-z][a-z0-9+.-]*://)?(?:[^/]*@)?(?P<host>\[[^]]*]|[^/:]*)(?::(?P<port>\d+)(?=/))?[:/]*(?P<path>.*)", re.S
)
_SCP = re.compile(r"[^/:]+:(?!//)")
_DEFAULT_PORTS = (None, "22", "80", "443")


@lru_cache(maxsize=4096)
def identity(url: str) -> str:
    """`host/path`, equal for the https, ssh and scp forms, in any case, with or without `.git` and a final slash."""
    url = url.strip().lower()
    found = _URL.fullmatch(url)
    assert found is not None  # Every part is optional.
    host, port, path = found["host"], found["port"], found["path"]
    if port and _SCP.match(url):
        path = f"{port}/{path}"  # The scp form has no port: this is an owner whose name is a number.
    elif port not in _DEFAULT_PORTS and not url.startswith("ssh://"):
        host = f"{host}:{port}"  # One server's ssh port says nothing of its web port, so only the latter counts.
    return f"{host}/{path.rstrip('/').removesuffix('.git').rstrip('/')}"


def web_form(url: str) -> str:
    """The https URL that most hosts have for this SSH URL. Empty for any other URL."""
    found = _URL.fullmatch(url)
    if found is None or not (url.startswith("ssh://") or _SCP.match(url) or re.match(r"[^/:]+@", url)):
        return ""
    owner = f"{found['port']}/" if found["port"] and _SCP.match(url) else ""
    return f"https://{found['host']}/{owner}{found['path']}"


def without_credentials(url: str) -> str:
    return re.sub(r"(https?://)[^/\s]*@", r"\1", url)


def relative_to(base: str, url: str) -> str:
    """A submodule's URL, which may be relative to that of the repository which holds it."""
    if not url.startswith(("./", "../")):
        return url
    base = base.rstrip("/")
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        if step == "..":
            base = re.sub(r"/[^/:]*$|(?<=:)[^/:]+$", "", base)
    return f"{base}{'' if base.endswith(':') else '/'}{url}"
