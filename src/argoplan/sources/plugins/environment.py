"""What a plugin runs with: Argo CD's variables, and stand-ins for the programs that decrypt, so it needs no key."""

import os
import re
import shlex
import sys
from pathlib import Path

from argoplan.manifests.dump import dump_yaml, go_json
from argoplan.manifests.values import Manifest, dig_text
from argoplan.sources.capabilities import capabilities
from argoplan.sources.runner import ToolRunner, write_inside
from argoplan.sources.scope import Source, expand

_LOG = "unread"
_SCHEMES = ["secrets", *(f"secrets+{kind}-import{place}" for kind in ("gpg", "age") for place in ("", "-kubernetes"))]


def plugin_variables(source: Source) -> dict[str, str]:
    cluster = capabilities(source.scope, {})
    build = source.variables() | {"KUBE_VERSION": cluster.kube_version, "KUBE_API_VERSIONS": ",".join(cluster.apis())}
    if source.spec.get("plugin") is None:
        return build
    section = source.section("plugin")
    variables = dict(build)
    for entry in section.get("env") or ():
        variables[f"ARGOCD_ENV_{dig_text(entry, 'name')}"] = expand(dig_text(entry, "value"), build)
    parameters = [_parameter(item or {}) for item in section.get("parameters") or ()]
    variables["ARGOCD_APP_PARAMETERS"] = go_json(parameters or None)
    for parameter in parameters:
        name = f"PARAM_{_upper(parameter['name'])}"
        if "string" in parameter:
            variables[name] = parameter["string"]
        variables |= {f"{name}_{_upper(key)}": value for key, value in parameter.get("map", {}).items()}
        variables |= {f"{name}_{index}": value for index, value in enumerate(parameter.get("array", ()))}
    return variables


def _parameter(item: Manifest) -> Manifest:
    """With its keys in Go's order."""
    parameter: Manifest = {}
    if item.get("array") is not None:
        parameter["array"] = [value or "" for value in item["array"]]
    if item.get("map") is not None:
        parameter["map"] = {key: value or "" for key, value in sorted(item["map"].items())}
    parameter["name"] = dig_text(item, "name")
    if item.get("string") is not None:
        parameter["string"] = item["string"]
    return parameter


def _upper(name: str) -> str:
    return re.sub(r"[^A-Z0-9_]", "_", name.upper())


def stand_in_variables(runner: ToolRunner, root: Path, path: str) -> dict[str, str]:
    """What puts them in force for a plugin that runs in `root`."""
    search = shlex.quote(os.pathsep.join(filter(os.path.isabs, sys.path)))
    python = f"PYTHONPATH={search} exec {shlex.quote(sys.executable)} -P -m argoplan.sources.plugins.stand_in_worker"
    scripts = runner.scripts({name: f'{python} {name} "$@"' for name in ("sops", "argocd-vault-plugin", "secrets")})
    helm_plugin = {
        "name": "secrets",
        "version": "4.6.0",  # Helmfile picks its commands by this.
        "command": f"{scripts}/secrets",
        "downloaders": [{"command": "download", "protocols": _SCHEMES}],
    }

    def fill(folder: Path) -> None:
        write_inside(folder, "secrets/plugin.yaml", dump_yaml(helm_plugin).encode())
        (folder / "secrets/download").symlink_to(scripts / "secrets")

    return {
        "PATH": os.pathsep.join((str(scripts), path)),
        "HELM_PLUGINS": str(runner.shared_folder("helm plugins", fill)),
        "ARGOPLAN_UNREAD": str(root / _LOG),
    }


def unread_files(root: Path) -> list[str]:
    """The paths in the repository that a stand-in was asked to decrypt."""
    log = root / _LOG
    paths = os.fsdecode(log.read_bytes()).split("\0") if log.exists() else []
    return sorted({path.removeprefix(f"{root}/repo/") for path in paths if path})
