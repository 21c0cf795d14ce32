"""PyGithub's requester, set up for argoplan. It takes long to import, so only a request does."""

from typing import Any

from github import Auth, Github
from github.Requester import HTTPRequestsConnectionClass, HTTPSRequestsConnectionClass, Requester
from requests.adapters import HTTPAdapter

from argoplan import __version__
from argoplan.remote.tls import tls_context


class _Adapter(HTTPAdapter):
    """An Enterprise Server's authority may be one that the runner and git accept, and Python alone would not."""

    def __init__(self) -> None:
        super().__init__()
        self._tls = tls_context()

    def build_connection_pool_key_attributes(self, *args: Any, **options: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*args, **options)
        return host, {**pool, "ssl_context": self._tls}


class _Connection(HTTPSRequestsConnectionClass):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.session.mount("https://", _Adapter())


def requester(api_url: str, token: str) -> Requester:
    if api_url != "https://api.github.com":  # With other classes, PyGithub connects anew for each request.
        Requester.injectConnectionClasses(HTTPRequestsConnectionClass, _Connection)
    return Github(
        auth=Auth.Token(token),
        base_url=api_url,
        user_agent=f"argoplan/{__version__}",
        retry=None,  # PyGithub's own can send one POST eleven times.
        seconds_between_requests=None,
        seconds_between_writes=None,
    ).requester
