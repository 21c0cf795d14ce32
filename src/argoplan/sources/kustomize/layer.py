"""One kustomization: the files that it reads, the folders that it builds on, and what must be laid beside it."""

import hashlib
import posixpath
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from argoplan.errors import ArgoplanError, Broken, NotEvaluated
from argoplan.manifests.dump import dump_yaml
from argoplan.manifests.load import decode, load_documents, load_first
from argoplan.manifests.split import iter_manifests
from argoplan.manifests.values import Document, Manifest, dig_list, dig_text
from argoplan.model.evaluation import Included
from argoplan.model.paths import KUSTOMIZATION_NAMES, child, is_outside, join, up_from
from argoplan.sources.kustomize import ksops
from argoplan.sources.kustomize.fields import (
    BUILT_IN_PLUGINS,
    HARMLESS,
    KNOWN,
    KUSTOMIZATION,
    Base,
    Role,
    WantedChart,
    folded,
    is_inline,
    is_surely_base,
    is_surely_file,
    is_web,
    parse_base,
    visited,
    wanted_chart,
    wanted_charts,
    with_appended,
    without_helm_home,
)
from argoplan.sources.reader import Reader

if TYPE_CHECKING:
    from argoplan.remote.remotes import Chart, Remotes

_MOST_CONFIG_FOLDERS = 200
_ADDED = ".argoplan"  # The folder, beside the kustomization, of the files that we add.


