"""Threads are enough: the work is in helm and kustomize, which run as processes."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

from argoplan.engine.request import Progress
from argoplan.tools.process import stop_all

Item = TypeVar("Item")
Result = TypeVar("Result")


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


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
