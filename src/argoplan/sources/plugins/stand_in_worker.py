"""What runs when a plugin calls `sops`, `helm secrets` or `argocd-vault-plugin`."""

import json
import os
import re
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from argoplan.argocd.apps import split_secrets_url
from argoplan.errors import ArgoplanError
from argoplan.manifests.dump import dump_yaml
from argoplan.sources.encrypted import STAND_IN, documents_with_stand_ins

_ENCRYPTED = b"ENC[AES256_GCM,"


def decrypted(path: str) -> bytes:
    content = Path(path).read_bytes()
    if _ENCRYPTED not in content:
        return content
    with open(os.environ["ARGOPLAN_UNREAD"], "ab") as log:
        log.write(os.fsencode(os.path.realpath(path)) + b"\0")
    if path.endswith(".env"):
        return re.sub(rb"ENC\[.*\]", STAND_IN.encode(), re.sub(rb"(?m)^(?:sops_|#).*\n?", b"", content))
    documents = documents_with_stand_ins(content)
    if path.endswith(".json"):
        return json.dumps(documents[0]).encode()
    return "---\n".join(map(dump_yaml, documents)).encode()


def sops(arguments: list[str]) -> bytes:
    output = dict(pairwise(arguments)).get("--output")
    path = next((each for each in reversed(arguments) if each != output and os.path.exists(each)), "/dev/stdin")
    content = decrypted(path)
    if target := path if {"-i", "--in-place"} & set(arguments) else output:
        Path(target).write_bytes(content)
        return b""
    return content


def helm_secrets(arguments: list[str]) -> bytes:
    if len(arguments) == 4 and (url := split_secrets_url(arguments[3])):  # As helm calls a downloader.
        return decrypted(url[0]) if os.path.exists(url[0]) or not url[1] else b""
    if arguments[:1] not in (["decrypt"], ["view"]):
        os.execvp("helm", ["helm", *map(_with_decrypted_file, arguments)])
    return sops(arguments[1:])


def _with_decrypted_file(argument: str) -> str:
    flag, separator, path = argument.rpartition("=")
    if not os.path.isfile(path) or _ENCRYPTED not in Path(path).read_bytes():
        return argument
    with tempfile.NamedTemporaryFile(dir=Path.home(), delete=False) as copy:
        copy.write(decrypted(path))
    return flag + separator + copy.name


def vault_plugin(arguments: list[str]) -> bytes:
    """Its placeholders stay as they are written."""
    options = {"-c", "--config-path", "-s", "--secret-name"}
    words = [word for before, word in pairwise(arguments) if before not in options]
    path = next((word for word in words if word == "-" or not word.startswith("-")), ".")
    if path == "-":
        return sys.stdin.buffer.read()
    files = sorted(each for each in Path(path).rglob("*") if each.suffix in (".yaml", ".yml", ".json"))
    return b"\n---\n".join(file.read_bytes() for file in (files if os.path.isdir(path) else [Path(path)]))


if __name__ == "__main__":
    program = {"sops": sops, "secrets": helm_secrets, "argocd-vault-plugin": vault_plugin}[sys.argv[1]]
    try:
        sys.stdout.buffer.write(program(sys.argv[2:]))
    except (OSError, ArgoplanError) as error:
        sys.exit(f"{sys.argv[1]}: {error}")