class Layer:
    """With `remotes`, it also fetches. Nothing changes it once it is made, so apps share it."""

    def __init__(
        self, reader: Reader, folder: str, remotes: "Remotes | None", appended: Manifest | None = None
    ) -> None:
        self.reader = reader
        self.folder = reader.locate(folder)
        self.bases: list[str] = []
        self.remote_bases: list[Base] = []
        self.pulled_charts: dict[str, Chart] = {}  # By the folder that each is laid in.
        self.inflates = False
        self.written: dict[str, bytes] = {}  # Files that are laid over those of the snapshot.
        self.origins: dict[str, str] = {}  # What each name of our making stands for.
        self.unread: list[tuple[str, str]] = []
        self.code: str | None = None  # What would run code, or read files that we cannot foresee.
        self.problem: ArgoplanError | None = None  # The first. The rest is still listed.
        self._remotes = remotes
        self.file = ""
        self._decrypted: list[Manifest] = []
        try:
            self._read(appended or {})
        except (Broken, NotEvaluated) as error:
            self._fail(error)

    def _read(self, appended: Manifest) -> None:
        self.file, original = self._kustomization(self.folder)
        if "patches" in appended and not original:
            raise self.reader.fault(self.file, "it is empty, so the app cannot add patches to it")
        kustomization = original
        for field, items in appended.items():
            kustomization = with_appended(kustomization, field, items)
        kustomization = visited(kustomization, KUSTOMIZATION, self._visit)
        fields = folded(kustomization)
        if not fields.keys() <= KNOWN:
            self.reader.take("")
        if charts := wanted_charts(fields):
            kustomization = without_helm_home(kustomization)
        for chart in charts:
            self._chart(chart)
        if self._decrypted:
            kustomization = self._with_decrypted(kustomization)
        if kustomization != original:
            self.written[self.file] = dump_yaml(kustomization).encode()

    def _kustomization(self, folder: str) -> tuple[str, Manifest]:
        reader = self.reader
        paths = [child(folder, name) for name in KUSTOMIZATION_NAMES]
        reader.listed.update(paths)
        files = [(path, reader.take(path)) for path in filter(reader.snapshot.entry, paths)]
        if not files:
            reader.take(paths[0])
            raise Broken(f"{folder or '.'} has no kustomization.yaml")
        if len(files) > 1:
            raise reader.fault(files[1][0], "a folder may have only one kustomization file")
        path, real = files[0]
        kustomization = reader.parsed(real, load_first) if reader.is_file(real) else None
        if not isinstance(kustomization, dict | None):
            raise reader.fault(real, "a kustomization must be a map")
        return path, kustomization or {}

    def _visit(self, role: Role, text: str) -> str:
        try:
            if role is Role.RESOURCE:
                return self._resource(text)
            if role is Role.CONFIG:
                return self._configs(text)
            if role is Role.PATCH and is_inline(text):
                return text
            key, separator, path = text.partition("=") if role is Role.KEYED_FILE and "=" in text else ("", "", text)
            return key + separator + self._plain_file(path)
        except (Broken, NotEvaluated) as error:
            self._fail(error, text)
            return text

    def _plain_file(self, text: str) -> str:
        if is_web(text):
            return self._add(text, self._download(text))
        self._existing(self.reader.take(self._locate(text)), text)
        return text

    def _resource(self, text: str) -> str:
        may_be_remote = "@" in text or ":" in text or text.startswith("github.com")
        if may_be_remote and not self._is_own_file(text) and (remote := self._remote(text)):
            return remote
        path = self._existing(self._locate(text), text)
        if self.reader.snapshot.is_folder(path):
            self.bases.append(path)
        else:
            self.reader.take(path)
        return text

    def _is_own_file(self, text: str) -> bool:
        """A file wins over a repository that is spelled the same, but not over a URL."""
        path = join(self.folder, text)
        self.reader.listed.add(path)
        return not is_web(text) and self.reader.is_file(path)

    def _remote(self, text: str) -> str | None:
        """Kustomize tries a URL as a file first. We ask only where its spelling leaves a doubt."""
        base = None if is_web(text) and is_surely_file(text) else parse_base(text)
        if base is None:
            return self._plain_file(text) if is_web(text) else None
        if self._remotes and is_web(text) and not is_surely_base(text):
            with suppress(Broken, NotEvaluated):
                if list(iter_manifests(content := self._download(text))):
                    return self._add(text, content)
        self.remote_bases.append(base)
        self.origins[tree_name(base)] = base.url
        return f"{up_from(self.folder)}../{tree_name(base)}/{base.folder}"

    def _configs(self, text: str) -> str:
        if is_inline(text):
            return self._checked_configs(load_documents(text), text) or text
        if is_web(text) and is_surely_file(text):
            self.reader.take("")  # It may name any of our files.
            content = self._download(text)
            rewritten = self._checked_configs(load_documents(content), decode(content))
            return self._add(text, rewritten.encode() if rewritten else content)
        if remote := self._remote(text):
            self._allow_anything(f"the plugin configurations in {text}")
            return remote
        self._config_path(self._existing(self._locate(text), text), set())
        return text

    def _config_path(self, path: str, seen: set[str]) -> None:
        """Paths in a configuration count from the kustomization that uses it, wherever it is kept."""
        reader = self.reader
        if path in seen:
            return
        if len(seen) > _MOST_CONFIG_FOLDERS:
            raise Broken(f"its plugin configurations are spread over more than {_MOST_CONFIG_FOLDERS} folders")
        if not reader.snapshot.is_folder(path):
            if reader.is_file(reader.take(path)):
                text = reader.parsed(path, decode)
                if rewritten := self._checked_configs(reader.parsed(path, load_documents), text):
                    self.written[path] = rewritten.encode()
            return
        seen.add(path)
        fields = folded(self._kustomization(path)[1])
        entries = [str(entry) for field in ("resources", "bases") for entry in dig_list(fields, field)]
        if not fields.keys() <= {*HARMLESS, "resources", "bases"} or any(
            ":" in each or parse_base(each) for each in entries
        ):
            self._allow_anything(f"the plugin configurations that {path} builds")
            self.bases.append(path)
            return
        for entry in entries:
            self._config_path(self._existing(self._locate(entry, path), entry), seen)

    def _checked_configs(self, documents: list[Document], text: str) -> str | None:
        """Their new text, if they need one."""
        configs = [document.value for document in documents]
        kept = []
        for config in configs:
            kind = dig_text(config, "kind")
            if ksops.is_ksops(config):
                self._decrypted += ksops.generated(config, self._encrypted)
            elif dig_text(config, "apiVersion") != "builtin" or kind not in BUILT_IN_PLUGINS:
                self._allow_anything(f"the Kustomize plugin {kind}")
                kept.append(config)
            else:
                config = visited(config, BUILT_IN_PLUGINS[kind], self._visit)
                if kind == "HelmChartInflationGenerator":
                    self._chart(wanted_chart(folded(config), folded(config).get("charthome")))
                kept.append(without_helm_home(config))
        # Kustomize reads merge keys here by other rules than ours, and must see the paths that we saw.
        return None if kept == configs and "<<" not in text else _stream(kept)

    def _chart(self, wanted: WantedChart) -> None:
        self.inflates = True
        path = self.reader.take(self._locate(wanted.path))
        if self.reader.snapshot.is_folder(path):
            return
        if not wanted.repository:
            raise Broken(f"the chart {wanted.name} has no repo, and {wanted.path} is not a folder")
        self.reader.opaque = True
        self.reader.included.add(Included(wanted.repository.removeprefix("oci://"), wanted.version or "*", wanted.name))
        if self._remotes:
            self.pulled_charts[path] = self._remotes.chart(wanted.repository, wanted.name, wanted.version)

    def _encrypted(self, text: str) -> bytes:
        path = self._existing(self.reader.take(self._locate(text)), text)
        self.unread.append((path, self.reader.content_id(path)))
        return self.reader.read(path) if self._remotes else b""

    def _with_decrypted(self, kustomization: Manifest) -> Manifest:
        entries: dict[str, list[Any]] = {}
        for field, item in map(ksops.as_entry, self._decrypted):
            entries.setdefault(field, []).append(item)
        if plain := entries.get("resources"):
            entries["resources"] = [self._add("the ksops generator", _stream(plain).encode())]
        for field, items in entries.items():
            kustomization = with_appended(kustomization, field, items)
        return kustomization

    def _allow_anything(self, what: str) -> None:
        self.code = self.code or f"{self.file} uses {what}"
        self.reader.take("")

    def _download(self, url: str) -> bytes:
        self.reader.opaque = True
        if not self._remotes:
            return b""
        download = self._remotes.file(url)
        self.reader.private |= download.private
        return download.content

    def _add(self, origin: str, content: bytes) -> str:
        """It keeps its name, which a generator takes for the key."""
        name = posixpath.basename(origin)[-200:]
        path = f"{_ADDED}-{_number(origin)}/{name if name.strip('.') else 'file'}"
        if self.reader.snapshot.entry(child(self.folder, posixpath.dirname(path))):
            raise Broken(f"names that start with {_ADDED}- are reserved")
        self.written[child(self.folder, path)] = content
        self.origins[path] = origin
        return path

    def _locate(self, text: str, folder: str | None = None) -> str:
        path = join(self.folder if folder is None else folder, text)
        if text.startswith("/") or is_outside(path):
            raise Broken(f"{text} is outside the repository")
        return self.reader.locate(path)

    def _existing(self, path: str, text: str) -> str:
        if self.reader.snapshot.entry(path) is None:
            raise Broken(f"{text} does not exist")
        return path

    def _fail(self, error: ArgoplanError, text: str = "") -> None:
        if self.problem:
            return
        if isinstance(error, Broken) and self.file and not error.file:
            lines = decode(self.reader.read(self.file)).split("\n")
            line = next((number for number, each in enumerate(lines, 1) if text and text in each), None)
            error = self.reader.fault(self.file, error.message, line)
        self.problem = error


def tree_name(base: Base) -> str:
    """The folder, beside the repository's own, in which another one is laid out."""
    return f"remote-{_number(f'{base.url} {base.revision}')}"


def _stream(documents: list[Any]) -> str:
    return "".join(f"---\n{dump_yaml(document)}" for document in documents) or "\n"


def _number(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:8])
