"""Writes a git repository with `main` checked out, and one branch from it for each pull request."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

URL = "https://git.example.com/acme/gitops.git"

Files = Mapping[str, str]


def write_repository(folder: Path, main: Files, branches: Mapping[str, Files], url: str = URL) -> None:
    """A branch is given by the files that it adds or replaces."""
    stream = [*_commit("main", main)]
    for name, files in branches.items():
        stream += _commit(name, files)
    folder.mkdir(parents=True)
    git(folder, "init", "--initial-branch=main")
    git(folder, "remote", "add", "origin", url)
    git(folder, "fast-import", "--quiet", stdin="".join(stream).encode())
    git(folder, "checkout", "--force", "main")


def git(folder: Path, *words: str, stdin: bytes = b"") -> None:
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    subprocess.run(["git", *words], cwd=folder, env=environment, input=stdin, check=True, capture_output=True)


def _commit(branch: str, files: Files) -> Iterator[str]:
    yield f"commit refs/heads/{branch}\ncommitter bench <bench@example.com> 1767225600 +0000\n{_data(branch)}"
    if branch != "main":
        yield "from refs/heads/main\n"
    for path, text in files.items():
        yield f"M 644 inline {path}\n{_data(text)}"


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"
