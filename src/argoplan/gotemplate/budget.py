"""What one render may spend. A step is about one action, one turn of a loop, one value visited or 64 bytes of text."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from argoplan import limits
from argoplan.gotemplate.errors import TemplateError

BYTES_PER_STEP = 64


class _Meter(threading.local):
    """Per thread, so that functions can charge the render that calls them without being handed it."""

    steps_left: float = float("inf")
    shared_steps_left: float = float("inf")
    shared_bytes_left: float = float("inf")


meter = _Meter()


@contextmanager
def shared_budget() -> Iterator[None]:
    """Bounds this thread's renders between them: a template within its own limits may be rendered without end."""
    meter.shared_steps_left, meter.shared_bytes_left = limits.SET_STEPS, limits.SET_OUTPUT_BYTES
    try:
        yield
    finally:
        meter.shared_steps_left = meter.shared_bytes_left = float("inf")


def charged(output: str) -> str:
    """Hands a render's output back, unless that render has used up the shared budget."""
    meter.shared_bytes_left = left = meter.shared_bytes_left - len(output)
    if left < 0:
        most = limits.SET_OUTPUT_BYTES // limits.MIB
        raise TemplateError(f"the templates make more than the limit of {most} MiB of text between them")
    if meter.shared_steps_left < 0:
        raise TemplateError(f"the templates take more than the limit of {limits.SET_STEPS:,} steps between them")
    return output


def spend(steps: int) -> None:
    meter.steps_left = left = meter.steps_left - steps
    if left < 0:
        raise TemplateError(f"the template takes more than the limit of {limits.TEMPLATE_STEPS:,} steps")


def check_size(size: int) -> None:
    """Refuse a text of `size` bytes before it is built."""
    if size > limits.TEMPLATE_OUTPUT_BYTES:
        raise TemplateError(f"the template makes a text over the limit of {limits.TEMPLATE_OUTPUT_BYTES:,} bytes")


def spend_on_text(text: str) -> str:
    """Charge for a text that was made or visited, and hand it back."""
    check_size(len(text))
    spend(1 + len(text) // BYTES_PER_STEP)
    return text


def sorted_keys(mapping: dict[str, Any]) -> list[str]:
    """In the order in which Go visits them."""
    spend(len(mapping) // 4 + sum(map(len, mapping)) // BYTES_PER_STEP)
    return sorted(mapping)


def spend_on_tree(value: Any) -> None:
    """Charge for a whole value, for the sake of code that visits it without counting."""
    spend(1)
    if isinstance(value, str):
        spend_on_text(value)
    elif isinstance(value, dict):
        for key, item in value.items():
            spend_on_tree(key)
            spend_on_tree(item)
    elif isinstance(value, list):
        for item in value:
            spend_on_tree(item)
