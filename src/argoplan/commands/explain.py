"""All that there is to know about how one app comes to be."""

from typing import Literal

from msgspec import Struct

from argoplan.commands.listing import list_apps
from argoplan.commands.request import Request
from argoplan.commands.services import Services, start
from argoplan.errors import Broken, ConfigError, NotEvaluated, suggestion
from argoplan.git.snapshot import Snapshot
from argoplan.manifests.values import dig_text
from argoplan.model.tree import AppNode, AppTree, SetNode

PathState = Literal["file", "folder", "absent"]


class Explanation(Struct, frozen=True):
    node: AppNode
    lineage: list[AppNode | SetNode]  # From the root down.
    is_generated: bool
    parameter_paths: tuple[str, ...]
    follows: list[bool]  # For each source.
    inputs: list[tuple[str, PathState]]
    commands: list[str]


def explain(request: Request, name: str) -> list[Explanation]:
    """One for each app of that name. Raises ArgoplanError."""

    def is_named(node: AppNode) -> bool:
        return name in (node.app.name, f"{node.app.namespace}/{node.app.name}")

    with start(request, compare=False) as services:
        revision = list_apps(services, is_named)
        nodes = list(filter(is_named, revision.apps))
        if not nodes and not revision.apps and revision.problems:
            raise ConfigError(revision.why_empty)
        if not nodes and (appset := next((node for node in revision.sets if node.appset.name == name), None)):
            made = [app.name for app in appset.expansion.applications]
            hint = f"Name one of its apps, such as {made[0]}." if made else "It makes none that is known."
            raise ConfigError(f"{name!r} is an ApplicationSet, not an Application. {hint}")
        if not nodes:
            hint = suggestion(name, sorted({node.app.name for node in revision.apps})) or "."
            raise ConfigError(f"There is no Application {name!r}{hint} `argoplan list` shows them all.")
        return [_explanation(node, revision.tree, services) for node in nodes]


def _explanation(node: AppNode, tree: AppTree, services: Services) -> Explanation:
    side = services.head
    maker = tree.node(node.place.parent)
    origins: tuple[str, ...] = ()
    if isinstance(maker, SetNode):
        made = zip(maker.expansion.applications, maker.expansion.origins, strict=False)
        origins = next((paths for app, paths in made if app is node.app), ())
    try:
        commands = services.renderer.commands(node.app, side, node.settings)
    except (Broken, NotEvaluated):
        commands = []  # The node's own resources say why.
    return Explanation(
        node=node,
        lineage=tree.lineage(node)[::-1],
        is_generated=isinstance(maker, SetNode),
        parameter_paths=origins,
        follows=[
            side.follows(dig_text(item, "repoURL"), dig_text(item, "targetRevision")) for item in node.app.sources
        ],
        inputs=[(path, _state(path, side.snapshot)) for path in sorted(node.inputs.paths)],
        commands=commands,
    )


def _state(path: str, snapshot: Snapshot) -> PathState:
    return "folder" if snapshot.is_folder(path) else "file" if snapshot.entry(path) else "absent"
