"""Options of `kustomize build`. They come from the repository, so only those listed here reach the tool."""

from collections.abc import Sequence
from typing import NamedTuple

from argoplan.argocd.settings import ArgoSettings
from argoplan.errors import NotEvaluated

_SWITCHES = ("--enable-helm", "--enable-managedby-label", "--helm-debug")
_WITH_VALUE = ("--load-restrictor", "--reorder", "--helm-kube-version", "--helm-api-versions")
_CODE_SWITCHES = ("--enable-alpha-plugins", "--enable-exec", "--network", "--as-current-user")
_CODE_WITH_VALUE = ("--network-name", "--mount", "--env", "-e")


class BuildOptions(NamedTuple):
    safe: tuple[str, ...] = ()
    code: tuple[str, ...] = ()  # They let Kustomize plugins run.
    folders: tuple[str, ...] = ()  # The words that are no option.
    tells_helm: bool = False  # Argo CD adds the cluster's version and APIs; a plugin's command does not.

    @property
    def enables_helm(self) -> bool:
        return "--enable-helm" in self.safe or "--enable-helm=true" in self.safe


def parse_options(words: Sequence[str]) -> BuildOptions:
    safe, code, folders = [], [], []
    pending = list(reversed(words))
    while pending:
        word = pending.pop()
        name, has_value, _ = word.partition("=")
        if name in (*_WITH_VALUE, *_CODE_WITH_VALUE, "--helm-command") and not has_value:
            word = f"{name}={pending.pop() if pending else ''}"
        if name in _SWITCHES or name in _WITH_VALUE:
            safe.append(word)
        elif name in _CODE_SWITCHES or name in _CODE_WITH_VALUE:
            code.append(word)
        elif not word.startswith("-"):
            folders.append(word)
        elif name != "--helm-command":  # Our own helm is used.
            raise NotEvaluated(f"{name} is not among the options that argoplan passes to `kustomize build`")
    return BuildOptions(tuple(safe), tuple(code), tuple(folders))


def configured_options(settings: ArgoSettings, version: str) -> str:
    if version:
        return settings.config.get(f"kustomize.buildOptions.{version}", "")
    # Where git does not show argocd-cm at all, a kustomization's charts and plugins show what Argo CD must allow.
    presumed = "" if settings.config or settings.closed_world else "--enable-helm --enable-alpha-plugins --enable-exec"
    return settings.config.get("kustomize.buildOptions", presumed)


def is_registered(settings: ArgoSettings, version: str) -> bool:
    known = settings.config or settings.closed_world
    return not known or any(f"kustomize.{key}.{version}" in settings.config for key in ("path", "version"))
