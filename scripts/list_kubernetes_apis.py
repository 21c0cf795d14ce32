"""Write src/argoplan/manifests/kubernetes_apis.json, by asking a real kube-apiserver of each recent version.

Run it with the project's Python, with etcd on PATH. The servers come from conda-forge.
"""

import asyncio
import json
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


async def main() -> None:
    builds = await newest_builds()
    minors: dict[Api, list[int]] = defaultdict(list)
    for minor, build in builds.items():
        print(f"asking kube-apiserver {build.version}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            package = Path(scratch, "package")
            await download_and_extract(Client(), build.url, package, build.sha256)
            with api_server(package / "bin/kube-apiserver", Path(scratch)) as (session, url):
                for api in served_apis(session, url):
                    minors[api].append(minor)
    versions = json.dumps([str(build.version) for build in builds.values()])
    rows = ",\n".join(f"    {json.dumps([*api, minors[api]])}" for api in sorted(minors))
    OUTPUT.write_text(f'{{\n  "versions": {versions},\n  "apis": [\n{rows}\n  ]\n}}\n')


if __name__ == "__main__":
    asyncio.run(main())
