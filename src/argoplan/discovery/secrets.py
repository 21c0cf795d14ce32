"""Reads the Secrets that a repository holds in its files, so that the redactor knows them with no render."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from argoplan.discovery.survey import survey
from argoplan.errors import Broken
from argoplan.git.snapshot import Snapshot
from argoplan.manifests.load import decode, load_documents
from argoplan.manifests.values import Manifest, dig_list, dig_map, dig_text
from argoplan.model.paths import join
from argoplan.model.secrets import WrittenSecrets

_SECRET_KIND = re.compile(rb"""kind["']?\s*:\s*["']?Secret\b""")
_SUFFIXES = (".yaml", ".yml", ".json", ".env", ".properties", ".tpl", ".jsonnet", ".libsonnet", "Kustomization")
_WORDS = ("passw", "passphrase", "secret", "token", "credential", "apikey", "_key", "accesskey", "privatekey")


def written_secrets(snapshots: Iterable[Snapshot]) -> WrittenSecrets:
    secrets: list[Manifest] = []
    settings: list[str] = []
    templates: set[str] = set()
    seen: set[str] = set()
    for snapshot in dict.fromkeys(snapshots):
        found = survey(snapshot)
        for path, text in found.texts(path for path in sorted(found.files_naming(_WORDS)) if path.endswith(_SUFFIXES)):
            if b"secretGenerator" in text:  # Its env files may differ where it does not.
                secrets += _generated(_documents(text), path, snapshot)
            has_secret = bool(_SECRET_KIND.search(text))
            if has_secret and (b"{{" in text or path.endswith("sonnet")):
                templates.add(path)
            if found.content_id(path) in seen:
                continue
            seen.add(found.content_id(path))
            documents = _documents(text) if has_secret else []
            secrets += _secrets_in(documents)
            # Other manifests feed no Secret, and CRDs are large.
            is_values = "values" in path or b"apiVersion" not in text or b"repoURL" in text
            if (is_values and b"openAPIV3Schema" not in text) or (has_secret and not documents):
                settings.append(decode(text))
    return WrittenSecrets(tuple(secrets), tuple(settings), frozenset(templates))


def _documents(text: bytes) -> list[Any]:
    try:
        return [document.value for document in load_documents(text)]
    except Broken:
        return []  # Whoever reads the file reports that.


def _secrets_in(value: Any) -> Iterator[Manifest]:
    """Also in a List, and among the extra objects of a chart's values."""
    if isinstance(value, dict) and (value.get("kind") == "Secret" or "stringData" in value):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _secrets_in(item)


def _generated(documents: list[Any], path: str, snapshot: Snapshot) -> Iterator[Manifest]:
    def read(name: Any) -> str:
        try:
            return decode(snapshot.read(join(path.rpartition("/")[0], str(name))) or b"") if name else ""
        except Broken:
            return ""

    for generator in (each for document in documents for each in dig_list(document, "secretGenerator")):
        envs = map(read, [*dig_list(generator, "envs"), dig_text(generator, "env")])
        lines = [line.strip() for text in envs for line in text.splitlines() if not line.lstrip().startswith("#")]
        pairs = [str(line).partition("=")[::2] for line in (*lines, *dig_list(generator, "literals"))]
        files = (str(file).rpartition("=") for file in dig_list(generator, "files"))
        pairs += [(key or name.rpartition("/")[2], read(name)) for key, _, name in files]
        labels = dig_map(generator, "options", "labels")
        metadata = {"name": dig_text(generator, "name"), "labels": labels}
        # One for each pair, since a key may be given twice.
        yield from ({"kind": "Secret", "metadata": metadata, "stringData": {key: value}} for key, value in pairs)
