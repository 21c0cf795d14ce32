"""The ApplicationSets that `--file` names, which need not be in the repository."""

import sys
from collections.abc import Sequence
from pathlib import Path

from argoplan import limits
from argoplan.errors import Broken, ConfigError
from argoplan.manifests.identity import is_argo
from argoplan.manifests.split import iter_manifests, unwrap_lists
from argoplan.manifests.values import Document
from argoplan.tree.builder import GivenSets


def read_given(files: Sequence[Path]) -> GivenSets | None:
    if not files:
        return None
    return GivenSets(f"--file {', '.join(map(str, files))}", tuple(item for file in files for item in _sets_in(file)))


def _sets_in(file: Path) -> list[Document]:
    name = str(file)
    try:
        with open(sys.stdin.fileno(), "rb", closefd=False) if name == "-" else file.open("rb") as stream:
            data = stream.read(limits.FILE_BYTES + 1)
        if len(data) > limits.FILE_BYTES:
            raise Broken(f"{name} is larger than the limit of {limits.FILE_BYTES // limits.MIB} MiB")
        documents = unwrap_lists(iter_manifests(data, file=name))
    except OSError as error:
        raise ConfigError(f"--file: cannot read {name}: {error.strerror}", file=name) from None
    except Broken as error:
        raise ConfigError(error.message, file=name, line=error.line) from None
    if sets := [document for document in documents if is_argo(document.value, "ApplicationSet")]:
        return sets
    raise ConfigError(f"--file: {name} holds no ApplicationSet", file=name)
