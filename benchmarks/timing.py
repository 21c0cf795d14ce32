"""Times commands from start to exit, checks argoplan's answers, and prints tables."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

ARGOPLAN = str(Path(sys.executable).with_name("argoplan"))
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_MOST_RUNS = 5
_ENOUGH_SECONDS = 8


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float  # With those of the programs that it starts.
    megabytes: float  # Of its largest process.
    output: str


def run(command: Sequence[str], folder: Path | None = None, codes: Collection[int] = (0,)) -> Run:
    stopwatch = [sys.executable, "-S", str(Path(__file__).with_name("stopwatch.py"))]
    done = subprocess.run([*stopwatch, *command], cwd=folder, capture_output=True, text=True)
    if done.returncode not in codes:
        sys.exit(f"{' '.join(command)} ended with {done.returncode}:\n{done.stdout[-2000:]}{done.stderr}")
    seconds, cpu_seconds, megabytes = map(float, done.stderr.split()[-3:])
    return Run(seconds, cpu_seconds, megabytes, done.stdout)


def median(measure: Callable[[], Run]) -> Run:
    """Of five runs, or of as many as start within eight seconds."""
    runs = [measure()]
    while len(runs) < _MOST_RUNS and sum(each.seconds for each in runs) < _ENOUGH_SECONDS:
        runs.append(measure())
    return sorted(runs)[len(runs) // 2]


def on_all_cores(work: Callable[[Any], object], items: Iterable[Any]) -> float:
    started = time.perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        for _ in pool.map(work, items):
            pass
    return time.perf_counter() - started


def cold_and_warm(repository: Path, branch: str, changed_apps: Collection[str]) -> tuple[Run, Run]:
    """A plan with an empty cache, and one with the cache that such a plan leaves."""
    caches: list[str] = []

    def plan(*, cold: bool) -> Run:
        if cold:
            caches.append(tempfile.mkdtemp(prefix="cache-", dir=repository.parent))
        flags = ["--base=main", f"--head={branch}", f"--cache-dir={caches[-1]}", "--no-error-on-diff", "-o", "json"]
        done = run([ARGOPLAN, "diff", *flags], repository)
        named = {app["name"] for app in json.loads(done.output)["applications"]} - {"root"}
        if wrong := sorted(named.symmetric_difference(changed_apps)):
            sys.exit(f"The plan of {branch} is wrong about {len(wrong)} apps, such as {wrong[0]}.")
        return done

    return median(lambda: plan(cold=True)), median(lambda: plan(cold=False))


def seconds(value: float) -> str:
    return f"{value:.{3 if value < 0.1 else 2 if value < 10 else 1}f} s"


def print_heading(*cells: str) -> None:
    print_row(*cells)
    print("|" + "---|" * len(cells), flush=True)


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
