"""A root is what someone applies to Argo CD's cluster by hand: a manifest file, a Kustomize folder or a chart."""

import re
from collections.abc import Callable
from contextlib import suppress
from enum import Enum

from msgspec import Struct
from msgspec.structs import replace

from argoplan import limits
from argoplan.argocd.apps import APP_KINDS, Application
from argoplan.argocd.settings import IN_CLUSTER
from argoplan.discovery.kustomizations import kustomization_file, read_kustomization
from argoplan.discovery.settings import is_setting
from argoplan.discovery.survey import survey
from argoplan.errors import Broken, NotEvaluated
from argoplan.git.side import Side
from argoplan.git.snapshot import Snapshot, known_content
from argoplan.git.urls import without_credentials
from argoplan.manifests.identity import ARGO_GROUP, is_argo
from argoplan.manifests.load import load_documents
from argoplan.manifests.split import iter_manifests, unwrap_lists
from argoplan.manifests.values import Document, Manifest, dig_text
from argoplan.model.evaluation import Failed, Inputs, Output, Unevaluated
from argoplan.model.paths import join, reachable

Render = Callable[[Application], tuple[Inputs, Output | Failed | Unevaluated]]

_NAMESPACE = "argocd"
_RELEASE_NAME_LENGTH = 53


class RootKind(Enum):
    FILE = "file"
    KUSTOMIZATION = "kustomization"
    CHART = "chart"


class Root(Struct, frozen=True):
    kind: RootKind
    location: str  # The file or folder; "" is the top of the repository.
    values: tuple[str, ...] = ()  # A chart's values files, relative to the chart.
    group: str = ""  # Roots of one group share Argo CD's settings. Every group shares those of the group "".
    url: str = ""  # Of another repository that holds it. It is then the same on both sides.
    revision: str = ""

    @property
    def path(self) -> str:
        """As a user would write it after --root."""
        path = (self.location or ".") + (f":{','.join(self.values)}" if self.values else "")
        ref = f"?ref={self.revision}" if self.revision else ""
        return f"{without_credentials(self.url)}//{path}{ref}" if self.url else path

    @property
    def value_files(self) -> tuple[str, ...]:
        return tuple(join(self.location, name) for name in self.values)


class RootContent(Struct, frozen=True):
    """With both documents and a problem it is partial: the documents are what could be read of its parts."""

    documents: tuple[Document, ...] = ()
    paths: frozenset[str] = frozenset()  # What it reads, as in Inputs.
    problem: Failed | Unevaluated | None = None
    fingerprint: str = ""
    volatile: bool = False  # As in Output.
    salted: bool = False


def read_root(root: Root, side: Side, render: Render) -> RootContent:
    if root.url:
        return _read_elsewhere(root, side, render)
    snapshot = side.snapshot
    if root.kind is RootKind.FILE:
        try:
            return RootContent(read_manifests(snapshot, root.location), _paths(root, snapshot))
        except Broken as error:
            problem: Failed | Unevaluated = Failed(error.message, error.file or root.location, error.line)
        except NotEvaluated as error:
            problem = Unevaluated(error.message, error.setting)
        return RootContent((), _paths(root, snapshot), problem)
    inputs, result = render(_as_application(root, side))
    if isinstance(result, Output):
        return RootContent(result.documents, inputs.paths, None, inputs.fingerprint, result.volatile, result.salted)
    parts = _parts(root.location, side, render, {root.location}) if root.kind is RootKind.KUSTOMIZATION else []
    if parts:
        partial = ". Its local resources were read one by one, without its patches, so the result is partial."
        result = replace(result, message=result.message.rstrip(".") + partial)
    return RootContent(tuple(parts), _paths(root, snapshot) | inputs.paths - {""}, result)


def _read_elsewhere(root: Root, side: Side, render: Render) -> RootContent:
    """Its files are none of ours, so neither its objects nor its faults name one."""
    try:
        if root.kind is RootKind.FILE:
            found = read_manifests(side.checkout(root.url, root.revision).snapshot, root.location)
        elif isinstance(result := render(_as_application(root, side))[1], Output):
            found = result.documents
        else:
            return RootContent(problem=Failed(result.message) if isinstance(result, Failed) else result)
    except Broken as error:
        return RootContent(problem=Failed(error.message))
    except NotEvaluated as error:
        return RootContent(problem=Unevaluated(error.message, error.setting))
    return RootContent(tuple(Document(document.value) for document in found))


