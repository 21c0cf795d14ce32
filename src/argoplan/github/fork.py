"""`argoplan publish`: post the plan that a fork's run made, from a `workflow_run` job."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any


def publish(plan_file: Path, flags: Mapping[str, Any], environ: Mapping[str, str]) -> None:
    raise NotImplementedError
