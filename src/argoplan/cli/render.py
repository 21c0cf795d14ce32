"""`render`."""

import json
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from argoplan.cli.listing import FAILURE, complain_of, errors_of, evaluate
from argoplan.commands.listing import Listing
from argoplan.errors import ConfigError
from argoplan.manifests.dump import dump_yaml
from argoplan.manifests.values import Manifest
from argoplan.model.evaluation import Rendered
from argoplan.model.tree import AppNode


def run_render(arguments: Namespace) -> int:
    resources = not (arguments.applications or arguments.params)
    revision = evaluate(arguments, resources=resources)
    if arguments.output_dir:
        _write_files(revision.apps, arguments.output_dir, resources=resources)
    if arguments.output == "json":
        document = {"applications": [_entry(node, revision, resources=resources) for node in revision.apps]}
        document |= {"parameters": _parameters(revision)} if arguments.params else {}
        print(json.dumps(document | {"errors": errors_of(revision)}, indent=2, ensure_ascii=False))
    elif not arguments.output_dir:
        sys.stdout.write(_stream(_parameters(revision)) if arguments.params else "")
        for node in revision.apps if resources or arguments.applications else ():
            sys.stdout.write(_stream(_manifests(node, resources=resources), heading=node.app.name if resources else ""))
    complain_of(revision)
    return FAILURE if revision.problems else 0


def _entry(node: AppNode, revision: Listing, *, resources: bool) -> dict[str, Any]:
    return {
        "name": node.app.name,
        "namespace": node.app.namespace,
        "owner": revision.tree.owner(node),
        "manifest": node.app.manifest,
        "resources": _manifests(node, resources=True) if resources else [],
    }


def _parameters(revision: Listing) -> list[dict[str, Any]]:
    return [
        {"applicationSet": node.appset.name, "generator": index, "parameters": [dict(item) for item in parameters]}
        for node in revision.sets
        for index, parameters in enumerate(node.expansion.parameters)
    ]


def _manifests(node: AppNode, *, resources: bool) -> list[Manifest]:
    if not resources:
        return [node.app.manifest]
    if not isinstance(node.resources, Rendered):
        return []
    return [item.manifest for item in (*node.resources.resources.values(), *node.resources.excluded)]


def _stream(documents: Iterable[Any], heading: str = "") -> str:
    comment = f"# Application: {_plain(heading)}\n" if heading else ""
    return "".join(f"---\n{comment}{dump_yaml(document)}" for document in documents)


def _write_files(nodes: Sequence[AppNode], folder: Path, *, resources: bool) -> None:
    """An app that could not be rendered gets no file: an empty one would pass any policy."""
    taken: set[str] = set()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for node in nodes:
            name = stem = _plain(node.app.name)[:200].lstrip(".-") or "unnamed"
            number = 1
            while name.lower() in taken:
                name = f"{stem}_{(number := number + 1)}"
            taken.add(name.lower())
            file = folder / f"{name}.yaml"
            file.unlink(missing_ok=True)  # It may be from an earlier run, or a link that a pull request put there.
            if not resources or isinstance(node.resources, Rendered):
                file.write_text(_stream(_manifests(node, resources=resources)), "utf-8", "replace")
    except OSError as error:
        raise ConfigError(f"--output-dir: cannot write {error.filename}: {error.strerror}") from None


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9.-]", "_", name)
