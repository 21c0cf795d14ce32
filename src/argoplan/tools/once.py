"""Work that is done once, however many threads ask for it."""

import copy
import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from argoplan.errors import ArgoplanError

T = TypeVar("T")


class Once(Generic[T]):
    """Remembers each key's result, or its error if that is one of ours. Different keys do not wait for each other."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._outcomes: dict[Hashable, T | ArgoplanError] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._outcomes:
            with self._locks.setdefault(key, threading.Lock()):
                if key not in self._outcomes:
                    try:
                        self._outcomes[key] = make()
                    except ArgoplanError as error:
                        self._outcomes[key] = copy.copy(error)  # A copy has no traceback to keep frames alive.
        outcome = self._outcomes[key]
        if isinstance(outcome, ArgoplanError):
            raise copy.copy(outcome)
        return outcome
