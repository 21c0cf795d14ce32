"""Expands sets as their controller does over apps that exist: those keep the fields that a set leaves to others."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from argoplan.appset.expander import Expander
from argoplan.argocd.apps import Application, ApplicationSet
from argoplan.argocd.ignore_differences import Ignored
from argoplan.argocd.settings import ArgoSettings
from argoplan.engine.live.family import Family
from argoplan.git.side import Side
from argoplan.manifests.identity import ARGO_GROUP, ResourceKey
from argoplan.manifests.values import dig_list
from argoplan.model.evaluation import Expansion


class LiveExpander(Expander):
    def __init__(self, family: Family, given_parameters: Mapping[str, Any], on_private: Callable[[], None]) -> None:
        super().__init__(given_parameters, on_private)
        self._family = family
        self._kept: dict[int, Expansion] = {}  # Equal expansions must stay one object.

    def expand(self, appset: ApplicationSet, side: Side, settings: ArgoSettings) -> Expansion:
        expansion = super().expand(appset, side, settings)
        if id(expansion) not in self._kept:
            apps = tuple(self._keeping(app, appset, settings) for app in expansion.applications)
            self._kept[id(expansion)] = replace(expansion, applications=apps)
        return self._kept[id(expansion)]

    def _keeping(self, app: Application, appset: ApplicationSet, settings: ArgoSettings) -> Application:
        key = ResourceKey(ARGO_GROUP, "Application", app.namespace, app.name)
        ignored = Ignored.by_set(appset, app.name)
        paths = [
            ("metadata", field, str(name).strip())
            for field in ("labels", "annotations")
            for name in (
                *dig_list(appset.spec, "preservedFields", field),
                *settings.params.get(f"applicationsetcontroller.global.preserved.{field}", "").split(","),
            )
            if name
        ]
        if key not in self._family.objects or not (ignored.rules or paths):
            return app
        live = self._family.written(key)
        # A preserved entry that the live app lacks comes from the template, while an ignored one stays absent.
        manifest = Ignored(paths=paths).restored(ignored.kept(live, app.manifest), live)
        return Application(manifest, app.namespace)
