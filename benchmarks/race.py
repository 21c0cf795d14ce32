"""Times argoplan, and prints the tables of docs/performance.md."""

import argparse
import compileall
import platform
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from extremes import report_extremes
from fleet import Fleet, PullRequest, build_fleet
from growth import SHAPES, report_growth
from peer import report_peer
from timing import CORES, cold_and_warm, on_all_cores, print_heading, print_row, seconds

import argoplan

_TABLES = ("fleet", "extremes", "growth", "peer")
_PULL_REQUESTS = ("docs", "one-app", "image", "chart", "component", "typo", "onboard")


def main() -> None:
    options = _read_options()
    # An installed argoplan has its bytecode, and an editable one may not.
    compileall.compile_dir(Path(argoplan.__file__).parent, quiet=1)
    print(f"{platform.system()} on {CORES} {platform.machine()} cores, Python {platform.python_version()}.\n")
    with tempfile.TemporaryDirectory(prefix="argoplan-bench-") as scratch:
        folder = Path(scratch).resolve()
        for table in options.tables or _TABLES:
            if table == "fleet":
                argo = _time_argo(folder, options.apps) if options.argo else None
                report_fleet(build_fleet(folder / "fleet", options.apps), options.only or _PULL_REQUESTS, argo)
            elif table == "extremes":
                report_extremes(folder, options.apps)
            elif table == "growth":
                report_growth(folder, options.shape or list(SHAPES))
            else:
                report_peer(folder, options.apps // 10)
            print()


def report_fleet(fleet: Fleet, branches: Sequence[str], argo: float | None) -> None:
    print(
        f"{len(fleet.apps):,} apps"
        + (f", which Argo CD renders on both sides in {seconds(argo)}:\n" if argo else ":\n")
    )
    print_heading("Pull request", "Apps changed", "Bare tools", "Cold", "Warm", "Memory, cold", "Memory, warm")
    for branch in branches:
        pull_request = fleet.pull_requests[branch]
        tools = _time_tools(fleet, pull_request)
        runs = cold_and_warm(fleet.folder, branch, pull_request.apps)
        cells = [f"`{branch}`", f"{len(pull_request.apps):,}", seconds(tools) if tools else ""]
        print_row(*cells, *(seconds(done.seconds) for done in runs), *(f"{done.megabytes:.0f} MB" for done in runs))


def _time_tools(fleet: Fleet, pull_request: PullRequest) -> float:
    def render(command: list[str]) -> None:
        subprocess.run(command, cwd=fleet.folder, stdout=subprocess.DEVNULL, check=True)

    commands = list(filter(None, pull_request.apps.values()))
    return on_all_cores(render, commands * pull_request.sides) if commands else 0


def _time_argo(folder: Path, size: int) -> float:
    from argo import time_argo  # Importing it picks the ports of the control plane.

    return time_argo(folder, size)


def _read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"{', '.join(_TABLES)}; default: all")
    parser.add_argument("--apps", type=int, default=1000, metavar="N", help="a multiple of 100; default: 1000")
    parser.add_argument("--argo", action="store_true", help="time a real Argo CD too, on the fleet")
    parser.add_argument("--only", action="append", choices=_PULL_REQUESTS, help="time just this pull request")
    parser.add_argument("--shape", action="append", choices=SHAPES, help="of the growth table, time just this shape")
    options = parser.parse_args()
    if options.apps < 100 or options.apps % 100:
        parser.error("--apps takes a multiple of 100")
    if unknown := set(options.tables).difference(_TABLES):
        parser.error(f"there is no table {unknown.pop()}")
    return options


if __name__ == "__main__":
    main()
