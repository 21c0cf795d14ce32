"""Which fields of a kustomization, and of a built-in plugin's configuration, name something to read."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any

from argoplan.errors import Broken
from argoplan.manifests.values import Manifest

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")


class Role(Enum):
    FILE = auto()  # A path, or an HTTP URL.
    KEYED_FILE = auto()  # The same, with an optional `key=` before it.
    PATCH = auto()  # A file, or the patch itself.
    RESOURCE = auto()  # A file, or a folder here or in another repository.
    CONFIG = auto()  # Plugin configurations: a resource, or the text itself.


# Kustomize matches field names in any case, so these are folded. A field that holds a list applies to each item.
_PATH = {"path": Role.FILE}
_GENERATOR = {"files": Role.KEYED_FILE, "envs": Role.FILE, "env": Role.FILE}
_VALUES = {"valuesfile": Role.FILE, "additionalvaluesfiles": Role.FILE}
KUSTOMIZATION: dict[str, Any] = {
    **dict.fromkeys(("resources", "bases", "components"), Role.RESOURCE),
    **dict.fromkeys(("generators", "transformers", "validators"), Role.CONFIG),
    **dict.fromkeys(("crds", "configurations"), Role.FILE),
    **dict.fromkeys(("patches", "patchesjson6902", "replacements", "openapi"), _PATH),
    **dict.fromkeys(("configmapgenerator", "secretgenerator"), _GENERATOR),
    "patchesstrategicmerge": Role.PATCH,
    "helmcharts": _VALUES,
    "helmchartinflationgenerator": {"values": Role.FILE},
}
# These cannot change which files a plugin's configuration names.
HARMLESS = frozenset(
    {"apiversion", "kind", "metadata", "nameprefix", "namesuffix", "namespace", "commonlabels", "commonannotations"}
)
_NAMING_NOTHING = {"labels", "images", "imagetags", "replicas", "vars", "sortoptions", "generatoroptions"}
KNOWN = frozenset({*KUSTOMIZATION, *HARMLESS, *_NAMING_NOTHING, "buildmetadata", "helmglobals"})

_PLAIN_TRANSFORMERS = ("Annotations", "Hash", "ImageTag", "Label", "Namespace", "Prefix", "PrefixSuffix", "Suffix")
BUILT_IN_PLUGINS: dict[str, dict[str, Any]] = {
    **{f"{name}Transformer": {} for name in (*_PLAIN_TRANSFORMERS, "ReplicaCount", "SortOrder", "LegacyOrder")},
    "IAMPolicyGenerator": {},
    "ConfigMapGenerator": _GENERATOR,
    "SecretGenerator": _GENERATOR,
    "HelmChartInflationGenerator": _VALUES,
    "PatchTransformer": _PATH,
    "PatchJson6902Transformer": _PATH,
    "PatchStrategicMergeTransformer": {"paths": Role.PATCH},
    "ReplacementTransformer": {"replacements": _PATH},
    "ValueAddTransformer": {"targetfilepath": Role.FILE},
}


def visited(value: Any, shape: Any, visit: Callable[[Role, str], str]) -> Any:
    """A copy of `value` in which each reference is what `visit` made of it. Kustomize reports wrong types itself."""
    if shape is None:
        return value
    if isinstance(value, list):
        return [visited(item, shape, visit) for item in value]
    if isinstance(shape, Role):
        return visit(shape, value) if isinstance(value, str) and value else value
    if isinstance(shape, dict) and isinstance(value, dict):
        return {key: visited(item, shape.get(key.casefold()), visit) for key, item in value.items()}
    return value


def folded(value: Any) -> Manifest:
    """A map by its folded field names; anything else counts as an empty one."""
    if not isinstance(value, dict):
        return {}
    fields = {key.casefold(): item for key, item in value.items()}
    if len(fields) < len(value):
        raise Broken("a field is written twice, in different case")
    return fields


def with_appended(kustomization: Manifest, field: str, items: list[Any]) -> Manifest:
    if not items:
        return kustomization
    key = next((key for key in kustomization if key.casefold() == field.casefold()), field)
    if not isinstance(kustomization.get(key), list | None):
        raise Broken(f"{key} must be a list")
    return kustomization | {key: [*(kustomization.get(key) or []), *items]}


def is_inline(text: str) -> bool:
    return "\n" in text or text.lstrip().startswith("{")
