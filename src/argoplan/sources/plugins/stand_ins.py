"""Programs that take the place of those which would decrypt for a plugin, so that no key is ever needed."""

import os
import shlex
import sys
from pathlib import Path

from argoplan.manifests.dump import dump_yaml
from argoplan.sources.runner import ToolRunner, write_inside

_LOG = "unread"
_SCHEMES = ["secrets", *(f"secrets+{kind}-import{place}" for kind in ("gpg", "age") for place in ("", "-kubernetes"))]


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
