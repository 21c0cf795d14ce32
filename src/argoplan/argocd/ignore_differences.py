"""Rules of `ignoreDifferences`: those that argocd-cm sets for every app, and which fields of a resource they name."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from argoplan.argocd.apps import Application
from argoplan.argocd.settings import ArgoSettings
from argoplan.errors import Broken
from argoplan.manifests.identity import ResourceKey
from argoplan.manifests.load import load_first
from argoplan.manifests.values import Manifest, dig_list, dig_map, dig_text

_CUSTOMIZATIONS = "resource.customizations"
_SPLIT_KEY = f"{_CUSTOMIZATIONS}.ignoreDifferences."


def rules_for(key: ResourceKey, rules: Iterable[Any]) -> list[Manifest]:
    return [
        rule
        for rule in rules
        if fnmatchcase(key.kind, dig_text(rule, "kind"))
        and fnmatchcase(key.group, dig_text(rule, "group"))
        and dig_text(rule, "name") in ("", key.name)
        and dig_text(rule, "namespace") in ("", key.namespace)
    ]


def pointer_paths(rule: Any) -> list[tuple[str, ...]]:
    """The steps of each of its `jsonPointers`."""
    return [
        tuple(step.replace("~1", "/").replace("~0", "~") for step in str(pointer).split("/")[1:])
        for pointer in dig_list(rule, "jsonPointers")
    ]


def app_rules(app: Application, settings: ArgoSettings) -> list[Any]:
    """The app's own, and those of argocd-cm."""
    return [*dig_list(app.spec, "ignoreDifferences"), *settings_rules(settings.config)]


def settings_rules(config: Mapping[str, str]) -> list[Manifest]:
    """Those of argocd-cm, in the form of an app's. Never mutate them."""
    return _rules_in(tuple(item for item in config.items() if item[0].startswith(_CUSTOMIZATIONS)))


@lru_cache(maxsize=16)
def _rules_in(entries: tuple[tuple[str, str], ...]) -> list[Manifest]:
    config = dict(entries)
    texts = {
        name: dig_text(item, "ignoreDifferences")
        for name, item in dig_map(_parsed(config.get(_CUSTOMIZATIONS, ""))).items()
    }
    for key, text in config.items():
        if key.startswith(_SPLIT_KEY):
            name = key.removeprefix(_SPLIT_KEY)
            texts["*/*" if name == "all" else name.replace("_", "/")] = text
    places = ((str(name).rpartition("/"), text) for name, text in texts.items())
    return [dig_map(_parsed(text)) | {"group": group, "kind": kind} for (group, _, kind), text in places if text]


def _parsed(text: str) -> Any:
    with suppress(Broken):  # Then nothing is ignored, so nothing is hidden.
        return load_first(text) if text else None
    return None
