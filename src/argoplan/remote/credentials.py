"""Logins from the environment and from helm's and Docker's own files, each for one host only."""

import base64
import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from argoplan.errors import ArgoplanError, Broken, NotEvaluated
from argoplan.git.urls import web_form
from argoplan.manifests.load import load_first
from argoplan.manifests.values import dig_list, dig_map, dig_text
from argoplan.remote.urls import DOCKER_HUB, Login, Url, is_registry, parse_location, parse_url
from argoplan.tools import process
from argoplan.tools.once import Once

VARIABLE = "ARGOPLAN_CREDENTIALS"

_DOCKER_HUB_IN_FILES = "https://index.docker.io/v1/"


class Download(NamedTuple):
    content: bytes
    private: bool  # Credentials were sent, so nothing made from it may be kept in the cache.


class Credentials:
    """A file that is missing or malformed gives no login. Safe to share between threads."""

    def __init__(self, environ: Mapping[str, str], may_authenticate: Callable[[str], bool]) -> None:
        self._environ = environ
        self.may_authenticate = may_authenticate
        self._registries: Once[Login | None] = Once()

    def for_url(self, url: str, *, named_as: str = "") -> Login | None:
        """The user name and password for an http(s) URL, or for a registry's, which has `oci://` or no scheme.

        `named_as` is the start of it that must be permitted a login, if that is not all of it.
        """
        place = parse_location(url)
        if place is None or not self.may_authenticate(named_as or url):
            return None
        login = self.listed_for(place)
        if login is None and is_registry(url):
            return self._registries.get(place.host, lambda: self._registry_login(place.host))
        return login

    def for_git(self, url: str) -> tuple[str, Login] | None:
        """An http(s) URL of this repository, with its login. A password is of no use to SSH."""
        if url.lower().startswith(("http://", "https://")):
            login = self.for_url(url)
            return login and (url, login)
        place = parse_url(web_form(url))
        if place is None or place.query or not self.may_authenticate(url):
            return None
        # An SSH URL does not tell the web port, so the line does. One with no port is likelier to be git's.
        matches = [
            (len(prefix.segments), prefix.host == place.host, web.target, login)
            for prefix, login in self._prefixes
            if prefix.hostname == place.hostname and _covers(prefix, web := prefix._replace(path=place.path, query=""))
        ]
        return max(matches, key=lambda match: match[:2])[2:] if matches else None

    def listed_for(self, url: Url) -> Login | None:
        """The login of the longest listed prefix, whether or not it may be used."""
        matches = [(prefix, login) for prefix, login in self._prefixes if _covers(prefix, url)]
        return max(matches, key=lambda match: len(match[0].segments))[1] if matches else None

    def refusal(self, status: int, what: str, url: str, *, had_login: bool) -> ArgoplanError:
        """The error for an answer other than 200 to a request for `what`, from the repository at `url`."""
        if status in (404, 410):
            return Broken(f"{what} does not exist")
        if status in (401, 403):
            return self.denial(f"access to {what} was refused", url, had_login=had_login)
        if status == 429:
            advice = "Try again later" + ("" if had_login else f", or give it a login in {VARIABLE}")
            return NotEvaluated(f"cannot fetch {what}: the server allows no more requests (status 429). {advice}")
        return NotEvaluated(f"cannot fetch {what}: the server answers with status {status}")

    def denial(self, fact: str, url: str, *, had_login: bool) -> NotEvaluated:
        """The error for what a login might cure, with what to do about it."""
        if had_login:
            return NotEvaluated(f"{fact}. Check the credentials for it", setting=VARIABLE)
        if not self.may_authenticate(url):
            return NotEvaluated(f"{fact}. No credentials were sent, since they go only to URLs that the base names")
        advice = f"If it is private, add a line 'URL USERNAME PASSWORD' for it to {VARIABLE}"
        return NotEvaluated(f"{fact}. {advice}", setting=VARIABLE)

    @cached_property
    def _prefixes(self) -> list[tuple[Url, Login]]:
        listed = [*self._from_variable(), *self._from_helm_repositories()]
        return [(prefix, login) for text, login in listed if (prefix := parse_location(text))]

    def _from_variable(self) -> Iterator[tuple[str, Login]]:
        for line in self._environ.get(VARIABLE, "").splitlines():
            # A short line is no mistake: on a fork's pull request, GitHub leaves secrets empty.
            if len(fields := line.strip().split(None, 2)) == 3:
                url, user, password = fields
                # Without a user, the scp form cannot be told from a registry's host and port.
                yield ("@" in url and web_form(url)) or url, (user, password)

    def _from_helm_repositories(self) -> Iterator[tuple[str, Login]]:
        file = self._helm_file("HELM_REPOSITORY_CONFIG", "repositories.yaml")
        for entry in dig_list(_read(file, load_first), "repositories"):
            if password := dig_text(entry, "password"):
                yield dig_text(entry, "url"), (dig_text(entry, "username"), password)

    def _registry_login(self, host: str) -> Login | None:
        docker = self._path("DOCKER_CONFIG") or self._in_home(".docker")
        for file in (
            self._helm_file("HELM_REGISTRY_CONFIG", "registry/config.json"),
            docker and docker / "config.json",
        ):
            config = _read(file, json.loads)
            server = _DOCKER_HUB_IN_FILES if host == DOCKER_HUB else host
            helper = dig_text(config, "credHelpers", server) or dig_text(config, "credsStore")
            if login := (helper and self._ask_helper(helper, server)) or _stored_login(config, host):
                return login
        return None

    def _ask_helper(self, helper: str, server: str) -> Login | None:
        # The helper is the user's own program, and may need their cloud's variables.
        with suppress(Broken, NotEvaluated, ValueError, process.CannotStart):
            done = process.run(
                [f"docker-credential-{helper}", "get"], cwd=Path("/"), env=self._environ, stdin=server.encode()
            )
            answer = json.loads(done.stdout) if done.code == 0 else None
            if secret := dig_text(answer, "Secret"):
                return dig_text(answer, "Username"), secret
        return None

    def _helm_file(self, variable: str, name: str) -> Path | None:
        base = self._path("XDG_CONFIG_HOME") or self._in_home(
            "Library/Preferences" if sys.platform == "darwin" else ".config"
        )
        folder = self._path("HELM_CONFIG_HOME") or (base and base / "helm")
        return self._path(variable) or (folder and folder / name)

    def _in_home(self, name: str) -> Path | None:
        home = self._path("HOME")
        return home and home / name

    def _path(self, variable: str) -> Path | None:
        return Path(self._environ[variable]) if self._environ.get(variable) else None


def _covers(prefix: Url, url: Url) -> bool:
    """A password crosses the network in clear only if its own entry says `http://`."""
    if prefix.host != url.host or (url.scheme == "http" and prefix.scheme != "http" and not url.is_loopback):
        return False
    wanted, given = ([name.removesuffix(".git") for name in place.segments] for place in (prefix, url))
    return given[: len(wanted)] == wanted


def _read(file: Path | None, parse: Callable[[bytes], Any]) -> Any:
    with suppress(OSError, ValueError, Broken):
        return file and parse(file.read_bytes())
    return None


def _stored_login(config: Any, host: str) -> Login | None:
    for server, entry in dig_map(config, "auths").items():
        place = parse_location(re.sub(r"^https?://", "", server))
        if place and place.host == host:
            user, password = dig_text(entry, "username"), dig_text(entry, "password")
            with suppress(ValueError):
                if pair := base64.b64decode(dig_text(entry, "auth")).decode():
                    user, _, password = pair.partition(":")
            if secret := dig_text(entry, "identitytoken") or password:
                return user, secret
    return None
