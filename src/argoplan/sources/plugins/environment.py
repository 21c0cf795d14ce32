"""The variables that Argo CD gives a plugin. One that is set to "" is set and empty."""

import re

from argoplan.manifests.values import Manifest, dig_text
from argoplan.sources.capabilities import capabilities
from argoplan.sources.gojson import go_json
from argoplan.sources.scope import Source
from argoplan.sources.variables import expand


def plugin_variables(source: Source) -> dict[str, str]:
    cluster = capabilities(source.scope, {})
    build = source.variables() | {"KUBE_VERSION": cluster.kube_version, "KUBE_API_VERSIONS": ",".join(cluster.apis())}
    if source.spec.get("plugin") is None:
        return build
    section = source.section("plugin")
    variables = dict(build)
    for entry in section.get("env") or ():
        variables[f"ARGOCD_ENV_{dig_text(entry, 'name')}"] = expand(dig_text(entry, "value"), build)
    parameters = [_parameter(item or {}) for item in section.get("parameters") or ()]
    variables["ARGOCD_APP_PARAMETERS"] = go_json(parameters or None)
    for parameter in parameters:
        name = f"PARAM_{_upper(parameter['name'])}"
        if "string" in parameter:
            variables[name] = parameter["string"]
        variables |= {f"{name}_{_upper(key)}": value for key, value in parameter.get("map", {}).items()}
        variables |= {f"{name}_{index}": value for index, value in enumerate(parameter.get("array", ()))}
    return variables


def _parameter(item: Manifest) -> Manifest:
    """With its keys in Go's order."""
    parameter: Manifest = {}
    if item.get("array") is not None:
        parameter["array"] = [value or "" for value in item["array"]]
    if item.get("map") is not None:
        parameter["map"] = {key: value or "" for key, value in sorted(item["map"].items())}
    parameter["name"] = dig_text(item, "name")
    if item.get("string") is not None:
        parameter["string"] = item["string"]
    return parameter


def _upper(name: str) -> str:
    return re.sub(r"[^A-Z0-9_]", "_", name.upper())
