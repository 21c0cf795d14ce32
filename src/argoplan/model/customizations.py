"""The `ignoreDifferences` that argocd-cm sets for every app."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from argoplan.errors import Broken
from argoplan.manifests.load import load_first
from argoplan.manifests.values import Manifest, dig_map, dig_text

_CUSTOMIZATIONS = "resource.customizations"
_SPLIT_KEY = f"{_CUSTOMIZATIONS}.ignoreDifferences."


def settings_rules(config: Mapping[str, str]) -> list[Manifest]:
    """Those of argocd-cm, in the form of an app's."""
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
