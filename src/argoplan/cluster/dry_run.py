"""Does to a throwaway API server what a sync would: creates the base's object, and then applies the head's."""

import ipaddress
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count, groupby

from argoplan.cluster import client_side
from argoplan.cluster.control_plane import ControlPlane, Reply, segment
from argoplan.cluster.refusals import ignored_fields, verdict_of
from argoplan.manifests.crds import served_versions, serves
from argoplan.manifests.identity import group_of
from argoplan.manifests.values import Manifest, canonical, dig, dig_list, dig_map, dig_text
from argoplan.model.dry_runs import DryRun, Method, Verdict
from argoplan.model.notes import Code, note

_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_ADMISSION = "admissionregistration.k8s.io"
_MERGE_PATCH = {"Content-Type": "application/merge-patch+json"}
# Stored, these would make the server call out, would bear on other dry runs, or could not be removed again.
_UNSTORED_GROUPS = (_ADMISSION, "apiregistration.k8s.io", "flowcontrol.apiserver.k8s.io")
_UNSTORED_KINDS = ("Namespace", "ServiceCIDR", "IPAddress")
_OF_ANOTHER_CLUSTER = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid")
_INDEX = re.compile(r"\[\d+\]")


class DryRunner:
    """Each dry run leaves the server as it found it."""

    def __init__(self, plane: ControlPlane) -> None:
        self._plane = plane
        self._users = (f"argocd-{number}" for number in count())
        self._marks = (f"schema-{number}-" for number in count())
        self._as_argo: dict[str, str] = {}  # The policies that are loaded hold for this user alone.
        self._namespaces: dict[str, Mapping[str, str]] = {}

    def verdicts(self, runs: Sequence[DryRun]) -> Iterator[tuple[DryRun, Verdict]]:
        for alike in _by_policies(runs):
            with self._policies(alike):
                for _, group in groupby(sorted(alike, key=_definition), _definition):
                    yield from self._of_one_kind(list(group))

    def _of_one_kind(self, runs: list[DryRun]) -> Iterator[tuple[DryRun, Verdict]]:
        first = runs[0]
        with ExitStack() as stack:
            if first.crd:
                made = stack.enter_context(self._stored(_CRDS, _one_version(first.crd, first.target), Method.REPLACE))
                if not made.ok:
                    yield from ((run, Verdict(unknown=note(Code.UNCHECKED_NO_CRD, _kind(run)))) for run in runs)
                    return
            yield from ((run, self._verdict(run)) for run in runs)

    def _verdict(self, run: DryRun) -> Verdict:
        namespace = run.namespace
        if run.namespace_labels and not run.policies:
            # The server would notice a relabelled namespace only after a while, so each set of labels gets its own.
            namespace = f"labels-{run.key[:16]}"
        if _kind(run) == "Pod" and not run.policies:
            self._label(namespace, run.namespace_labels)
        base, target = _prepared(run)
        path = self._plane.collection(target, namespace, run.crd)
        base_path = base and self._plane.collection(base, namespace, run.crd)
        if path is None:
            return Verdict(unknown=note(Code.UNCHECKED_NOT_SERVED, _kind(run)))
        with ExitStack() as stack:
            if run.node_ports:
                stack.enter_context(self._stored("/api/v1/namespaces/default/services", _holder(run), Method.REPLACE))
            anew = run.anew or group_of(target) in _UNSTORED_GROUPS or (not run.crd and _kind(run) in _UNSTORED_KINDS)
            before = None
            if base and base_path:
                before = self._create_base(stack, base_path, base, run, dry=anew)
            if base and before and before.ok and not anew:
                reply = self._update(path, base, target, run)
            elif _is_service(target):
                reply = stack.enter_context(self._stored(path, target, run.method, self._as_argo))
            else:
                reply = self._create(path, target, run.method, self._as_argo)
        if base and base_path and before and before.ok and run.policies and not reply.ok:
            before = self._create(base_path, base, run.base_method, self._as_argo)
        if base and not (before and before.ok) and not (anew and reply.ok):
            return Verdict(unknown=note(Code.UNCHECKED_BASE_REFUSED))
        if not reply.ok:
            return verdict_of(reply)
        old = {_INDEX.sub("", field) for field in ignored_fields(before)} if before else set()
        return Verdict(ignored=tuple(field for field in ignored_fields(reply) if _INDEX.sub("", field) not in old))

    def _create_base(self, stack: ExitStack, path: str, base: Manifest, run: DryRun, *, dry: bool) -> Reply:
        def create() -> Reply:
            if dry:
                return self._create(path, base, run.base_method)
            return stack.enter_context(self._stored(path, base, run.base_method))

        reply = create()
        old, new = run.base_crd or {}, run.crd or {}
        if not reply.ok and serves(old, base) and serves(new, base) and self._redefine(old, path, base):
            reply = create()
            self._redefine(new, path, base)
        return reply

    def _redefine(self, crd: Manifest, path: str, manifest: Manifest) -> bool:
        """Gives the stored CRD the schema of `crd`. A warning that comes with it shows when the server has read it."""
        plane, mark = self._plane, next(self._marks)
        marked = {"deprecated": True, "deprecationWarning": mark}
        versions = [item | marked for item in _one_version(crd, manifest)["spec"]["versions"]]
        if not plane.call("PATCH", _at(_CRDS, crd), {"spec": {"versions": versions}}, _MERGE_PATCH).ok:
            return False
        plane.wait("redefine a CRD", lambda: mark in str(plane.call("GET", path).warnings))
        return True

    def _create(
        self, path: str, manifest: Manifest, method: Method, user: Mapping[str, str] | None = None, *, dry: bool = True
    ) -> Reply:
        if method is Method.SERVER_SIDE:
            return self._apply(path, manifest, user or {}, dry=dry)
        body = client_side.annotated(manifest) if method is Method.CLIENT_SIDE else manifest
        return self._plane.call("POST", path + _query(dry=dry), body, user)

    def _apply(self, path: str, manifest: Manifest, user: Mapping[str, str], *, dry: bool) -> Reply:
        headers = {"Content-Type": "application/apply-patch+yaml", **user}
        return self._plane.call("PATCH", f"{_at(path, manifest)}{_query(dry=dry)}&force=true", manifest, headers)

    def _update(self, path: str, base: Manifest, target: Manifest, run: DryRun) -> Reply:
        dry = not _is_service(target)  # A dry run does not check the range of a node port.
        if run.method is Method.SERVER_SIDE:
            return self._apply(path, target, self._as_argo, dry=dry)
        for _ in range(5):  # The server's own controllers write the status of a CRD.
            live = self._plane.call("GET", _at(path, target)).body
            if run.method is Method.REPLACE:
                body = _with_metadata(target, resourceVersion=dig(live, "metadata", "resourceVersion"))
            else:
                applied = base if run.base_method is Method.CLIENT_SIDE else {}
                body = client_side.merged(live, applied, client_side.annotated(target), is_builtin=not run.crd)
            reply = self._plane.call("PUT", _at(path, target) + _query(dry=dry), body, self._as_argo)
            if reply.status != 409:
                break
        return reply

    @contextmanager
    def _stored(
        self, path: str, manifest: Manifest, method: Method, user: Mapping[str, str] | None = None
    ) -> Iterator[Reply]:
        """The object, in the state that a cluster's controllers would soon give it."""
        plane, own = self._plane, _at(path, manifest)
        made = self._create(path, _with_metadata(manifest, finalizers=None), method, user, dry=False)
        if not made.ok:
            yield made
            return
        served = self._establish(own, made.body) if path == _CRDS else None
        if path.startswith("/api/") and manifest["kind"] == "PersistentVolumeClaim":
            bound = {"phase": "Bound", "capacity": dig(made.body, "spec", "resources", "requests")}
            plane.call("PATCH", f"{own}/status", {"status": bound}, _MERGE_PATCH)
        yield made
        plane.call("DELETE", f"{own}?propagationPolicy=Background&gracePeriodSeconds=0")
        if path == _CRDS:
            plane.call("PATCH", own, {"metadata": {"finalizers": None}}, _MERGE_PATCH)
            plane.wait("remove a CRD", lambda: not any(plane.call("GET", it).ok for it in (own, served or own)))

    def _establish(self, own: str, crd: Manifest) -> str | None:
        """Returns a path that it serves."""
        plane = self._plane

        def is_settled() -> bool:
            conditions = dig_list(plane.call("GET", own).body, "status", "conditions")
            states = {item["type"]: item["status"] for item in conditions}
            return states.get("Established") == "True" or states.get("NamesAccepted") == "False"

        plane.wait("establish a CRD", is_settled)
        # For five seconds after that, the server holds every creation back for two.
        conditions = dig_list(plane.call("GET", own).body, "status", "conditions")
        aged = [item | {"lastTransitionTime": "2020-01-01T00:00:00Z"} for item in conditions]
        plane.call("PATCH", f"{own}/status", {"status": {"conditions": aged}}, _MERGE_PATCH)
        spec, versions = crd["spec"], served_versions(crd)
        if not versions or not any((item["type"], item["status"]) == ("Established", "True") for item in aged):
            return None
        served = f"/apis/{spec['group']}/{versions[0]}/{spec['names']['plural']}"
        plane.wait("serve a CRD", lambda: plane.call("GET", served).status != 404)
        return served

    @contextmanager
    def _policies(self, runs: Sequence[DryRun]) -> Iterator[None]:
        plane, user = self._plane, next(self._users)
        self._as_argo = {"Impersonate-User": user, "Impersonate-Group": "system:masters"}
        with ExitStack() as stack:

            def store(manifest: Manifest) -> bool:
                path = plane.collection(manifest, dig_text(manifest, "metadata", "namespace"))
                return bool(
                    path and stack.enter_context(self._stored(path, _only_for(user, manifest), Method.REPLACE)).ok
                )

            if policies := runs[0].policies:
                for run in runs:
                    self._label(run.namespace, run.namespace_labels)
                for manifest in policies:
                    store(_without_history(manifest))
                # The server reads policies in the background. Once it enforces the last, it has the others too.
                if all(map(store, _last_policy(user))):
                    path, probe = (
                        "/api/v1/namespaces/default/podtemplates",
                        {"metadata": {"name": user}, "template": _POD},
                    )
                    plane.wait(
                        "load the admission policies",
                        lambda: (
                            user in dig_text(self._create(path, probe, Method.REPLACE, self._as_argo).body, "message")
                        ),
                    )
            yield

    def _label(self, namespace: str, labels: Mapping[str, str]) -> None:
        if namespace and self._namespaces.get(namespace) != labels:
            self._namespaces[namespace] = labels
            manifest = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace, "labels": labels}}
            self._apply("/api/v1/namespaces", manifest, {}, dry=False)


