"""A ConfigManagementPlugin, the one that we ship for Helmfile, and which of them claims a source."""

import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from argoplan.errors import Broken, NotEvaluated
from argoplan.manifests.values import Manifest, dig, dig_list, dig_text, digest
from argoplan.model.paths import is_outside, join
from argoplan.sources.kustomize.options import BuildOptions, parse_options
from argoplan.sources.scope import Scope, Source

_PLAIN_WORDS = re.compile(r"""[\w ./=,'"-]*""", re.ASCII)

# The variables are those of the Helmfile plugins in common use. Releases that name no namespace get the app's.
_HELMFILE = """
set -ef
for name in $(env | sed -n 's/^ARGOCD_ENV_\\([A-Za-z_][A-Za-z0-9_]*\\)=.*/\\1/p'); do
  eval "export $name=\\"\\$ARGOCD_ENV_$name\\""
done
export HELM_NAMESPACE="$ARGOCD_APP_NAMESPACE" HELMFILE_UPGRADE_NOTICE_DISABLED=true
exec helmfile --no-color --quiet $HELMFILE_GLOBAL_OPTIONS template --include-crds --kube-version "$KUBE_VERSION" \\
  --args "--api-versions=$KUBE_API_VERSIONS $HELM_TEMPLATE_OPTIONS" $HELMFILE_TEMPLATE_OPTIONS
"""
HELMFILE_NAMES = frozenset({"helmfile.yaml", "helmfile.yaml.gotmpl", "helmfile.d"})
Discover = Callable[["Plugin"], bool]  # Answers for a plugin's discovery command.


@dataclass(frozen=True, eq=False)
class Plugin:
    manifest: Manifest

    @cached_property
    def name(self) -> str:
        name, version = dig_text(self.manifest, "metadata", "name"), dig(self.manifest, "spec", "version")
        return f"{name}-{version}" if version else name

    @cached_property
    def digest(self) -> str:
        return digest([self.name, self.manifest.get("spec")])

    @cached_property
    def file_rule(self) -> tuple[str, bool] | None:
        """The glob that discovers it, and whether `**` descends."""
        if pattern := dig_text(self.manifest, "spec", "discover", "fileName"):
            return pattern, False
        pattern = dig_text(self.manifest, "spec", "discover", "find", "glob")
        return (pattern, True) if pattern else None

    @cached_property
    def discovery_command(self) -> list[str]:
        return [] if self.file_rule else self.command("discover", "find")

    @property
    def preserves_file_mode(self) -> bool:
        return dig(self.manifest, "spec", "preserveFileMode") is True

    def command(self, *keys: str) -> list[str]:
        section = dig(self.manifest, "spec", *keys)
        command = dig_list(section, "command")
        return [_word(word) for word in (*command, *dig_list(section, "args"))] if command else []

    @cached_property
    def kustomize_build(self) -> BuildOptions | None:
        """Its options, if all that it does is `kustomize build` on one folder."""
        words = self.command("generate")
        if len(words) == 3 and words[0].rpartition("/")[2] in ("sh", "bash") and words[1] == "-c":
            script, words = words[2].strip(), []
            with suppress(ValueError):
                words = shlex.split(script) if _PLAIN_WORDS.fullmatch(script) else []
        if self.command("init") or words[:2] != ["kustomize", "build"]:
            return None
        try:
            options = parse_options(words[2:])
        except NotEvaluated:
            return None
        is_local = all(re.fullmatch(r"[\w.][\w./-]*", folder) for folder in options.folders)
        return options if len(options.folders) <= 1 and is_local else None


def _word(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


HELMFILE = Plugin(
    {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "ConfigManagementPlugin",
        "metadata": {"name": "helmfile"},
        "spec": {"preserveFileMode": True, "generate": {"command": ["sh", "-c", _HELMFILE]}},
    }
)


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
