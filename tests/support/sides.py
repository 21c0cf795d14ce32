"""Two walks made by hand from rendered manifests, for tests of the comparison and the reports."""

from argoplan.argocd.apps import Application
from argoplan.argocd.settings import ArgoSettings
from argoplan.config.options import Config
from argoplan.manifests.identity import Resource, ResourceKey, group_of
from argoplan.manifests.values import digest
from argoplan.model.evaluation import Inputs, Rendered
from argoplan.model.plan import Plan
from argoplan.model.secrets import NONE_WRITTEN
from argoplan.model.tree import AppNode, AppTree, Change, Place
from argoplan.plan.diff.compare import compare
from argoplan.plan.redaction.teaching import redactor_for


def thing(name="w", kind="Widget", **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}} | fields


def app(name, *manifests, state=None, unread=(), **spec):
    spec = {"destination": {"name": "eu", "namespace": name}, "source": {"path": name}} | spec
    manifest = thing(name, "Application", apiVersion="argoproj.io/v1alpha1", spec=spec)
    keyed = {ResourceKey(group_of(item), item["kind"], name, item["metadata"]["name"]): item for item in manifests}
    rendered = Rendered({key: Resource(key, item) for key, item in keyed.items()}, unread=unread)
    inputs = Inputs(digest([manifest, manifests, unread]), frozenset({name}))
    place = Place(name, None, "argocd", "")
    return AppNode(place, Application(manifest, "argocd"), ArgoSettings(), inputs, state or rendered)


def plan_of(base, head, files=(), **config):
    walks = (AppTree({}, {node.place.id: node for node in side}, {}) for side in (base, head))
    change, config = Change(*walks, frozenset(files)), Config(**config)
    changes = compare(change, config, redactor_for(change, config, NONE_WRITTEN))
    return Plan(changes.applications, changes.roots)
