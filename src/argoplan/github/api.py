"""GitHub's API through PyGithub, with retries that are bounded and that never repeat a write blindly."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from itertools import count
from time import sleep, time
from typing import TYPE_CHECKING, Any, TypeVar

from argoplan.errors import RunError
from argoplan.github.event import Event, PullRequest, number_at, parse_pull_request, text_at

if TYPE_CHECKING:
    from github.Requester import Requester

ATTEMPTS = 4
PATIENCE_SECONDS = 180  # All the waits of one run.
_SECONDARY_LIMIT_SECONDS = 60  # GitHub's advice when it names no time.
_ACTIONS_BOT = "github-actions[bot]"

T = TypeVar("T")


class ApiError(RunError):
    """`status` is 0 when there was no reply."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Refused(ApiError):
    """The token may not do this."""


class _Transient(ApiError):
    def __init__(self, message: str, status: int = 0, wait: float = 0) -> None:
        super().__init__(message, status)
        self.wait = wait


class Api:
    """Paths count from the repository. Every method raises ApiError."""

    def __init__(self, event: Event) -> None:
        self._event = event
        self._prefix = f"/repos/{event.repository}"
        self._patience: float = PATIENCE_SECONDS

    def get(self, path: str) -> Any:
        return self.patiently(lambda: self._request("GET", self._prefix + path))[1]

    def pages(self, path: str, **query: str) -> Iterator[Any]:
        for page in count(1):
            paged = {**query, "per_page": "100", "page": str(page)}
            headers, items = self.patiently(partial(self._request, "GET", self._prefix + path, query=paged))
            if not isinstance(items, list):
                raise ApiError(f"GET {path}: the reply is not a list")
            yield from items
            if 'rel="next"' not in headers.get("link", ""):
                return

    def send(self, method: str, path: str, body: Mapping[str, Any] | None = None) -> Any:
        """Once only: after a lost reply, the caller must look at what happened before it tries again."""
        return self._request(method, self._prefix + path, body=body)[1]

    def patiently(self, action: Callable[[], T]) -> T:
        """Start `action` again after an outage or a rate limit, while the bounds allow."""
        attempt = 1
        while True:
            try:
                return action()
            except _Transient as error:
                wait = max(error.wait, 2 ** (attempt - 1))
                if attempt == ATTEMPTS or wait > self._patience:
                    raise ApiError(error.message, error.status) from None
                self._patience -= wait
                sleep(wait)
                attempt += 1

    def pull_request(self, number: int) -> PullRequest:
        return parse_pull_request(self.get(f"/pulls/{number}"))

    @cached_property
    def login(self) -> str:
        """Whose token this is. GraphQL knows it for every kind of token; `/user` only for a person's."""
        query = {"query": "query { viewer { login } }"}
        for method, url, body, path in (
            ("POST", self._requester.graphql_url, query, "data.viewer.login"),
            ("GET", "/user", None, "login"),
        ):
            if login := text_at(self._ask_who(method, url, body), path):
                return login
        return _ACTIONS_BOT

    def _ask_who(self, method: str, url: str, body: Mapping[str, Any] | None) -> Any:
        try:
            return self.patiently(lambda: self._request(method, url, body=body))[1]
        except ApiError as error:
            if isinstance(error, Refused) or error.status == 404:
                return None
            raise  # A guess could make a second comment.

    def _request(
        self, method: str, url: str, *, query: dict[str, str] | None = None, body: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, Any], Any]:
        from github import GithubException
        from requests import RequestException

        request = f"{method} {url.removeprefix(self._prefix)}"
        try:
            return self._requester.requestJsonAndCheck(method, url, query, input=body)
        except GithubException as error:
            raise _classify(request, error.status, error.headers or {}, text_at(error.data, "message")) from None
        except (RequestException, ValueError) as error:  # ValueError: JSON that was cut short.
            raise _Transient(f"{request}: no whole reply from {self._event.api_url} ({type(error).__name__})") from None

    @cached_property
    def _requester(self) -> "Requester":
        if not self._event.token:
            raise Refused("there is no token: set GITHUB_TOKEN")
        from argoplan.github.connection import requester

        return requester(self._event.api_url, self._event.token)


def _classify(request: str, status: int, headers: Mapping[str, str], reason: str) -> ApiError:
    message = f"{request}: {status} {reason}".rstrip()
    if status >= 500:
        return _Transient(message, status, number_at(headers, "retry-after"))
    if status == 429 or (status == 403 and ("rate limit" in reason.lower() or "retry-after" in headers)):
        return _Transient(message, status, _rate_limit_wait(headers))
    return (Refused if status in (401, 403) else ApiError)(message, status)


def _rate_limit_wait(headers: Mapping[str, str]) -> float:
    if "retry-after" in headers:
        return number_at(headers, "retry-after")
    if headers.get("x-ratelimit-remaining") == "0":
        return number_at(headers, "x-ratelimit-reset") - time() + 1
    return _SECONDARY_LIMIT_SECONDS
