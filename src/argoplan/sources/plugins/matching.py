"""Which plugin claims a source."""

from collections.abc import Callable, Sequence

from argoplan.errors import Broken, NotEvaluated
from argoplan.manifests.values import dig_text
from argoplan.sources.plugins.definition import HELMFILE, HELMFILE_NAMES, Plugin
from argoplan.sources.reader import is_outside, join
from argoplan.sources.scope import Scope, Source

Discover = Callable[[Plugin], bool]  # Answers for a plugin's discovery command.


def declared(scope: Scope) -> Sequence[Plugin]:
    """In the order in which Argo CD asks them: by the name of their socket. Of two namesakes, the last counts."""
    manifests = scope.settings.plugins
    if not manifests:
        return ()

    def parse() -> list[Plugin]:
        by_name = {plugin.name: plugin for plugin in map(Plugin, manifests)}
        return sorted(by_name.values(), key=lambda plugin: f"{plugin.name}.sock")

    return scope.memo.get((declared, scope.settings.fingerprint), parse)


def discovered(source: Source, discover: Discover) -> Plugin | None:
    for plugin in declared(source.scope):
        if _claims(plugin, source, discover):
            return plugin
    return None


def required(source: Source, discover: Discover) -> Plugin:
    """For a source that has a `plugin` section."""
    scope, name = source.scope, dig_text(source.section("plugin"), "name")
    if not name:
        if plugin := discovered(source, discover) or (HELMFILE if has_helmfile(source) else None):
            return plugin
        problem = "no plugin's discover rule matches the source"
    elif plugin := next((each for each in declared(scope) if each.name == name), None):
        if (plugin.file_rule or plugin.discovery_command) and not _claims(plugin, source, discover):
            raise Broken(f"the discover rule of the plugin {name} does not match the source")
        return plugin
    elif "helmfile" in name.lower():
        return HELMFILE
    else:
        problem = f"no plugin is named {name}"
    if scope.settings.closed_world:
        raise Broken(problem)
    advice = "define it under plugin-definitions in .argoplan.yaml, and allow it with --plugins"
    raise NotEvaluated(f"{problem}; {advice}", setting="plugin-definitions")


def has_helmfile(source: Source) -> bool:
    return not HELMFILE_NAMES.isdisjoint(source.files.snapshot.children(source.folder))


def _claims(plugin: Plugin, source: Source, discover: Discover) -> bool:
    if plugin.file_rule is None:
        return bool(plugin.discovery_command) and discover(plugin)
    pattern, recursive = plugin.file_rule
    path = join(source.folder, pattern)
    return not is_outside(path) and bool(source.files.glob(path, recursive=recursive))
