"""`--app` and `--selector`: they narrow what is shown, never what the guard sees."""

from fnmatch import fnmatchcase

from msgspec import Struct

from argoplan.config.options import Config
from argoplan.errors import ConfigError, suggestion
from argoplan.manifests.selectors import matches, parse_selector
from argoplan.model.tree import AppNode, AppTree


class Selection(Struct, frozen=True):
    ids: frozenset[str]
    ancestors: frozenset[str]  # Of the selected apps: where one is broken, so is what we know of them.

    def concerns(self, node_id: str, walk: AppTree) -> bool:
        """A broken root, set or parent may hide apps that would match, so its problem always counts."""
        if node_id not in walk.apps:
            return True
        return node_id in self.ids or node_id in self.ancestors or bool(walk.children(node_id))


def select(config: Config, *walks: AppTree) -> Selection | None:
    """None without a filter. An app that matches on either side is selected."""
    if not config.apps and not config.selector:
        return None
    selector = parse_selector(config.selector)

    def is_selected(node: AppNode) -> bool:
        labels = {key: str(value) for key, value in node.app.labels.items()}
        named = not config.apps or any(fnmatchcase(node.app.name, glob) for glob in config.apps)
        return named and matches(selector, labels)

    chosen = [(walk, node) for walk in walks for node in walk.apps.values() if is_selected(node)]
    return Selection(
        frozenset(node.place.id for _, node in chosen),
        frozenset(parent.place.id for walk, node in chosen for parent in walk.lineage(node)),
    )


def nothing_selected(config: Config, *walks: AppTree) -> ConfigError:
    words = [f"--app {glob}" for glob in config.apps] + ([f"--selector {config.selector}"] if config.selector else [])
    names = sorted({node.app.name for walk in walks for node in walk.apps.values()})
    hint = suggestion(config.apps[0], names) if config.apps else ""
    return ConfigError(f"No Application matches {' '.join(words)}{hint or '.'} `argoplan list` shows them all.")