_POD = {"spec": {"containers": [{"name": "main", "image": "image"}]}}


def _by_policies(runs: Sequence[DryRun]) -> Iterator[list[DryRun]]:
    """Groups that can share one state of the server: the same policies, and one set of labels for each namespace."""
    groups: dict[str, list[tuple[dict[str, Mapping[str, str]], list[DryRun]]]] = {}
    for run in runs:
        alike = groups.setdefault(canonical(run.policies), [])
        labels = run.namespace_labels if run.policies else {}
        group = next((it for it in alike if it[0].setdefault(run.namespace, labels) == labels), None)
        if group:
            group[1].append(run)
        else:
            alike.append(({run.namespace: labels}, [run]))
    return (members for alike in groups.values() for _, members in alike)


def _definition(run: DryRun) -> str:
    return dig_text(run.target, "apiVersion") + canonical(run.crd) if run.crd else ""


def _only_for(user: str, manifest: Manifest) -> Manifest:
    """A live object is there whatever a policy thinks of it, so the base's is created by a user who is exempt."""
    if manifest["kind"] != "ValidatingAdmissionPolicy":
        return manifest
    own = {"name": "argoplan-user", "expression": f"request.userInfo.username == '{user}'"}
    conditions = [own, *dig_list(manifest, "spec", "matchConditions")]
    return manifest | {"spec": dig_map(manifest, "spec") | {"matchConditions": conditions}}


