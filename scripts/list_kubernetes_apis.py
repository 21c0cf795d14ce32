"""Write src/argoplan/manifests/kubernetes_apis.json, by asking a real kube-apiserver of each recent version.

Run it with the project's Python, with etcd on PATH. The servers come from conda-forge. For a release that it does not
have yet, pass its published OpenAPI specification, api/openapi-spec/swagger.json of kubernetes/kubernetes:

    list_kubernetes_apis.py [--keep] 1.35.0=PATH 1.36.0=PATH
"""

import argparse
import asyncio
import json
import re
import secrets
import socket
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import requests
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from rattler import Client, Gateway, RepoDataRecord, Subdir
from rattler.package_streaming import download_and_extract

from argoplan.tools.conda import channel

OUTPUT = Path(__file__).parent.parent / "src/argoplan/manifests/kubernetes_apis.json"
MINOR_VERSIONS = 8
START_SECONDS = 120
# Of a stable version, and not of a subresource.
RESOURCE_PATH = re.compile(r"/(api|apis/[^/]+)/v[0-9]+(/watch)?(/namespaces/\{namespace\})?/[a-z]+(/\{name\})?")

Api = tuple[str, str, bool, bool]  # apiVersion, kind, whether it is namespaced, whether it can be listed and watched.


async def newest_builds() -> dict[int, RepoDataRecord]:
    found = await Gateway().query([channel()], [Subdir.current()], ["kubernetes-server"], recursive=False)
    records = sorted((record for part in found for record in part), key=lambda r: (r.version, r.build_number))
    by_minor = {int(str(record.version).split(".")[1]): record for record in records}
    return dict(list(by_minor.items())[-MINOR_VERSIONS:])


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(argv: list[str], folder: Path) -> Iterator[None]:
    with (folder / "log").open("a") as log, subprocess.Popen(argv, cwd=folder, stdout=log, stderr=log) as server:
        try:
            yield
        finally:
            server.kill()


@contextmanager
def api_server(program: Path, folder: Path) -> Iterator[tuple[requests.Session, str]]:
    token, port = secrets.token_hex(), free_port()
    etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    (folder / "key").write_bytes(
        key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    etcd_argv = [
        "etcd",
        f"--listen-client-urls={etcd}",
        f"--advertise-client-urls={etcd}",
        f"--listen-peer-urls={peer}",
    ]
    server_argv = [
        str(program),
        f"--etcd-servers={etcd}",
        f"--secure-port={port}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--cert-dir=certs",
        "--token-auth-file=tokens",
        "--service-account-key-file=key",
        "--service-account-signing-key-file=key",
        "--service-account-issuer=listing",
        "--service-cluster-ip-range=10.96.0.0/16",
    ]
    with ExitStack() as stack:
        stack.enter_context(running(etcd_argv, folder))
        stack.enter_context(running(server_argv, folder))
        session = stack.enter_context(requests.Session())
        session.trust_env = False
        session.verify = str(folder / "certs/apiserver.crt")
        session.headers["Authorization"] = f"Bearer {token}"
        wait_until_ready(session, f"https://127.0.0.1:{port}", folder)
        yield session, f"https://127.0.0.1:{port}"


def wait_until_ready(session: requests.Session, url: str, folder: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        with suppress(OSError):
            if session.get(f"{url}/readyz", timeout=5).ok:
                return
        time.sleep(0.5)
    raise SystemExit(f"kube-apiserver did not start:\n{(folder / 'log').read_text()[-2000:]}")


def served_apis(session: requests.Session, url: str) -> Iterator[Api]:
    groups = session.get(f"{url}/apis", timeout=30).json()["groups"]
    for path in ["api/v1", *(f"apis/{version['groupVersion']}" for group in groups for version in group["versions"])]:
        listing = session.get(f"{url}/{path}", timeout=30).json()
        for resource in listing["resources"]:
            if "/" not in resource["name"]:
                is_watchable = {"list", "watch"} <= set(resource["verbs"])
                yield listing["groupVersion"], resource["kind"], resource["namespaced"], is_watchable


def specified_apis(specification: Path) -> Iterator[Api]:
    """The stable ones: it lists alpha and beta APIs too, but a server has served no new one by default since 1.24."""
    actions: dict[tuple[str, str], set[str]] = defaultdict(set)
    namespaced = set()
    for path, operations in json.loads(specification.read_bytes())["paths"].items():
        if not RESOURCE_PATH.fullmatch(path):
            continue
        for operation in operations.values():
            if "x-kubernetes-group-version-kind" in operation:
                named = operation["x-kubernetes-group-version-kind"]
                key = f"{named['group']}/{named['version']}".lstrip("/"), named["kind"]
                actions[key].add(operation["x-kubernetes-action"])
                if "{namespace}" in path:
                    namespaced.add(key)
    for key, verbs in actions.items():
        yield *key, key in namespaced, {"list", "watchlist"} <= verbs


async def asked_of_servers() -> dict[str, list[Api]]:
    found = {}
    for build in (await newest_builds()).values():
        print(f"asking kube-apiserver {build.version}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            package = Path(scratch, "package")
            await download_and_extract(Client(), build.url, package, build.sha256)
            with api_server(package / "bin/kube-apiserver", Path(scratch)) as (session, url):
                found[str(build.version)] = list(served_apis(session, url))
    return found


def listed() -> dict[str, list[Api]]:
    listing = json.loads(OUTPUT.read_bytes())
    return {
        version: [tuple(row[:4]) for row in listing["apis"] if minor_of(version) in row[4]]
        for version in listing["versions"]
    }


def minor_of(version: str) -> int:
    return int(version.split(".")[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("specifications", nargs="*", metavar="VERSION=PATH")
    parser.add_argument("--keep", action="store_true", help="ask no server, and add to the lists that are there")
    options = parser.parse_args()
    found = listed() if options.keep else asyncio.run(asked_of_servers())
    for version, _, path in (word.partition("=") for word in options.specifications):
        found[version] = list(specified_apis(Path(path)))
    by_minor = {minor_of(version): version for version in found}
    minors: dict[Api, list[int]] = defaultdict(list)
    for minor in sorted(by_minor):
        for api in found[by_minor[minor]]:
            minors[api].append(minor)
    versions = json.dumps([by_minor[minor] for minor in sorted(by_minor)])
    rows = ",\n".join(f"    {json.dumps([*api, minors[api]])}" for api in sorted(minors))
    OUTPUT.write_text(f'{{\n  "versions": {versions},\n  "apis": [\n{rows}\n  ]\n}}\n')


if __name__ == "__main__":
    main()
