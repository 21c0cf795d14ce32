"""A ConfigManagementPlugin, and the one that we ship for Helmfile."""

import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from argoplan.errors import NotEvaluated
from argoplan.manifests.values import Manifest, dig, dig_list, dig_text, digest
from argoplan.sources.kustomize.options import BuildOptions, parse_options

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
