"""Which versions of Argo CD make other apps or resources of an object than the version before them does.

It is told by the object's spec alone, and may name a version that turns out to make the same.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise

from argoplan.argocd.apps import Application, ApplicationSet, generators_in, generators_of_kind
from argoplan.argocd.globs import has_wildcard
from argoplan.argocd.schema import application_set_spec
from argoplan.argocd.versions import NEWEST, OLDEST, RELEASES, Feature, Version, since
from argoplan.errors import Broken
from argoplan.manifests.values import canonical, dig_list, dig_texts


def of_app(app: Application) -> Iterator[Version]:
    yield from _where_it_changes(lambda version: app.read_by(version).sources)
    if any(has_wildcard(path) for source in app.sources for path in dig_texts(source, "helm", "valueFiles")):
        yield since(Feature.VALUE_FILE_GLOBS)
    if "ARGOCD_APP_PROJECT_NAME" in app.content:
        yield since(Feature.PROJECT_VARIABLE)


def of_template(appset: ApplicationSet) -> Iterator[Version]:
    return of_app(Application(appset.template, appset.namespace))


def of_generators(appset: ApplicationSet) -> Iterator[Version]:
    with suppress(Broken):
        yield from _where_it_changes(lambda version: application_set_spec(appset.manifest, version))
    selectors = canonical(generators_of_kind(appset, "selector"))  # It stands beside its generator, as one would.
    if appset.spec.get("goTemplate") and ('"values.' in selectors or '"metadata.' in selectors):
        yield since(Feature.SELECT_BY_STRING_MAPS)
    seconds = (entry for matrix in generators_of_kind(appset, "matrix") for entry in dig_list(matrix, "generators")[1:])
    if any("{{" in canonical(each.spec.get("values")) for entry in seconds for each in generators_in(entry)):
        yield from map(since, (Feature.VALUES_SEE_OWN_GENERATOR, Feature.VALUES_SEE_BOTH_GENERATORS))


def _where_it_changes(read: Callable[[Version], object]) -> Iterator[Version]:
    if read(OLDEST) != read(NEWEST):
        yield from (version for before, version in pairwise(RELEASES) if read(before) != read(version))
