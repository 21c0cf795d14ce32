"""Which tool renders a source."""

from argoplan.argocd.apps import TOOL_SECTIONS
from argoplan.errors import Broken
from argoplan.sources.kustomize.fields import FILE_NAMES
from argoplan.sources.plugins import definition
from argoplan.sources.plugins.definition import HELMFILE, Plugin
from argoplan.sources.reader import child
from argoplan.sources.scope import Source


def choose(source: Source, discover: definition.Discover) -> str | Plugin:
    """A plugin, or the name of a built-in tool: helm, kustomize or directory."""
    tool = stated_tool(source)
    if tool == "plugin":
        return definition.required(source, discover)
    return tool or definition.discovered(source, discover) or _detected(source)


def stated_tool(source: Source) -> str | None:
    stated = [tool for tool in TOOL_SECTIONS if source.spec.get(tool) is not None]
    if len(stated) > 1:
        raise Broken(f"a source can have only one tool, but this one has the sections {' and '.join(stated)}")
    if stated and stated[0] in ("helm", "kustomize") and not source.scope.is_enabled(stated[0]):
        return "directory"
    return stated[0] if stated else None


def _detected(source: Source) -> str | Plugin:
    """The last name in byte order decides, so a kustomization beats Chart.yaml."""
    if source.is_link:
        return "directory"
    snapshot = source.files.snapshot
    for name in reversed(snapshot.children(source.folder)):
        tool = "kustomize" if name in FILE_NAMES else "helm" if name.endswith("Chart.yaml") else None
        if tool and source.scope.is_enabled(tool) and not snapshot.is_folder(child(source.folder, name)):
            return tool
    # As a plain directory it would render nothing, and each change to it would pass for no change.
    return HELMFILE if definition.has_helmfile(source) else "directory"
