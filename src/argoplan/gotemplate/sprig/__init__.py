"""Sprig 3.3.0, without the functions that read the environment or the network: env, expandenv and getHostByName.

Each module has a table, FUNCTIONS, and is loaded only when a name is not in the ones before it.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

GROUPS = (
    *("strings", "defaults", "dicts", "lists", "paths", "numbers", "words", "jsontext", "regex", "encodings"),
    *("versions", "urls", "dates", "randomness", "passwords", "certificates"),
)

MUTATING = frozenset(["set", "unset", "merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite", "sortAlpha"])

# The date functions count because they fall back on the present time when they are not given one.
_CLOCK = "now ago durationRound date dateInZone date_in_zone htmlDate htmlDateInZone"
_RANDOM = "randAlpha randAlphaNum randAscii randNumeric randInt randBytes shuffle uuidv4 bcrypt htpasswd encryptAES"
_KEYS = "genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey"
VOLATILE = frozenset(f"{_CLOCK} {_RANDOM} {_KEYS}".split())


def functions_in(group: str) -> dict[str, Callable[..., Any]]:
    table: dict[str, Callable[..., Any]] = import_module(f"{__name__}.{group}").FUNCTIONS
    return table


def find(name: str) -> Callable[..., Any] | None:
    return next((table[name] for table in map(functions_in, GROUPS) if name in table), None)