def _last_policy(name: str) -> list[Manifest]:
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["podtemplates"]}
    match = {"resourceRules": [rule | {"resourceNames": [name]}]}
    specs = {
        "ValidatingAdmissionPolicy": {"matchConstraints": match, "validations": [{"expression": "false"}]},
        "ValidatingAdmissionPolicyBinding": {"policyName": name, "validationActions": ["Deny"]},
    }
    return [
        {"apiVersion": f"{_ADMISSION}/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}
        for kind, spec in specs.items()
    ]


def _one_version(crd: Manifest, target: Manifest) -> Manifest:
    """With only the target's version, nothing needs converting."""
    wanted = dig_text(target, "apiVersion").rpartition("/")[2]
    versions = [it | {"storage": True} for it in dig_list(crd, "spec", "versions") if dig(it, "name") == wanted]
    crd = _without_conversion(_without_history(crd))
    return crd | {"spec": crd["spec"] | {"versions": versions}}


def _without_conversion(crd: Manifest) -> Manifest:
    return crd | {"spec": {name: value for name, value in dig_map(crd, "spec").items() if name != "conversion"}}


def _without_history(manifest: Manifest) -> Manifest:
    """A manifest that was saved from a cluster has that cluster's notes in it."""
    return _with_metadata(manifest, **dict.fromkeys(_OF_ANOTHER_CLUSTER))


def _prepared(run: DryRun) -> tuple[Manifest | None, Manifest]:
    addresses: dict[str, str] = {}

    def prepared(manifest: Manifest) -> Manifest:
        # The path has the namespace, and Argo CD itself names a hook that has only a generateName.
        name = dig(manifest, "metadata", "name") or dig_text(manifest, "metadata", "generateName") + "0"
        manifest = _with_metadata(_without_history(manifest), namespace=None, name=name)
        if group_of(manifest) == "apiextensions.k8s.io":
            return _without_conversion(manifest)
        return _in_our_range(manifest, addresses) if _is_service(manifest) else manifest

    base, target = run.base and prepared(run.base), prepared(run.target)
    if base and _is_service(target) and addresses and not dig(base, "spec", "clusterIP"):
        # Whoever writes down the address of a running Service has most likely looked it up.
        pinned = {name: value for name, value in dig_map(target, "spec").items() if name.startswith("clusterIP")}
        base = base | {"spec": dig_map(base, "spec") | pinned}
    return base, target


def _in_our_range(service: Manifest, addresses: dict[str, str]) -> Manifest:
    """Git does not show a cluster's range of Service addresses."""

    def ours(address: object) -> object:
        try:
            prefix = "10.96.0." if ipaddress.ip_address(str(address)).version == 4 else "fd00::"
        except ValueError:
            return address
        return addresses.setdefault(str(address), f"{prefix}{10 + len(addresses)}")

    spec = dict(dig_map(service, "spec"))
    if spec.get("clusterIP"):
        spec["clusterIP"] = ours(spec["clusterIP"])
    if dig_list(spec, "clusterIPs"):
        spec["clusterIPs"] = list(map(ours, spec["clusterIPs"]))
    return service | {"spec": spec} if spec else service


def _holder(run: DryRun) -> Manifest:
    ports = [{"name": f"port-{port}", "port": port, "nodePort": port} for port in run.node_ports]
    metadata = {"name": f"holder-{run.key[:16]}"}
    return {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"type": "NodePort", "ports": ports}}


def _with_metadata(manifest: Manifest, **fields: object) -> Manifest:
    """None removes a field."""
    metadata = dig_map(manifest, "metadata") | fields
    return manifest | {"metadata": {key: value for key, value in metadata.items() if value is not None}}


def _is_service(manifest: Manifest) -> bool:
    return (manifest.get("apiVersion"), manifest.get("kind")) == ("v1", "Service")


def _kind(run: DryRun) -> str:
    return dig_text(run.target, "kind")


def _at(path: str, manifest: Manifest) -> str:
    return f"{path}/{segment(dig_text(manifest, 'metadata', 'name'))}"


def _query(*, dry: bool) -> str:
    return "?fieldManager=argocd-controller&fieldValidation=Warn" + ("&dryRun=All" if dry else "")