def read_manifests(snapshot: Snapshot, path: str) -> tuple[Document, ...]:
    """Nothing, for a file that holds no manifest at all. Raises Broken for one that `kubectl apply` refuses."""
    data = snapshot.read(path)
    if data is None:
        raise Broken(f"{path} is not a file", file=path)
    try:
        documents = unwrap_lists(iter_manifests(known_content(path, data), file=path))
    except Broken as error:
        with suppress(Broken):
            if not any(_is_meant_as_manifest(document.value) for document in load_documents(data, file=path)):
                return ()
        raise error from None
    for document in documents:
        if not dig_text(document.value, "apiVersion") and _is_meant_as_manifest(document.value):
            raise Broken("a manifest has no apiVersion", file=path, line=document.line)
    return tuple(document for document in documents if dig_text(document.value, "apiVersion"))


def _is_meant_as_manifest(value: object) -> bool:
    return isinstance(value, dict) and len(value.keys() & {"apiVersion", "kind", "metadata"}) > 1


def _as_application(root: Root, side: Side) -> Application:
    folder = re.sub("[^a-z0-9]+", "-", root.location.rpartition("/")[2].lower())
    name = folder[:_RELEASE_NAME_LENGTH].strip("-") or "root"
    url, revision = (root.url, root.revision) if root.url else (side.url, side.branch)
    source: Manifest = {"repoURL": url, "targetRevision": revision, "path": root.location or "."}
    if root.kind is RootKind.CHART:
        source["helm"] = {"valueFiles": list(root.values)}
    else:
        source["kustomize"] = {}
    destination = {"server": IN_CLUSTER.server, "namespace": _NAMESPACE}
    manifest = {
        "apiVersion": f"{ARGO_GROUP}/v1alpha1",
        "kind": "Application",
        "metadata": {"name": name, "namespace": _NAMESPACE},
        "spec": {"project": "default", "destination": destination, "source": source},
    }
    return Application(manifest, _NAMESPACE)


def _parts(folder: str, side: Side, render: Render, seen: set[str], depth: int = 0) -> list[Document]:
    """Argo CD's objects in the local resources of a kustomization that cannot be built, without its patches."""
    snapshot = side.snapshot
    documents: list[Document] = []
    for path in read_kustomization(snapshot, folder).resources:
        is_folder = snapshot.is_folder(path)
        reached = _reached(snapshot, path) if is_folder else {path}
        if path in seen or survey(snapshot).argo_files.isdisjoint(reached):
            continue
        seen.add(path)
        if not is_folder:
            with suppress(Broken, NotEvaluated):
                documents += read_manifests(snapshot, path)
        elif isinstance(result := render(_as_application(Root(RootKind.KUSTOMIZATION, path), side))[1], Output):
            documents += result.documents
        elif depth < limits.APP_DEPTH:
            documents += _parts(path, side, render, seen, depth + 1)
    return [document for document in documents if is_argo(document.value, *APP_KINDS) or is_setting(document.value)]


def _reached(snapshot: Snapshot, folder: str) -> set[str]:
    """The files that a kustomization reads, and the folders of its charts."""

    def references(path: str) -> frozenset[str]:
        return read_kustomization(snapshot, path).references if kustomization_file(snapshot, path) else frozenset()

    return {kustomization_file(snapshot, path) or path for path in {folder} | reachable([folder], references)}


def _paths(root: Root, snapshot: Snapshot) -> frozenset[str]:
    """Where no render lists them. All of a folder counts, as a file that is missing from it may be the fault."""
    paths = {root.location, *root.value_files}
    if root.kind is RootKind.KUSTOMIZATION:
        paths |= _reached(snapshot, root.location)
    with suppress(Broken):
        paths.add(snapshot.resolve(root.location).path)
    return frozenset(paths)
