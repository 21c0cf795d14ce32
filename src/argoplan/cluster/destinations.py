"""From Argo CD's clusters to the servers that our kubeconfig reaches."""

from collections.abc import Mapping

from argoplan.argocd.settings import IN_CLUSTER
from argoplan.cluster.connection import Connection
from argoplan.cluster.server import Server, in_parallel


class Destinations:
    """Connects to every context at once, so that one that is out of reach ends the run before anything is rendered."""

    def __init__(self, home_context: str, contexts: Mapping[str, str]) -> None:
        self._contexts = {cluster.rstrip("/"): context for cluster, context in contexts.items()}
        names = list(dict.fromkeys([home_context, *contexts.values()]))
        # In turn: a credential plugin may ask the user something.
        self._servers = dict(zip(names, in_parallel(Server, [Connection(name) for name in names]), strict=True))
        self.home = self._servers[home_context]
        self.servers = list(self._servers.values())

    def server_of(self, name: str, address: str) -> Server | None:
        """None for a cluster that has no context."""
        address = address.rstrip("/")
        context = self._contexts.get(name) or self._contexts.get(address)
        if context is None:
            return self.home if address in (IN_CLUSTER.server, self.home.address) else None
        return self._servers[context]

    def is_home(self, server: Server | None) -> bool:
        return server is not None and server.address == self.home.address
