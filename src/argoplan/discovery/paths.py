"""What a path alone says about a file."""

import posixpath
import re
from collections.abc import Iterator
from itertools import islice, takewhile

from argoplan.git.snapshot import Snapshot
from argoplan.model.paths import upwards

MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")

_ASIDE = re.compile(
    r"\.?(?:tests?|testing|tests?[-_]?(?:data|cases|files|fixtures|manifests)|examples?|hack|excluded?|dump|archived?s?(?:[-_.].*)?)",
    re.IGNORECASE,
)
_TEST_STAGES = ("test", "testing")
_OTHER_STAGES = ("dev", "development", "qa", "uat", "acc", "stage", "staging", "preprod", "prod", "production", "live")


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def ancestors(path: str) -> Iterator[str]:
    """The folders above a path, the nearest first and "" last."""
    return islice(upwards(path), 1, None)


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def join(folder: str, relative: str) -> str:
    """A normal path, "" for the top of the repository. It starts with ".." or "/" if it is outside."""
    path = posixpath.normpath(posixpath.join(folder, relative))
    return "" if path == "." else path


def literal_folder(pattern: str) -> str:
    """The part of a path that comes before any name with a template or a wildcard in it."""
    return "/".join(takewhile(lambda name: not re.search(r"[{*?\[]", name), pattern.split("/")))


def aside_folder(folder: str, snapshot: Snapshot) -> str | None:
    """The folder of tests, examples or the like that this one is in. `test` beside `prod` is an environment."""
    above = ""
    for name in folder.split("/"):
        is_stage = name in _TEST_STAGES and any(snapshot.is_folder(join(above, other)) for other in _OTHER_STAGES)
        above = f"{above}/{name}".lstrip("/")
        if _ASIDE.fullmatch(name) and not is_stage:
            return above
    return None
