"""What an app reads, found with no tool and no network."""

import hashlib

from argoplan.errors import Broken, NotEvaluated
from argoplan.manifests.values import Manifest
from argoplan.model.evaluation import Inputs
from argoplan.sources import directory
from argoplan.sources.choice import choose, stated_tool
from argoplan.sources.helm import template as helm
from argoplan.sources.kustomize import build as kustomize
from argoplan.sources.plugins import definition, running
from argoplan.sources.plugins.definition import Plugin
from argoplan.sources.scope import Scope, Source
from argoplan.sources.tracking import tracking

_LISTERS = {"helm": helm.list_inputs, "kustomize": kustomize.list_inputs, "directory": directory.list_inputs}


def inputs_of(scope: Scope) -> Inputs:
    app, ours = scope.app, scope.ours
    try:
        for spec in scope.specs():
            _list_source(scope, spec)
    except (Broken, NotEvaluated) as error:
        scope.fail(error)
    identity = (app.name, scope.instance_name, app.destination.namespace, app.project, scope.has_several)
    settings = (scope.settings.namespace, tracking(scope.settings))
    parts = (identity, app.sources, settings, scope.facts, sorted(ours.found.items()))
    fingerprint = hashlib.sha256(ascii(parts).encode()).hexdigest()
    return Inputs(fingerprint, frozenset(ours.found), frozenset(ours.listed), ours.opaque)


def _list_source(scope: Scope, spec: Manifest) -> None:
    try:
        source = scope.source(spec)
        if source.has_files:
            _list_local(source)
        else:
            _list_remote(source)
    except (Broken, NotEvaluated) as error:
        scope.fail(error)


def _list_local(source: Source) -> None:
    def might_claim(plugin: Plugin) -> bool:
        """We cannot run its command, so both answers are listed: this one here, and the other by going on."""
        source.scope.facts.append(plugin.digest)
        running.list_code_inputs(source)
        return False

    try:
        tool = choose(source, might_claim)
    except (Broken, NotEvaluated):
        if source.spec.get("plugin") is not None:
            running.list_code_inputs(source)
        raise
    if isinstance(tool, Plugin):
        running.list_inputs(source, tool)
    else:
        source.scope.facts.append(tool)
        _LISTERS[tool](source)


def _list_remote(source: Source) -> None:
    """Its files are elsewhere, so each tool that they might call for counts."""
    scope, tool = source.scope, stated_tool(source)
    scope.facts.append([scope.is_enabled(each) for each in ("helm", "kustomize", "jsonnet")])
    if tool in (None, "helm"):
        helm.list_inputs(source)
    if tool == "kustomize" or (tool is None and not source.spec.get("chart")):
        kustomize.list_inputs(source)
    if tool in (None, "plugin"):
        name = source.section("plugin").get("name")
        asked = [
            plugin.digest
            for plugin in definition.declared(scope)
            if (plugin.name == name if name else plugin.file_rule or plugin.discovery_command)
        ]
        scope.facts.append(asked)
        if tool or asked:
            running.list_code_inputs(source)
    if source.reader and (source.section("kustomize") or source.section("directory").get("jsonnet")):
        source.reader.take("")  # From a submodule, its components, patches and libraries can be any of our files.
