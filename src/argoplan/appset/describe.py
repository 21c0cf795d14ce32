"""Parameters as an error shows them: briefly, and without what may be a credential."""

import json
import re
from collections.abc import Iterator
from typing import Any

from argoplan.appset.parameters import Parameters
from argoplan.gotemplate import format_value

_CREDENTIAL_KEY = re.compile(
    r"pass|pwd|secret|token|credential|key|auth(?!or)|cert|private|dsn|webhook|last-applied", re.IGNORECASE
)
_CREDENTIAL_VALUE = re.compile(r"\n|://[^/@]*@")  # Whole files, and addresses with a login.
_VALUE_CHARACTERS = 80
_TOTAL_CHARACTERS = 800


def describe(parameters: Parameters) -> str:
    shown = ""
    for entry in _entries(parameters, ""):
        if len(shown) > _TOTAL_CHARACTERS:
            return f"{shown}, ..."
        shown += f", {entry}" if shown else entry
    return shown or "none"


def _entries(container: dict[str, Any], prefix: str) -> Iterator[str]:
    for key, value in sorted(container.items()):
        # In a pair such as {name: DB_PASSWORD, value: ...}, flattened or not, the name tells what the value is.
        label = container.get(key.removesuffix("value") + "name") if key.endswith("value") else None
        if _CREDENTIAL_KEY.search(f"{key} {label}") or (isinstance(value, str) and _CREDENTIAL_VALUE.search(value)):
            yield f"{prefix}{key}=(hidden)"
        elif value and isinstance(value, dict):
            yield from _entries(value, f"{prefix}{key}.")
        elif value and isinstance(value, list):
            yield from _entries({str(index): item for index, item in enumerate(value)}, f"{prefix}{key}.")
        elif isinstance(value, str):
            cut = value if len(value) <= _VALUE_CHARACTERS else value[:_VALUE_CHARACTERS] + "..."
            yield f"{prefix}{key}={json.dumps(cut, ensure_ascii=False)}"
        else:
            yield f"{prefix}{key}={format_value(value)}"
