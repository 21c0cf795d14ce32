"""A cached property for objects of which a plan has thousands."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

__all__ = ["cached_property"]

if TYPE_CHECKING:
    from functools import cached_property
else:

    class cached_property:  # noqa: N801
        """Until Python 3.12, that of functools takes a lock, which costs more than most of our properties do."""

        def __init__(self, compute: Callable[[Any], Any]) -> None:
            self._compute, self._name = compute, compute.__name__

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            # Threads that race may each compute it, but all get one value.
            return self if instance is None else instance.__dict__.setdefault(self._name, self._compute(instance))
