"""Small sets, and a side made of files in memory."""

from dataclasses import dataclass, field

from argoplan.appset.expander import Expander
from argoplan.argocd.apps import ApplicationSet
from argoplan.argocd.settings import IN_CLUSTER, ArgoSettings
from argoplan.errors import NotEvaluated
from argoplan.git.side import Checkout
from argoplan.git.snapshot import Snapshot, snapshot_of
from argoplan.manifests.load import load_first

URL = "https://git.example.com/acme/gitops.git"


@dataclass
class Side:
    snapshot: Snapshot
    pinned: dict = field(default_factory=dict)  # Other revisions of this repository.
    url = URL
    branch = "main"

    def is_ours(self, url):
        return url == URL

    def follows(self, url, revision):
        return url == URL and revision in ("", "HEAD", "main")

    def checkout(self, url, revision):
        if revision not in self.pinned:
            raise NotEvaluated(f"cannot reach {url}")
        return Checkout(self.pinned[revision].snapshot, revision)


def side(files=None, modes=None, **pinned):
    return Side(snapshot_of({path: text.encode() for path, text in (files or {}).items()}, modes), pinned)


def git(fields, revision="HEAD"):
    return f"{{git: {{repoURL: '{URL}', revision: {revision}, {fields}}}}}"


def elements(*written):
    return f"{{list: {{elements: [{', '.join(written)}]}}}}"


def matrix(*children):
    return f"{{matrix: {{generators: [{', '.join(children)}]}}}}"


def merge(key, *children):
    return f"{{merge: {{mergeKeys: [{key}], generators: [{', '.join(children)}]}}}}"


def appset(generators, name="{{.name}}", *, app=None, namespace="argocd", **spec):
    """`generators` is YAML, `app` adds to the template's spec, and `spec` to the set's."""
    template = {
        "metadata": {"name": name},
        "spec": {"project": "default", "destination": {"server": IN_CLUSTER.server}, **(app or {})},
    }
    spec = {"goTemplate": True, "generators": load_first(f"[{generators}]"), "template": template, **spec}
    return ApplicationSet({"kind": "ApplicationSet", "metadata": {"name": "shop"}, "spec": spec}, namespace)


def expand(one, files=None, *, given=None, **settings):
    return Expander(given or {}).expand(one, side(files), ArgoSettings(**settings))


def names(expansion):
    return [app.name for app in expansion.applications]
