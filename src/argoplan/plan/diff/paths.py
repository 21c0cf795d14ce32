"""Where a field is, and how the diffs print that."""

import json
import re
from functools import lru_cache
from typing import NamedTuple

_PLAIN_KEY = re.compile(r"[\w/-]+")
_PLAIN_LABEL = re.compile(r'[^\[\]"\s]+')


class Item(NamedTuple):
    """An item of a list. The label is its name where it has one, else its index."""

    position: int
    label: str


Path = tuple[str | Item, ...]


def path_text(path: Path) -> str:
    """As in `spec.containers[api].image` and `data["app.ini"]`."""
    return "".join(map(_step_text, path)).removeprefix(".")


def steps(path: Path) -> tuple[str, ...]:
    """As a JSON pointer has them."""
    return tuple(str(step.position) if isinstance(step, Item) else step for step in path)


@lru_cache(maxsize=4096)
def _step_text(step: str | Item) -> str:
    if isinstance(step, Item):
        return f"[{step.label}]" if _PLAIN_LABEL.fullmatch(step.label) else _quoted(step.label)
    return f".{step}" if _PLAIN_KEY.fullmatch(step) else _quoted(step)


def _quoted(text: str) -> str:
    return f"[{json.dumps(text, ensure_ascii=not text.isprintable())}]"
