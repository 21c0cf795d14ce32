"""The charts that a kustomization inflates. We pull them to where kustomize looks first, so that it never does."""

from typing import Any, NamedTuple

from argoplan.errors import Broken
from argoplan.manifests.values import Manifest, dig_list, dig_text
from argoplan.sources.kustomize.fields import folded


class WantedChart(NamedTuple):
    path: str  # From the kustomization's folder.
    repository: str
    name: str
    version: str


def wanted_charts(fields: Manifest) -> list[WantedChart]:
    """Of a kustomization, given by its folded fields."""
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
