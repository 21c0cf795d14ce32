"""Runs work in parallel. Threads are enough: the work is in helm and kustomize, which run as processes."""

import os
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from argoplan.tools.process import stop_all

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[int, int], None]  # Apps rendered, and apps to render so far.

_MANY = 50
_WAIT_SECONDS = 0.008


class Workers:
    def __init__(self, jobs: int, progress: Progress | None) -> None:
        # One more than the cores keeps each core on a tool while Python reads what the last one printed.
        self._jobs = jobs or _cores() + 1
        self._progress = progress
        self._done = self._total = 0

    def __call__(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """The results, in the order of the items."""
        self._total += len(items)
        if len(items) < 2 or self._jobs == 1:
            return [self._counted(work(item)) for item in items]
        first = self._until_one_waits(work, items) if len(items) > _MANY else []
        return first + self._in_threads(work, items[len(first) :])

    def _until_one_waits(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Threads only slow down what needs no tool, such as plain manifests and cached renders."""
        results = []
        for item in items:
            idle = _idle_seconds()
            results.append(self._counted(work(item)))
            if _idle_seconds() - idle > _WAIT_SECONDS:
                break
        return results

    def _in_threads(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(self._jobs) as pool:
            try:
                return [self._counted(result) for result in pool.map(work, items)]
            except (KeyboardInterrupt, SystemExit):
                stop_all()
                raise
            finally:
                pool.shutdown(cancel_futures=True)

    def _counted(self, result: Result) -> Result:
        self._done += 1
        if self._progress:
            self._progress(self._done, self._total)
        return result


def _idle_seconds() -> float:
    return time.perf_counter() - time.thread_time()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
