"""Puts one object's apply as a question to the API server, unless the answer is plain, and judges what it says."""

import re

from msgspec.structs import replace

from argoplan.argocd.sync_options import is_applied
from argoplan.lazy import cached_property
from argoplan.manifests import kinds, merge_keys
from argoplan.manifests.identity import ARGO_GROUP, Resource
from argoplan.manifests.values import Manifest, canonical, same
from argoplan.model.dry_runs import DryRun, Method, Refusal, Verdict
from argoplan.model.evaluation import Rendered
from argoplan.model.notes import Code, note
from argoplan.model.tree import AppNode
from argoplan.plan.index import PlanIndex
from argoplan.plan.sync import invalid, shapes
from argoplan.plan.sync.admission import Admission, is_policy

ACCEPTED = Verdict()
TURNED_OFF = Verdict(unknown=note(Code.UNCHECKED_TURNED_OFF))
# What a plugin or a controller that we do not run may fill in.
_STAND_IN = re.compile(r"<(?!no value>|nil>)[\w:/#.|@ -]{3,200}>|\$\{[^}]{1,200}\}|\$\([^)]{1,200}\)|ENC\[")


class Questions:
    """Those of one sync."""

    def __init__(self, index: PlanIndex, admission: Admission, node: AppNode) -> None:
        self._index, self._admission, self._node = index, admission, node
        self._kube_version = kube_version(node)

    def verdict(
        self,
        base: Resource | None,
        target: Resource,
        method: Method,
        base_method: Method,
        *,
        anew: bool = False,
        crd: Manifest | None = None,
    ) -> Verdict:
        """With `anew`, the base's object is gone when the target is applied. `crd` stands in for the head's."""
        index, key, old, new = self._index, target.key, base.manifest if base else None, target.manifest
        if key.group == ARGO_GROUP and kinds.is_builtin(ARGO_GROUP, key.kind):
            why = invalid.introduced(base, target)
            return Verdict(Refusal(why)) if why else ACCEPTED
        policies: tuple[Manifest, ...] = ()
        if index.policy_paths or self._own_policies:
            policies = self._admission.policies(self._node, self._own_policies, key)
        may_shape = not policies and shapes.is_valid_namespace(key.namespace)
        text = shapes.unnamed(key, old, new) if may_shape else None
        alike = text, method, base_method, anew, self._kube_version
        if text and (verdict := self._admission.alike.get(alike)):
            return verdict
        is_builtin = kinds.is_builtin(key.group, key.kind)
        base_crd = None if crd or not base or is_builtin else self._admission.old_crd(self._node, key)
        is_merged = is_builtin and method is Method.CLIENT_SIDE and not anew and merge_keys.merges_lists(new)
        repeated = merge_keys.mixed_up(old, new) if is_merged else ""
        run = DryRun(self._kube_version, key.namespace, new, method, old, base_method, anew, crd, base_crd, policies)
        names, is_harmless = shapes.Names(key), False
        # Another method does not remove what the old one wrote, so any part of that may clash with an edit.
        if may_shape and shapes.is_small(new) and not repeated and (method is base_method or anew or same(old, new)):
            live = None if anew else old
            old, new = old and shapes.shape(key, old, live), shapes.shape(key, new, live)
            is_harmless = not base_crd and shapes.is_harmless(key, old, new, live, same_method=method is base_method)
            old, new = old and names.replaced(old), names.replaced(new)
            run = replace(run, namespace="default", base=old, target=new)
        said = ACCEPTED if is_harmless else TURNED_OFF if index.config.no_validate else self._ask(run, target)
        if repeated and not (said.refusal or said.unknown):
            said = replace(said, unknown=note(Code.UNCHECKED_REPEATED_KEY, repeated))
        if text and not said.refusal and b"nodePort" not in text and f'"{key.name}"' not in canonical([old, new]):
            self._admission.alike[alike] = said
        return self._judged(said, target, names)

    def _ask(self, run: DryRun, target: Resource) -> Verdict:
        key, old, new = target.key, run.base, run.target
        if not kinds.is_builtin(key.group, key.kind):
            if (crd := run.crd or self._admission.crd(self._node, key)) is None:
                return Verdict(unknown=note(Code.UNCHECKED_NO_CRD, key.kind))
            # Only the cluster's own webhook can convert the live object to another version.
            run = replace(run, crd=crd, base=old if old and old["apiVersion"] == new["apiVersion"] else None)
        if run.policies or key[:2] == ("", "Pod"):
            run = replace(run, namespace_labels=self._admission.namespace_labels(self._node, key.namespace))
        if key[:2] == ("", "Service") and (ports := self._admission.taken_ports(self._node, old, target)):
            run = replace(run, node_ports=ports)
        return self._index.verdict(run)

    def _judged(self, verdict: Verdict, target: Resource, names: shapes.Names) -> Verdict:
        if (refusal := verdict.refusal) is None:
            return verdict
        message = names.restored(refusal.message)
        if self._has_stand_in(target, message):
            return Verdict(unknown=note(Code.UNCHECKED_STAND_IN))
        if refusal.mendable and self._admission.is_mutated(self._node, target.key):
            return Verdict(unknown=note(Code.UNCHECKED_WEBHOOK, target.key.kind))
        return Verdict(replace(refusal, message=message))

    def _has_stand_in(self, target: Resource, message: str) -> bool:
        """The server quotes no value of a Secret. Where a plugin renders, a stand-in may also be of the wrong type."""
        rendered, stand_ins = self._node.resources, _STAND_IN.findall(canonical(target.manifest))
        if target.key[:2] == ("", "Secret"):
            in_data = _STAND_IN.search(canonical(target.manifest.get("data")))
            return bool(in_data or (isinstance(rendered, Rendered) and rendered.unread))
        by_plugin = any("plugin" in source for source in self._node.app.sources)
        return any(text in message or (by_plugin and text.startswith("<")) for text in stand_ins)

    @cached_property
    def _own_policies(self) -> list[Resource]:
        return list(filter(is_policy, (self._index.resources(self._node) or {}).values()))


def kube_version(node: AppNode) -> str:
    """Of its cluster, as in 1.34. Empty if none is stated."""
    cluster = node.settings.cluster_of(node.app.destination)
    stated = (cluster and cluster.kube_version) or node.settings.kube_version
    return f"1.{kinds.minor(stated)}" if stated else ""


def needs_a_server(base: Resource | None, target: Resource) -> bool:
    """A guess from the two manifests alone, for starting one in time."""
    key, live = target.key, base.manifest if base else None
    if key.group == ARGO_GROUP or not kinds.is_builtin(key.group, key.kind) or not is_applied(target):
        return False
    live = None if target.is_hook else live
    old = shapes.shape(key, base.manifest, live) if base else None
    return not shapes.is_harmless(key, old, shapes.shape(key, target.manifest, live), live)
