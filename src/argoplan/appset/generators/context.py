"""What generators share: the set and its surroundings, their `values`, their children, hosting services and filters."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from msgspec import Struct, field

from argoplan import limits
from argoplan.appset.given import GivenParameters
from argoplan.appset.parameters import Parameters, Row
from argoplan.appset.renderer import Renderer, Syntax
from argoplan.appset.validation import Targets
from argoplan.argocd.apps import ApplicationSet
from argoplan.argocd.globs import searcher
from argoplan.argocd.schema import NESTED
from argoplan.argocd.settings import ArgoSettings
from argoplan.errors import Broken
from argoplan.git.side import Side
from argoplan.gotemplate import StringMap
from argoplan.manifests.structs import Leaf, unmarshal
from argoplan.manifests.values import Manifest
from argoplan.model.evaluation import Unevaluated

_ROWS_PER_APP = 10  # Children and selectors may make and drop rows that no app comes of, but not without end.

_HOSTS = ("github", "gitlab", "gitea", "bitbucketServer", "bitbucket", "azureDevOps", "azuredevops", "awsCodeCommit")
_ENABLED = "applicationsetcontroller.enable.scm.providers"
_ALLOWED = "applicationsetcontroller.allowed.scm.providers"


class GitMemo(Struct, frozen=True):
    """Shared by every set and side of a run."""

    on_private: Callable[[], None]  # Told when a generator reads what may be private.
    rows: dict[Hashable, list[Row]] = field(default_factory=dict)  # Of a whole generator on one snapshot.
    file_rows: dict[Hashable, list[Row]] = field(default_factory=dict)
    parsed: dict[str, list[Any]] = field(default_factory=dict)  # By content id.


class Context(Struct):
    """Lasts for one expansion of one set."""

    appset: ApplicationSet
    syntax: Syntax
    side: Side
    settings: ArgoSettings
    targets: Targets
    given: GivenParameters
    git: GitMemo
    generate_child: "Callable[[Manifest, str, Context], list[Row]]"
    gaps: list[Unevaluated] = field(default_factory=list)  # Why there may be more rows than we know of.
    rows_made: int = 0

    def count(self, rows: int) -> None:
        self.rows_made += rows
        if self.rows_made > (limit := _ROWS_PER_APP * limits.GENERATED_APPS):
            raise Broken(f"its generators make more than the limit of {limit:,} sets of parameters between them")

    def switch(self, name: str, *, default: bool = False) -> bool:
        """An entry of argocd-cmd-params-cm. Argo CD takes its default for all but `true` and `false`."""
        return {"true": True, "false": False}.get(self.settings.params.get(name, "").lower(), default)


class Values:
    """A generator's `values`, which are templates over the generator's own parameters."""

    def __init__(self, generator: dict[str, Any], where: str, syntax: Syntax) -> None:
        self._written: dict[str, str] = generator.get("values", {})
        self._where = f"{where}.values"
        self._syntax = syntax
        self._renderers: dict[str, Renderer] = {}

    def added_to(self, parameters: Parameters) -> Parameters:
        if not self._written:
            return parameters
        # Compiled late, since Argo CD does not parse them until there are parameters.
        self._renderers = self._renderers or {
            key: Renderer(text, Leaf.TEXT, f"{self._where}.{key}", self._syntax) for key, text in self._written.items()
        }
        rendered = {key: renderer.render(parameters) for key, renderer in self._renderers.items()}
        return parameters | as_parameters(rendered, self._syntax)


def as_parameters(values: dict[str, str], syntax: Syntax) -> Parameters:
    if syntax.go and values:
        return {"values": StringMap(values)}
    return {f"values.{key}": value for key, value in values.items()}


def children_of(spec: Manifest, where: str) -> list[tuple[Manifest, str]]:
    """Of a matrix or merge, each with its path. The API server has not looked into a nested one, so we decode it."""
    children = []
    for index, child in enumerate(spec["generators"]):
        place = f"{where}.generators[{index}]"
        nested = {
            kind: unmarshal(child[kind], NESTED, f"{place}.{kind}") for kind in ("matrix", "merge") if kind in child
        }
        children.append((child | nested, place))
    return children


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
