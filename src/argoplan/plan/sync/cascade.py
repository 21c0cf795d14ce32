"""What becomes of the resources of an Application that is deleted. Its sync policy plays no part."""

from collections.abc import Callable, Collection

from argoplan.manifests.identity import ARGO_GROUP, Resource, ResourceKey
from argoplan.model.risks import When
from argoplan.plan.sync import options
from argoplan.plan.sync.fate import Disposition, later, left
from argoplan.plan.sync.projects import Permits

_REASON = "its app is deleted and has the resources finalizer, prune or not"


def spared(resource: Resource, permits: Permits) -> Disposition | None:
    if not options.cascades(permits.app):
        return left("its app has no resources finalizer")
    if forbidden := permits.forbids(resource.key):
        return left(forbidden)
    if options.is_crd(resource.key):
        return left("Argo CD never deletes a CRD with its app")
    if options.is_owned(resource):
        return left("it has an owner reference")
    if "keep" in options.listed(resource, "helm.sh/resource-policy"):
        return left("it is annotated helm.sh/resource-policy: keep")
    source = options.option_source(resource, permits.app, "Delete", "false")
    return left(source) if source else None


def stall(resources: Collection[Resource], permits: Permits) -> Disposition | None:
    """Why the app stays terminating, and deletes none of its resources."""
    app = permits.app
    if not options.cascades(app):
        return None
    for resource in resources:
        if resource.key == (ARGO_GROUP, "Application", app.namespace, app.name):
            # A cascade waits for those of its resources that are terminating, and this one is the app.
            return later(_REASON, f"someone to step in, since {app.name} manages itself")
        for name in ("Delete", "Prune"):
            if options.option_source(resource, app, name, "confirm") and not spared(resource, permits):
                return later(_REASON, f"a confirmation ({name}=confirm on {options.title(resource.key)})")
    return None


def run(
    resources: Collection[Resource], permits: Permits, remedy: str, lingers: Callable[[ResourceKey], bool]
) -> dict[ResourceKey, Disposition]:
    """The highest wave goes first, and each waits until the one before is gone."""
    deleted = Disposition(When.MERGE, _REASON, remedy).after(stall(resources, permits))
    fates = {resource.key: spared(resource, permits) or deleted for resource in resources}
    going = [resource for resource in resources if fates[resource.key].when is When.MERGE]
    if stuck := max((resource for resource in going if lingers(resource.key)), key=options.wave, default=None):
        waiting = later(_REASON, f"{options.title(stuck.key)} to go", remedy)
        fates |= {resource.key: waiting for resource in going if options.wave(resource) < options.wave(stuck)}
    return fates
