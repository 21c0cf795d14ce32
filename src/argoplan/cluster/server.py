"""What one cluster serves, and its objects: listed by kind, a page at a time, several kinds at once."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar
from urllib.parse import quote

from argoplan.argocd.settings import IN_CLUSTER
from argoplan.cluster.connection import PARALLEL_REQUESTS, Connection, Forbidden, NotFound
from argoplan.cluster.schema import UNKNOWN, Schema, schemas_of
from argoplan.errors import RunError
from argoplan.manifests import kinds
from argoplan.manifests.values import Manifest, dig_list, dig_text

Item = TypeVar("Item")
Result = TypeVar("Result")

EVERYWHERE = ""  # In place of a namespace.

_PAGE_SIZE = 500
_FEW_NAMESPACES = 3  # Up to this many are listed one by one, which reads less and needs less of a role.
_AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"


class Api(NamedTuple):
    api_version: str
    kind: str
    plural: str
    namespaced: bool

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]


class Server:
    """Every method raises RunError."""

    def __init__(self, connection: Connection) -> None:
        self.title = connection.title
        self.address = connection.server
        self.kube_version = re.sub(r"^v|[-+].*", "", connection.version)
        self._connection = connection
        self._apis: dict[tuple[str, str], list[Api]] = {}  # By group and kind, the preferred version first.
        self._unavailable: set[str] = set()  # Groups whose own server does not answer.
        self._schemas: dict[str, dict[str, Schema]] = {}
        for api in (*self._discover("/api"), *self._discover("/apis")):
            self._apis.setdefault((api.group, api.kind), []).append(api)

    def api(self, group: str, kind: str, api_version: str = "") -> Api | None:
        """At that version if it is served, else at the preferred one. None if the cluster lacks the kind."""
        served = self._apis.get((group, kind), [])
        if not served and group in self._unavailable:
            raise RunError(f"{self.title} cannot serve the API group {group} at present")
        return next((api for api in served if api.api_version == api_version), served[0] if served else None)

    def cluster_scoped_kinds(self) -> list[tuple[str, str]]:
        return [kind for kind, versions in self._apis.items() if not versions[0].namespaced]

    def added_api_versions(self) -> tuple[str, ...]:
        """What it serves besides the built-in kinds, as GROUP/VERSION/KIND."""
        served = {f"{api.api_version}/{api.kind}" for versions in self._apis.values() for api in versions}
        return tuple(sorted(served.difference(kinds.api_versions(self.kube_version))))

    def objects(self, api: Api, namespace: str, query: Mapping[str, str] | None = None) -> Iterator[Manifest]:
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace and api.namespaced else ""
        query = {**(query or {}), "limit": str(_PAGE_SIZE)}
        while True:
            page = self._connection.get(f"{_path(api.api_version)}{scope}/{api.plural}", query)
            if "items" not in page:
                raise RunError(f"{self.title} did not answer with a list of {api.plural}")
            # The items of a built-in list do not say what they are.
            yield from ({"apiVersion": api.api_version, "kind": api.kind} | item for item in dig_list(page, "items"))
            if not (token := dig_text(page, "metadata", "continue")):
                return
            query["continue"] = token

    def gather(
        self, wanted: Mapping[Api, Collection[str]], keep: Callable[[Manifest], bool] = bool
    ) -> dict[Api, list[Manifest]]:
        """The objects of each kind, in at least the namespaces that it is wanted in."""

        def of_kind(api: Api) -> list[Manifest]:
            namespaces = sorted(wanted[api])
            if not api.namespaced or EVERYWHERE in namespaces:
                return list(filter(keep, self.objects(api, EVERYWHERE)))
            if len(namespaces) > _FEW_NAMESPACES:
                try:
                    return list(filter(keep, self.objects(api, EVERYWHERE)))
                except Forbidden:
                    pass  # The role may be bound in those namespaces only.
            return [item for namespace in namespaces for item in self.objects(api, namespace) if keep(item)]

        return dict(zip(wanted, in_parallel(of_kind, wanted), strict=True))

    def load_schemas(self, api_versions: Iterable[str]) -> None:
        missing = sorted(set(api_versions) - self._schemas.keys())
        self._schemas.update(zip(missing, in_parallel(self._read_schemas, missing), strict=True))

    def schema(self, manifest: Manifest) -> Schema:
        """Of an object that this server returned."""
        if manifest["apiVersion"] not in self._schemas:
            self.load_schemas([manifest["apiVersion"]])
        return self._schemas[manifest["apiVersion"]].get(manifest["kind"], UNKNOWN)

    def _read_schemas(self, api_version: str) -> dict[str, Schema]:
        try:
            return schemas_of(self._connection.get(f"/openapi/v3{_path(api_version)}"), api_version)
        except NotFound:
            return {}  # An aggregated API need not publish any.

    def _discover(self, root: str) -> Iterator[Api]:
        listing = self._connection.get(root, accept=_AGGREGATED)
        if listing.get("kind") != "APIGroupDiscoveryList":
            yield from self._discover_singly(listing)
        for group in dig_list(listing, "items"):
            name = dig_text(group, "metadata", "name")
            for version in dig_list(group, "versions"):
                if version.get("freshness") == "Stale":
                    self._unavailable.add(name)
                api_version = f"{name}/{version['version']}".removeprefix("/")
                for item in filter(_is_listable, dig_list(version, "resources")):
                    kind = dig_text(item, "responseKind", "kind")
                    yield Api(api_version, kind, item["resource"], item.get("scope") == "Namespaced")

    def _discover_singly(self, listing: Manifest) -> Iterator[Api]:
        """Before Kubernetes 1.30, each version of each group takes a request."""

        def served(api_version: str) -> list[Api]:
            try:
                resources = dig_list(self._connection.get(_path(api_version)), "resources")
            except RunError:
                self._unavailable.add(api_version.rpartition("/")[0])
                return []
            listable = (item for item in resources if _is_listable(item) and "/" not in item["name"])
            return [Api(api_version, item["kind"], item["name"], item["namespaced"]) for item in listable]

        grouped = [item["groupVersion"] for group in dig_list(listing, "groups") for item in group["versions"]]
        return (api for apis in in_parallel(served, [*dig_list(listing, "versions"), *grouped]) for api in apis)


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The results in order. After a failure, what has not started is dropped."""
    pool = ThreadPoolExecutor(PARALLEL_REQUESTS)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _is_listable(resource: Manifest) -> bool:
    """Argo CD knows only the kinds that it can watch as well."""
    return {"list", "watch"} <= set(dig_list(resource, "verbs"))


def _path(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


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
