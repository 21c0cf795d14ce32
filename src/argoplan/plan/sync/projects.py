"""What an app's project permits it, and which version of the project is live after the merge."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from argoplan.argocd.apps import Application, Destination
from argoplan.argocd.projects import ProjectRules, SyncWindow
from argoplan.argocd.settings import ArgoSettings, Cluster
from argoplan.manifests.identity import ResourceKey
from argoplan.manifests.values import dig_text
from argoplan.model.notes import Code, Note, note
from argoplan.model.tree import AppNode
from argoplan.plan.index import PlanIndex, knows_scope
from argoplan.plan.sync.disposition import Disposition, left


class Permits(Struct, frozen=True):
    """One project, as it bears on one app."""

    app: Application
    rules: ProjectRules | None  # None: nothing declares the project, so it permits everything.
    cluster: Cluster | None  # None: nothing declares it, so we know only the name or the server that the app gives.
    windows: tuple[SyncWindow, ...]  # Those that name the app.
    missing: bool  # The project is known not to exist.

    @classmethod
    def of(cls, app: Application, settings: ArgoSettings, before: ArgoSettings | None = None) -> "Permits":
        """A project that only the settings `before` declare is gone, even if the world is not closed."""
        cluster = settings.cluster_of(app.destination)
        if project := settings.project(app.project):
            return cls(app, project.rules, cluster, tuple(it for it in project.windows if it.names(app)), False)
        listed = settings.closed_world or (before is not None and app.project in before.projects)
        return cls(app, None, cluster, (), listed and app.project != "default")

    def refusals(self, settings: ArgoSettings) -> Iterator[Note]:
        """Why Argo CD takes the app's spec to be invalid, and starts no sync."""
        app, destination = self.app, self.app.destination
        if destination.server and destination.name:
            yield note(Code.NAME_AND_SERVER)
        elif settings.closed_world and settings.cluster_of(destination) is None:
            yield note(Code.CLUSTER_MISSING, destination.server or destination.name)
        elif self.missing:
            yield note(Code.PROJECT_MISSING, app.project)
        elif self.rules:
            if not all(map(self.rules.permits_source, _urls(app))):
                yield note(Code.SOURCE_FORBIDDEN, app.project)
            if not self._permits_namespace(self.rules, destination.namespace):
                yield note(Code.DESTINATION_FORBIDDEN, app.project)

    def forbids(self, key: ResourceKey) -> Note | None:
        """Why the app may not touch the resource."""
        if self.rules and not self.rules.permits_kind(key):
            return note(Code.KIND_FORBIDDEN, self.app.project)
        if self.rules and key.namespace and not self._permits_namespace(self.rules, key.namespace):
            return note(Code.NAMESPACE_FORBIDDEN, self.app.project)
        return None

    def rules_out(self, key: ResourceKey, settings: ArgoSettings) -> bool:
        """Whether it forbids the resource, whatever Argo CD has that the repository does not show."""
        if self.rules is None or not knows_scope(key, settings):
            return False
        if settings.closed_world:
            return self.forbids(key) is not None
        rules = self.rules.widest()
        return replace(self, rules=rules).forbids(key) is not None if self.cluster else not rules.permits_kind(key)

    def _permits_namespace(self, rules: ProjectRules, namespace: str) -> bool:
        if self.cluster and rules.own_clusters_only and self.cluster.project != self.app.project:
            return False
        cluster = self.cluster or self.app.destination
        return rules.permits_destination(Destination(cluster.server, cluster.name, namespace))


class Protection(Struct, frozen=True):
    """What its project keeps an app from deleting. That takes a ban which holds both before and after the merge."""

    before: Permits
    after: Permits
    settings: ArgoSettings  # The base's.

    def spares(self, key: ResourceKey) -> Disposition | None:
        why = self.after.forbids(key)
        return left(why.code, *why.args) if why and self.before.rules_out(key, self.settings) else None

    def doubted(self, key: ResourceKey, found: Disposition) -> Disposition:
        """For a resource that it does not spare."""
        before, after = self.before.forbids(key), self.after.forbids(key)
        if after:
            return found.maybe(Code.MAY_BE_PERMITTED if before else Code.MAY_BE_FORBIDDEN, self.after.app.project)
        return found


def with_unseen_repositories(index: PlanIndex, node: AppNode, permits: Permits) -> Permits:
    """The base is taken to be synced, so a repository that it uses and the project does not list is scoped to that."""
    rules, project = permits.rules, node.app.project
    if rules is None or node.settings.closed_world or all(map(rules.permits_source, _urls(node.app))):
        return permits
    home = index.home(node)
    unseen = {
        url
        for other in index.base.apps.values()
        if other.app.project == project and index.home(other) == home and (old := other.settings.project(project))
        for url in _urls(other.app)
        if not old.rules.permits_source(url)
    }
    return replace(permits, rules=replace(rules, sources=(*rules.sources, *sorted(unseen))))


def _urls(app: Application) -> list[str]:
    return [dig_text(source, "repoURL") for source in app.sources]


def is_edited(base: AppNode, node: AppNode) -> bool:
    """Whether the change edits what the app's project permits."""
    old, new = (side.settings.project(node.app.project) for side in (base, node))
    return (old and old.rules) != (new and new.rules)


def awaited(index: PlanIndex, base: AppNode, name: str, settings: ArgoSettings) -> Note | None:
    """What has to happen before the project's version in `settings` is the live one."""
    old, new = base.settings.projects.get(name), settings.projects.get(name)
    if old is None or (new and old.rules == new.rules):
        return None
    holders = [app for app, item in index.settings_held(base, "AppProject") if item.key.name == name]
    holder = index.head.apps.get(holders[-1].id, holders[-1]).app if holders else None
    if new is None and (holder is None or not holder.sync_policy.prune or old.has_finalizer):
        return note(Code.WAIT_PROJECT, name)
    return note(Code.WAIT_MANUAL_SYNC, holder.name) if holder and not holder.automated else None
