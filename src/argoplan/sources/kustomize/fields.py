"""What a kustomization, or a built-in plugin's configuration, names: files, charts, and other repositories."""

import re
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from argoplan.errors import Broken
from argoplan.manifests.values import Manifest, dig_list, dig_text

_HOST = r"(?i)(?:git::)?((?:https?|ssh|file)://[^/]*/|[a-z][a-z0-9-]*@[^/:]+[:/]|github\.com[:/])"
_END_OF_REPOSITORY = (r"(.*?_git/[^/]+)(.*)", r"(.*?)//(.*)", r"(.*?\.git)(/.*|)", r"([^/]+/[^/]+)(.*)")
_MANIFEST = r"(?i)[^?]*\.(?:ya?ml|json)(?:/raw)?(?:\?.*)?"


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


class WantedChart(NamedTuple):
    path: str  # From the kustomization's folder.
    repository: str
    name: str
    version: str


def wanted_charts(fields: Manifest) -> list[WantedChart]:
    """By a kustomization's folded fields. We pull them to where kustomize looks first, so that it never does."""
    if "helmcharts" not in fields and "helmchartinflationgenerator" not in fields:
        return []
    home = folded(fields.get("helmglobals")).get("charthome")
    charts = [wanted_chart(folded(item), home) for item in dig_list(fields, "helmcharts")]
    legacy = [folded(item) for item in dig_list(fields, "helmchartinflationgenerator")]
    home = next((item["charthome"] for item in reversed(legacy) if item.get("charthome")), None)
    for item in legacy:
        renamed = {"name": item.get("chartname"), "version": item.get("chartversion"), "repo": item.get("chartrepourl")}
        charts.append(wanted_chart(item | renamed, home))
    return charts


def wanted_chart(fields: Manifest, home: Any) -> WantedChart:
    name, version, repository = (dig_text(fields, key) for key in ("name", "version", "repo"))
    if not name:
        raise Broken("a chart has no name")
    if dig_text(fields, "releasename").startswith("-"):  # Kustomize would hand it to helm as an option.
        raise Broken(f"the releaseName of the chart {name} may not start with -")
    if "getHostByName" in dig_text(fields, "nametemplate"):
        raise Broken(f"the nameTemplate of the chart {name} may not call getHostByName")
    if any("," in _text(path) for path in dig_list(fields, "additionalvaluesfiles")):  # Helm splits it there.
        raise Broken(f"the additionalValuesFiles of the chart {name} may not have a comma in their names")
    versioned = f"{name}-{version}/" if version and repository else ""
    newest = ">0.0.0-0" if fields.get("devel") else "*"
    path = f"{_text(home) or 'charts'}/{versioned}{name}"
    return WantedChart(path, repository.removeprefix("oci://"), name, version or newest)


def without_helm_home(value: Any, depth: int = 2) -> Any:
    """Helm would load plugins from a home in the repository. Without the field, kustomize gives it an empty one."""
    if isinstance(value, list):
        return [without_helm_home(item, depth) for item in value]
    if not isinstance(value, dict):
        return value
    inner = ("helmglobals", "helmchartinflationgenerator") if depth > 1 else ()
    return {
        key: without_helm_home(item, depth - 1) if key.casefold() in inner else item
        for key, item in value.items()
        if key.casefold() not in ("confighome", "helmhome")
    }


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


class Base(NamedTuple):
    """A folder of a git repository."""

    url: str
    revision: str
    folder: str


def is_web(text: str) -> bool:
    return text[:6].lower().startswith(("http:", "https:"))


def is_surely_file(url: str) -> bool:
    return bool(re.fullmatch(_MANIFEST, url))


def is_surely_base(url: str) -> bool:
    return bool(re.search(r"[^:]//|\.git(?:$|[/?])|/_git/|[?&](?:ref|version)=", url))


def parse_base(text: str) -> Base | None:
    host = re.match(_HOST, text)
    if not host:
        return None
    if host[1].lower().startswith("file:"):
        raise Broken(f"{text} is outside the repository")
    path, _, query = text[host.end() :].partition("?")
    parts = next(filter(None, (re.fullmatch(pattern, path, re.DOTALL) for pattern in _END_OF_REPOSITORY)), None)
    if not parts:
        return None
    options = parse_qs(query)
    revision = (options.get("ref") or options.get("version") or [""])[0]
    start = "https://github.com/" if host[1].lower().startswith("github.com") else host[1]
    return Base(start + parts[1], revision, parts[2].strip("/"))
