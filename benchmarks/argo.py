"""How long a running Argo CD takes to render a fleet at two revisions."""

import time
from pathlib import Path

from fleet import build_fleet
from support.conformance import stack
from timing import on_all_cores

_SECONDS_TO_GENERATE = 900


def time_argo(folder: Path, size: int) -> float:
    """Its start, and the time until its sets have made their apps, are left out."""
    repository = folder / "argo-fleet.git"
    fleet = build_fleet(repository, size, repository.as_uri())
    with stack.running(folder / "argo") as argo:
        for appset in fleet.sets:
            argo.create(appset)
        stack.wait("the sets' apps", lambda: _count_apps() == len(fleet.apps), _SECONDS_TO_GENERATE)
        return on_all_cores(_render, [(app, revision) for revision in ("main", "one-app") for app in fleet.apps])


def _count_apps() -> int:
    time.sleep(1)  # Each question takes a core from the controller that we are waiting for.
    return len(stack.call("GET", f"{stack.ARGO}/api/v1/applications")["items"] or ())


def _render(job: tuple[str, str]) -> None:
    app, revision = job
    answer = stack.call("GET", f"{stack.ARGO}/api/v1/applications/{app}/manifests?revision={revision}")
    if len(answer["manifests"]) != 5:
        raise RuntimeError(f"Argo CD did not render the five resources of {app}")
