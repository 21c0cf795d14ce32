"""What the pull request and SCM provider generators share: the choice of a hosting service, and filters."""

from collections.abc import Sequence

from argoplan.appset.generators.context import Context
from argoplan.argocd.globs import searcher
from argoplan.errors import Broken
from argoplan.manifests.values import Manifest

_HOSTS = ("github", "gitlab", "gitea", "bitbucketServer", "bitbucket", "azureDevOps", "azuredevops", "awsCodeCommit")
_ENABLED = "applicationsetcontroller.enable.scm.providers"
_ALLOWED = "applicationsetcontroller.allowed.scm.providers"


def host_of(spec: Manifest, where: str, context: Context) -> Manifest:
    """Raises Broken if there is none, or if Argo CD's settings forbid it."""
    if not context.switch(_ENABLED, default=True):
        raise Broken(f"{where} is switched off by {_ENABLED}")
    host: Manifest | None = next((spec[name] for name in _HOSTS if name in spec), None)
    if host is None:
        raise Broken(f"{where} names no service, such as github or gitlab")
    allowed = context.settings.params.get(_ALLOWED, "")
    if allowed and "api" in host and host["api"] not in map(str.strip, allowed.split(",")):
        raise Broken(f"{where}: {host['api']} is not in {_ALLOWED}")
    return host


def passes(condition: Manifest, name: str, texts: Sequence[str], where: str) -> bool:
    """Whether a filter has no pattern of this name, or one that is found in one of `texts`."""
    if name not in condition:
        return True
    search = searcher(condition[name])
    if search is None and texts:
        raise Broken(f"{where}.filters: {name} is not a valid regular expression")
    return bool(search and any(map(search, texts)))
