"""Jsonnet programs. Imports are literal strings, so all that a program can read is known before it runs."""

import base64
import json
import posixpath
import re
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from argoplan.errors import Broken, NotEvaluated
from argoplan.git.snapshot import known_content
from argoplan.manifests.split import iter_manifests
from argoplan.manifests.values import Document, dig_list
from argoplan.model.paths import is_outside, join
from argoplan.sources.runner import ToolRunner
from argoplan.sources.scope import Source
from argoplan.tools.process import run

_STRING = r""" "(?:\\.|[^"\\])*+"? | '(?:\\.|[^'\\])*+'? | @"(?:""|[^"])*+"? | @'(?:''|[^'])*+'? """
_TOKEN = re.compile(
    rf"""(?P<comment>\#[^\n]* | //[^\n]* | /\*.*?(?:\*/|\Z))
       | (?P<block>\|\|\|-?[ \t\r]*\n+(?P<indent>[ \t]+)[^\n]*\n(?:(?P=indent)[^\n]*\n|\n)*+[ \t]*\|\|\|)
       | (?P<string>{_STRING}) | \w+""",
    re.VERBOSE | re.DOTALL,
)
_IMPORTS = ("import", "importstr", "importbin")
# Argo CD's own implementation, and else the reference one in C++, which has wheels for more versions of Python.
_LIBRARIES = ("_gojsonnet", "_jsonnet")


class Program:
    def __init__(self, source: Source, path: str) -> None:
        self._source = source
        self._reader = source.files
        self._path = path
        self._options = source.section("directory").get("jsonnet") or {}

    def list_inputs(self) -> dict[str, str]:
        """Each file that it may read, by the path that an import would try, with where that leads."""
        files = {self._path: self._reader.take(self._path)}
        pending = [(posixpath.dirname(self._path), self._reader.parsed(files[self._path], _imports))]
        code = [*self.variables("extVars", code=True).values(), *self.variables("tlas", code=True).values()]
        pending += [(self._source.folder, _imports(text.encode(errors="replace"))) for text in code]
        scanned = {self._path}
        while pending:
            folder, imports = pending.pop()
            for keyword, name in imports:
                if name is None:
                    self._reader.take("")
                    return {path: self._reader.locate(path) for path in self._reader.snapshot.files()}
                for path, real in self._find(folder, name):
                    files[path] = real
                    if keyword == "import" and path not in scanned:
                        scanned.add(path)
                        pending.append((posixpath.dirname(path), self._reader.parsed(real, _imports)))
        return files

    def evaluate(self, runner: ToolRunner) -> list[Document]:
        files = self.list_inputs()
        contents = self._reader.snapshot.read_many(list(files.values()))
        request = {
            "library": self._library(),
            "path": self._path,
            "search": self.search_path(),
            "files": {
                path: base64.b64encode(known_content(path, content)).decode()
                for path, content in zip(files, contents, strict=True)
                if content is not None
            },
            "ext_vars": self.variables("extVars", code=False),
            "ext_codes": self.variables("extVars", code=True),
            "tla_vars": self.variables("tlas", code=False),
            "tla_codes": self.variables("tlas", code=True),
        }
        try:
            return self._manifests(self._run(json.dumps(request).encode(), runner))
        except Broken as error:
            raise self._fault(error.message) from None

    def search_path(self) -> list[str]:
        """Where an import is looked for after the importing file's folder."""
        libs = [join("", lib) for lib in reversed(dig_list(self._options, "libs"))]
        for lib in libs:
            self._reader.snapshot.resolve(lib)
        return [*libs, self._source.folder]

    def variables(self, field: str, *, code: bool) -> dict[str, str]:
        last = {item.get("name") or "": item for item in dig_list(self._options, field) if item}
        chosen = {name: item for name, item in last.items() if bool(item.get("code")) == code}
        return {name: self._source.expand(item.get("value") or "") for name, item in chosen.items()}

    def _library(self) -> str:
        for name in _LIBRARIES:
            if find_spec(name):
                return name
        raise NotEvaluated(
            f"{self._path} needs the Python package gojsonnet, which is not installed: it has wheels only up to "
            "Python 3.14. Install argoplan on such a Python, or build gojsonnet with Go"
        )

    def _find(self, folder: str, name: str) -> Iterator[tuple[str, str]]:
        for start in (folder, *self.search_path()):
            path = join(start, name)
            if name.startswith("/") or is_outside(path):
                continue
            if self._reader.is_file(real := self._reader.take(path)):
                yield path, real
                return

    def _run(self, request: bytes, runner: ToolRunner) -> bytes:
        """In a process of its own, which is the only way to stop a program that never ends."""
        argv = [sys.executable, "-I", str(Path(__file__).with_name("jsonnet_worker.py")), *sys.path]
        done = run(argv, cwd=Path("/"), env=runner.environment(), stdin=request, name=f"Jsonnet, on {self._path},")
        if done.code:
            raise Broken(done.stderr.strip()[:2000])
        return done.stdout

    def _manifests(self, output: bytes) -> list[Document]:
        try:
            value = json.loads(output)
        except RecursionError:
            raise Broken("its output is nested too deeply") from None
        items = value if isinstance(value, list) else [value]
        file = self._reader.shown(self._path)
        return [Document(found.value, file) for item in items for found in iter_manifests(json.dumps(item))]

    def _fault(self, message: str) -> Broken:
        for place in re.finditer(r"(?:^|\s)(\S+):\(?(\d+):\d+", message):
            if self._reader.ours and self._reader.is_file(place[1]):
                return Broken(f"{self._path}: {message}", file=place[1], line=int(place[2]))
        return self._reader.fault(self._path, message)


def _imports(content: bytes) -> tuple[tuple[str, str | None], ...]:
    """Each import's keyword and path. The path is None if it is spelled in a way that we do not read."""
    imports: list[tuple[str, str | None]] = []
    keyword = None
    for token in _TOKEN.finditer(content.decode(errors="replace")):
        if token["comment"]:
            continue
        if keyword:
            text = token["string"] or "@"
            imports.append((keyword, None if text[0] == "@" or "\\" in text else text[1:-1]))
        keyword = token[0] if token[0] in _IMPORTS else None
    return tuple(imports)
