"""Runs work in parallel. Threads are enough: the work is in helm and kustomize, which run as processes."""

import os
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from argoplan.tools.process import stop_all, uninterrupted

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[int, int], None]  # Apps rendered, and apps to render so far.

_MANY = 50
_WAIT_SECONDS = 0.008


class Workers:
    def __init__(self, jobs: int, progress: Progress | None) -> None:
        # One more than the cores keeps each core on a tool while Python reads what the last one printed.
        self._jobs = jobs or _cores() + 1
        self.cores = min(self._jobs, _cores())
        self._progress = progress
        self._done = self._total = 0

    def __call__(
        self, work: Callable[[Item], Result], items: Sequence[Item], is_done: Callable[[Result], bool] = lambda _: True
    ) -> list[Result]:
        """The results, in the order of the items. One that is not done counts as progress only in `finish`."""
        self._total += len(items)
        return self._run(work, items, lambda result: self._counted(result) if is_done(result) else result)

    def finish(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return self._run(work, items, self._counted)

    def uncounted(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return self._run(work, items, lambda result: result)

    def _run(
        self, work: Callable[[Item], Result], items: Sequence[Item], count: Callable[[Result], Result]
    ) -> list[Result]:
        """Threads only slow down what needs no tool, so a long list goes without them until an item waits."""
        if len(items) < 2 or self._jobs == 1:
            return [count(work(item)) for item in items]
        results = []
        for item in items if len(items) > _MANY else ():
            idle = _idle_seconds()
            results.append(count(work(item)))
            if _idle_seconds() - idle > _WAIT_SECONDS:
                break
        if len(results) == len(items):
            return results
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(self._jobs) as pool:
            try:
                with uninterrupted():
                    outcomes = pool.map(work, items[len(results) :])
                return results + [count(result) for result in outcomes]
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
