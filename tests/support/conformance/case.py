"""A case: small git repositories written down in one text file. tests/conformance/README.md has the format."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import http.server
import os
import re
import subprocess
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

REPO_URL = "https://git.example.com/acme/gitops.git"
CHARTS_URL = "https://charts.example.com"

_SECTION = re.compile(r"^== (.+) ==$")
_FILE = re.compile(r"^-- (.+?)(?: \[(.+)\])? --$")
_GIT_ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{
        f"GIT_{role}_{key}": value
        for role in ("AUTHOR", "COMMITTER")
        for key, value in (("NAME", "case"), ("EMAIL", "case@example.com"), ("DATE", "2026-01-01T00:00:00Z"))
    },
}


@dataclass
class File:
    path: str
    flag: str = ""
    text: str = ""


@dataclass
class Case:
    path: Path
    header: dict[str, Any]
    sections: dict[str, list[File]] = field(default_factory=dict)
    other_version: str = ""  # Of Argo CD, where it is not the one that the case was written for.

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def roots(self) -> list[str]:
        return self.header.get("roots", ["argocd"])

    @property
    def argocd(self) -> str:
        """The version that answers."""
        return self.other_version or self.header.get("argocd", "3.4")

    @property
    def recording(self) -> Path:
        return self.path.with_suffix(f".{self.other_version}.json" if self.other_version else ".json")

    def on(self, version: str) -> Case:
        if version == self.argocd:
            return self
        return dataclasses.replace(
            self, header=self.header | self.header.get(f"on {version}", {}), other_version=version
        )

    def with_other_versions(self) -> list[Case]:
        """Itself, and once more for each version that has answered otherwise."""
        found = sorted(self.path.parent.glob(f"{self.name}.*.json"))
        return [self, *(self.on(path.stem.removeprefix(f"{self.name}.")) for path in found)]

    @property
    def other_repos(self) -> list[str]:
        return [name.removeprefix("repo ") for name in self.sections if name.startswith("repo ")]


def load(path: Path) -> Case:
    return parse(path.read_text(), path)


def parse(text: str, path: Path = Path("case.txt")) -> Case:
    header: list[str] = []
    sections: dict[str, list[File]] = {"base": []}
    files = sections["base"]
    for line in text.splitlines():
        if match := _SECTION.match(line):
            files = sections.setdefault(match[1], [])
        elif match := _FILE.match(line):
            files.append(File(match[1], match[2] or ""))
        elif files:
            files[-1].text += line + "\n"
        else:
            header.append(line)
    return Case(path, yaml.safe_load("\n".join(header)) or {}, sections)


def find(paths: list[Path]) -> list[Case]:
    return [load(file) for path in paths for file in (sorted(path.rglob("*.txt")) if path.is_dir() else [path])]


def git(repo: Path, *args: str) -> str:
    done = subprocess.run(
        ["git", "-C", repo, *args], env=os.environ | _GIT_ENV, check=True, capture_output=True, text=True
    )
    return done.stdout.strip()


def repo_dir(folder: Path, url: str) -> Path:
    return folder / "repos" / url.rsplit("/", 1)[1]


def build(case: Case, folder: Path, replace: dict[str, str]) -> Path:
    """Make the case's repositories under `folder`; return the main one, with `main` checked out."""
    for url in case.other_repos:
        _init(repo_dir(folder, url), case.sections[f"repo {url}"], replace)
    main = repo_dir(folder, REPO_URL)
    _init(main, case.sections["base"], replace)
    git(main, "remote", "add", "origin", REPO_URL)
    for name, files in case.sections.items():
        kind, _, ref = name.partition(" ")
        if kind in ("head", "branch", "tag", "main"):
            git(
                main,
                "checkout",
                "-q",
                *{"head": ["-b", "pr"], "branch": ["-b", ref], "tag": ["--detach"], "main": []}[kind],
                "main",
            )
            _commit(main, files, replace)
            if kind == "tag":
                git(main, "tag", ref)
    git(main, "checkout", "-q", "main")
    return main


@contextlib.contextmanager
def chart_repository(case: Case, folder: Path) -> Iterator[dict[str, str]]:
    """Serve the case's `charts` section on loopback; yield the URL replacement that reaches it."""
    if "charts" not in case.sections:
        yield {}
        return
    sources, served = folder / "chart-sources", folder / "charts"
    served.mkdir(parents=True)
    _write(sources, case.sections["charts"], {})
    handler = type("Quiet", (http.server.SimpleHTTPRequestHandler,), {"log_message": lambda *_: None})
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(handler, directory=served)) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        subprocess.run(["helm", "package", "-d", served, *sorted(sources.iterdir())], check=True, capture_output=True)
        subprocess.run(["helm", "repo", "index", served, "--url", url], check=True, capture_output=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield {CHARTS_URL: url}
        finally:
            server.shutdown()


def _init(repo: Path, files: list[File], replace: dict[str, str]) -> None:
    repo.mkdir(parents=True)
    git(repo, "init", "-q", "-b", "main")
    _commit(repo, files, replace)


def _commit(repo: Path, files: list[File], replace: dict[str, str]) -> None:
    _write(repo, files, replace)
    git(repo, "add", "-A", "-f")
    git(repo, "commit", "-q", "--allow-empty", "-m", "case")


def _write(root: Path, files: list[File], replace: dict[str, str]) -> None:
    for file in files:
        target = root / file.path
        target.parent.mkdir(parents=True, exist_ok=True)
        text = file.text
        if file.flag == "edit":
            text = target.read_text()
            for line in filter(None, file.text.splitlines()):
                old, new = (side.replace("\\n", "\n") for side in line.split(" => "))
                if old not in text:
                    raise ValueError(f"{file.path} does not contain {old!r}")
                text = text.replace(old, new)
        for old, new in replace.items():
            text = text.replace(old, new)
        if file.flag == "delete":
            target.unlink()
        elif file.flag == "symlink":
            target.symlink_to(text.strip())
        elif file.flag == "crlf":
            target.write_text(text, newline="\r\n")
        else:
            target.write_text(text, encoding={"bom": "utf-8-sig", "utf16": "utf-16"}.get(file.flag, "utf-8"))
            if file.flag == "executable":
                target.chmod(0o755)
