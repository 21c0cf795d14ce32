"""`clusters export`."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from argoplan.argocd.settings import Cluster
from argoplan.cli.console import complain
from argoplan.config.file import FILE_NAMES, parse_settings
from argoplan.config.options import Config
from argoplan.errors import ConfigError
from argoplan.manifests.dump import dump_yaml
from argoplan.model.plan import Problem, Status
from argoplan.report.text import listed
from argoplan.resolve.live.argocd import LiveArgo
from argoplan.resolve.live.inventory import export

_HEADING = "# The clusters of one Argo CD, from `argoplan clusters export`. Name this file with `clusters-file`.\n"


def run_clusters(arguments: Namespace) -> int:
    clusters, withheld = export(LiveArgo.connect(Config(**(_settings() | dict(arguments.flags)))))
    sys.stdout.write(_HEADING + "clusters:\n" + "".join(map(_entry, clusters)))
    notes = [f"{what} is left out, for it may hold a credential" for what in withheld]
    if unreached := [cluster.name for cluster in clusters if not cluster.kube_version]:
        notes.append(
            f"no versions are listed for {listed(unreached, 5)}; --destination-context CLUSTER=CONTEXT adds them"
        )
    for note in notes:
        complain(Problem("Run", "clusters", note, status=Status.NOTICE))
    return 0


def _settings() -> dict[str, Any]:
    """The current folder's, since it need not be a repository."""
    for name in filter(lambda name: Path(name).exists(), FILE_NAMES):
        try:
            return parse_settings(Path(name).read_bytes(), name)
        except OSError as error:
            raise ConfigError(f"cannot read {name}: {error.strerror}", file=name) from None
    return {}


def _entry(cluster: Cluster) -> str:
    """A field at a time, so that the name comes first and the long list last."""
    optional = {
        "project": cluster.project,
        "labels": dict(cluster.labels),
        "annotations": dict(cluster.annotations),
        "kube-version": cluster.kube_version,
        "api-versions": cluster.api_versions,
    }
    fields: dict[str, Any] = {"name": cluster.name, "server": cluster.server}
    fields |= {} if cluster.has_secret else {"has-secret": False}
    fields |= {key: value for key, value in optional.items() if value}
    lines = "".join(dump_yaml({key: value}) for key, value in fields.items()).removesuffix("\n").split("\n")
    return "".join(f"{'  - ' if not number else '    ' if line else ''}{line}\n" for number, line in enumerate(lines))
