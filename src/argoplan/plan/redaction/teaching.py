"""Makes the redactor for one change: which values it learns, and which names it spares."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Any

from argoplan.argocd.apps import TOOL_SECTIONS
from argoplan.config.options import Config
from argoplan.manifests.values import dig_text
from argoplan.model.evaluation import Rendered
from argoplan.model.secrets import WrittenSecrets
from argoplan.model.tree import AppNode, Change, RootNode, trouble_of
from argoplan.plan.redaction.redactor import Redactor
from argoplan.plan.redaction.words import Suspicion, held_by, is_credential, suspicion
from argoplan.plan.secrets import has_secret_data

_MASKED_ANNOTATIONS = "resource.sensitive.mask.annotations"


def redactor_for(change: Change | None, config: Config, written: WrittenSecrets) -> Redactor:
    """`change` is None for a run that failed before it had one."""
    trees = (change.base, change.head) if change else ()
    # Either side's word counts, since it can only hide more.
    lists = {node.settings.config.get(_MASKED_ANNOTATIONS, "") for tree in trees for node in tree.nodes()}
    redactor = Redactor({name.strip() for names in lists for name in names.split(",")})
    for secret in written.secrets:
        # Kustomize or the app may give it a namespace, so here the name alone decides.
        patterns = [pattern.rpartition("/")[2] for pattern in config.readable_secrets]
        redactor.learn_secret(secret, readable=is_readable("", dig_text(secret, "metadata", "name"), patterns))
    for text in written.settings:
        redactor.learn_text(text)
    redactor.spare(part for file in (change.files if change else ()) for part in file.split("/"))
    for tree in trees:
        nodes: list[AppNode | RootNode] = [*tree.roots.values(), *tree.apps.values()]
        for node in nodes:
            _teach(redactor, node, config)
    return redactor


def is_readable(namespace: str, name: str, patterns: Iterable[str]) -> bool:
    """Whether `readable-secrets` names this Secret."""
    return any(fnmatchcase(f"{namespace}/{name}" if "/" in each else name, each) for each in patterns)


def _teach(redactor: Redactor, node: AppNode | RootNode, config: Config) -> None:
    if isinstance(node.resources, Rendered):
        for resource in (*node.resources.resources.values(), *node.resources.excluded):
            redactor.spare(names := resource.key[2:])
            if has_secret_data(resource.manifest):
                redactor.learn_secret(resource.manifest, readable=is_readable(*names, config.readable_secrets))
    if isinstance(node, AppNode):
        redactor.spare((node.app.name, node.app.destination.namespace, node.cluster))
        if trouble_of(node):  # No render shows its Secrets, and its error may quote them.
            for value in credentials_in([source.get(tool) for source in node.app.sources for tool in TOOL_SECTIONS]):
                redactor.learn_value(value)


def credentials_in(value: Any, key: str = "", held: Suspicion = Suspicion.NONE) -> Iterator[str]:
    """The values that their keys, or the flags before them, give away."""
    if isinstance(value, dict):
        for field, item in value.items():
            meaning = str(value.get("name", "")) if field == "value" else field
            yield from credentials_in(item, meaning, held_by(key, held))
    elif isinstance(value, list):
        for before, item in pairwise(["", *value]):
            flag, sign, rest = str(item).partition("=")
            if sign and flag.startswith("--"):
                yield from credentials_in(rest, flag)
            elif not flag.startswith("--"):
                yield from credentials_in(item, before if re.fullmatch(r"--[\w-]+", str(before)) else key, held)
    elif is_credential(str(value), suspicion(key, held), strict=True):
        yield str(value)
