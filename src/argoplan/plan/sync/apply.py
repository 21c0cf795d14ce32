"""What goes wrong in one sync, and what it recreates. What was already wrong at the base is left out."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from argoplan.argocd import ignore_differences
from argoplan.argocd.apps import Application
from argoplan.argocd.sync_options import is_applied, sync_annotations, wave
from argoplan.argocd.versions import Feature
from argoplan.manifests import kinds
from argoplan.manifests.crds import defined_kind, serves
from argoplan.manifests.identity import ARGO_GROUP, Resource, ResourceKey
from argoplan.manifests.values import dig, dig_text, same
from argoplan.model.dry_runs import Method, Refusal, Verdict
from argoplan.model.notes import Code, Note, Notes, note
from argoplan.plan.index import PlanIndex
from argoplan.plan.sync import invalid
from argoplan.plan.sync.admission import Admission
from argoplan.plan.sync.cluster import ClusterContents, Unserved, gains_class
from argoplan.plan.sync.comparison import Comparison
from argoplan.plan.sync.dry_runs import ACCEPTED, Questions
from argoplan.plan.sync.owners import Owners

_BINDINGS = (("rbac.authorization.k8s.io", "RoleBinding"), ("rbac.authorization.k8s.io", "ClusterRoleBinding"))


class Fault(NamedTuple):
    resource: Resource
    why: Notes
    early: bool = False  # The sync finds it before it touches anything, not at the resource's wave.


class Recreated(NamedTuple):
    why: Notes
    remedy: Note
    certain: bool = True  # False where no API server said whether the update is refused.


class Trouble(Struct, frozen=True):
    faults: list[Fault]
    recreated: dict[ResourceKey, Recreated]  # Also what is deleted, and then cannot be created.
    unserved: list[tuple[Resource, Unserved]]
    verdicts: dict[ResourceKey, Verdict]  # On each resource that the sync writes differently.


def examine(
    index: PlanIndex,
    state: Comparison,
    base: Application | None,
    owners: Owners,
    admission: Admission,
    cluster: ClusterContents,
) -> Trouble:
    node, options = state.node, state.node.app.sync_options
    trouble = Trouble([Fault(item, (why,), early=True) for item, why in state.forbidden], {}, [], {})
    _check_kinds(cluster, state, trouble)
    trouble.faults.extend(_namespace_faults(cluster, state))
    owners.search(node, state.gained)
    applier = _Applier(index, state, base or node.app, Questions(index, admission, node), cluster, trouble)
    is_head = node is index.head.apps.get(node.id)
    drawn = index.change.random.get(node.id, {}) if is_head else {}
    edited = {item.key for item in state.edited}
    has_options = options.replace or (base is not None and base.sync_options != options)
    for key, target in state.target.items():
        # Applying an unchanged manifest does nothing, unless an option, a hook or a new schema says otherwise.
        may_matter = has_options or target.annotations or key in drawn or key[:2] in state.old_crds
        if key not in edited and not (may_matter and is_applied(target)):
            continue
        live = state.live(key)
        if live is None and (taken := owners.remaining(node, key)):
            live = taken.resource
            if options.fail_on_shared:
                trouble.faults.append(_fault(target, Code.FAIL_ON_SHARED, taken.app.app.name, early=True))
        if key in drawn:
            target = replace(target, manifest=drawn[key].drawn.manifest)
        live = live and cluster.as_created(node, live, target)
        is_due = key in state.changed or key in drawn or target.is_hook or not options.out_of_sync_only
        if not applier.stops_early(live, target) and is_due:
            applier.apply(live, target)
    return trouble


class _Applier:
    """Notes in `trouble` what comes of each manifest."""

    def __init__(
        self,
        index: PlanIndex,
        state: Comparison,
        base: Application,
        questions: Questions,
        cluster: ClusterContents,
        trouble: Trouble,
    ) -> None:
        self._index, self._state, self._node, self._base = index, state, state.node, base
        self._questions, self._cluster, self._trouble = questions, cluster, trouble
        self._unserved = {item.key for item, _ in trouble.unserved}

    def stops_early(self, live: Resource | None, target: Resource) -> bool:
        """If Argo CD cannot compare a resource, the app has no status and no sync starts."""
        why: Notes = ()
        if unreadable := invalid.unreadable(live, target):
            why = (note(Code.REFUSED, unreadable),)
        elif live and not target.is_hook:
            why = self._diff_failure(live, target)
        if why:
            self._trouble.faults.append(Fault(target, why, early=True))
        return bool(why)

    def _diff_failure(self, live: Resource, target: Resource) -> Notes:
        """A server-side diff is a dry run of the apply. The diff for a server-side apply only reads by the schema."""
        node, old_crd = self._node, self._state.old_crds.get(target.key[:2])
        on_server = node.app.diffs_on_server(node.settings.controllers.server_side_diff)
        by_schema = old_crd and (node.app.sync_options.server_side or sync_annotations(target).options.server_side)
        if not (on_server or by_schema):
            return ()
        fails = note(Code.DIFF_FAILS if on_server else Code.COMPARISON_FAILS)
        api_version = dig_text(target.manifest, "apiVersion")
        if old_crd and not self._state.has_kind_of(target) and not serves(old_crd, target.manifest):
            return fails, note(Code.CRD_LACKS_VERSION, target.key.kind, api_version), note(Code.COMPARED_BY_OLD_CRD)
        diffed = self._diffed(live, target, on_server=on_server)
        refusal = self._ask(live, diffed, Method.SERVER_SIDE, anew=_may_be_gone(live), as_diff=True).refusal
        if not refusal or not (on_server or refusal.off_schema):
            return ()
        new_crd_helps = old_crd and not self._ask(live, diffed, Method.SERVER_SIDE).refusal
        return fails, _refused(target, refusal), *([note(Code.COMPARED_BY_OLD_CRD)] if new_crd_helps else [])

    def _diffed(self, live: Resource, target: Resource, *, on_server: bool) -> Resource:
        node, feature = self._node, Feature.SERVER_DIFF_OF_IGNORED_FIELDS
        compared = ignore_differences.compared(node.app, node.settings, live, target)
        if same(compared, target.manifest) or (on_server and self._index.argocd_has(node, feature)):
            return target
        return replace(target, manifest=compared)

    def apply(self, live: Resource | None, target: Resource) -> None:
        app, key, new = self._node.app, target.key, sync_annotations(target)
        old = sync_annotations(live or target).options
        differs = (old.force, old.replace) != (new.options.force, new.options.replace)
        counts = differs and self._index.argocd_has(self._node, Feature.LIVE_REPLACE_AND_FORCE)
        method = Method.REPLACE if counts and old.replace else _method(app, target)
        force = new.options.force or (counts and old.force)
        if method is Method.REPLACE and (key.is_crd or key.is_namespace):
            force = False  # Argo CD updates these in place, since their contents would go with them.
        if live and target.is_hook and not dig_text(target.manifest, "metadata", "name"):
            self._create(live, target, method)
        elif live and new.deleted_before_sync:
            self._recreate(live, target, method, note(Code.KEEP_AS_RESOURCE), note(Code.HOOK_REPLACED))
        elif force and method is Method.SERVER_SIDE:
            self._trouble.faults.append(_fault(target, Code.FORCED_SERVER_SIDE))
        elif live and force and method is Method.REPLACE:
            self._recreate(live, target, method, note(Code.KEEP_UNFORCED), note(Code.REPLACE_FORCED))
        elif live is None:
            self._create(self._state.before.get(key), target, method)
        elif _may_be_gone(live):
            is_stuck = not force and self._ask(live, target, method).refusal is not None
            self._create(live, target, method)
            if is_stuck:
                self._doubt(target, Code.UNCHECKED_JOB_MAY_EXIST)
        elif key[:2] in _BINDINGS and _role(live) != _role(target) and self._reconciles_rbac(method):
            self._recreate(live, target, method, note(Code.KEEP_FIELDS, "roleRef"), note(Code.IMMUTABLE, "roleRef"))
        else:
            self._update(live, target, method, force=force)

    def _reconciles_rbac(self, method: Method) -> bool:
        feature = Feature.REPLACE_SKIPS_RBAC_RECONCILE
        return method is not Method.REPLACE or not self._index.argocd_has(self._node, feature)

    def _create(self, base: Resource | None, target: Resource, method: Method) -> None:
        if refusal := self._ask(base, target, method, anew=base is not None).refusal:
            self._trouble.faults.append(Fault(target, (_refused(target, refusal),)))

    def _recreate(self, live: Resource, target: Resource, method: Method, remedy: Note, *why: Note) -> None:
        self._trouble.recreated[target.key] = Recreated(why, remedy)
        self._create(live, target, method)

    def _update(self, live: Resource, target: Resource, method: Method, *, force: bool) -> None:
        node, trouble = self._node, self._trouble
        verdict = self._ask(live, target, method)
        if gains_class(live, target) and not node.settings.closed_world:
            verdict = self._doubt(target, Code.UNCHECKED_DEFAULT_CLASS)
        refusal, why = verdict.refusal, self._refused_by_cluster(live, target, method)
        is_retried = sync_annotations(target).deleted_on_failure and node.app.sync_policy.retries
        if refusal and refusal.off_schema and not target.is_hook and target.key[:2] not in self._state.old_crds:
            # Under server-side apply, Argo CD's own diff reads the manifest by the schema too.
            trouble.faults.append(Fault(target, (note(Code.COMPARISON_FAILS), _refused(target, refusal)), early=True))
        elif refusal and refusal.invalid and force:
            # kubectl deletes the object for any such refusal, and only then finds out whether it can create the new.
            is_valid = self._ask(live, target, method, anew=True).refusal is None and refusal.fields
            fields = refusal.fields
            cause = note(Code.IMMUTABLE_FORCED, *fields) if is_valid else note(Code.REFUSED_FORCED)
            remedy = note(Code.KEEP_FIELDS, *fields) if fields else note(Code.KEEP_UNFORCED)
            self._recreate(live, target, method, remedy, cause)
        elif why := why or (_refused(target, refusal) if refusal else None):
            if is_retried:
                self._recreate(live, target, method, note(Code.KEEP_UNCHANGED), why, note(Code.HOOK_RETRIED))
            else:
                trouble.faults.append(Fault(target, (why,)))
        if verdict.unknown and (force or is_retried) and target.key not in trouble.recreated:
            remedy = note(Code.KEEP_UNFORCED if force else Code.KEEP_UNCHANGED)
            trouble.recreated[target.key] = Recreated((note(Code.MAY_BE_REFUSED),), remedy, certain=False)

    def _doubt(self, target: Resource, why: Code) -> Verdict:
        """Where the server took it, but a cluster may not."""
        verdicts = self._trouble.verdicts
        if (verdict := verdicts.get(target.key)) and not (verdict.refusal or verdict.unknown):
            verdicts[target.key] = replace(verdict, unknown=note(why))
        return verdicts.get(target.key, ACCEPTED)

    def _refused_by_cluster(self, live: Resource, target: Resource, method: Method) -> Note | None:
        """For what a cluster's controllers and storage have made of the live object, which a dry run does not have."""
        cluster, node, kind = self._cluster, self._node, target.key[:2]
        replaces = method is Method.REPLACE
        if replaces and kind == ("batch", "Job") and not dig(target.manifest, "spec", "manualSelector"):
            return note(Code.REPLACED_JOB)
        if kind != ("", "PersistentVolumeClaim"):
            return None
        if replaces and not dig_text(target.manifest, "spec", "volumeName") and cluster.is_bound(node, live):
            return note(Code.REPLACED_CLAIM)
        from argoplan.manifests.quantities import amount  # Fractions are slow to import.

        old, new = (amount(dig(it.manifest, "spec", "resources", "requests", "storage")) for it in (live, target))
        return cluster.fixed_size(node, target) if old and new and new > old else None

    def _ask(
        self, base: Resource | None, target: Resource, method: Method, *, anew: bool = False, as_diff: bool = False
    ) -> Verdict:
        node, base_method = self._node, _method(self._base, base) if base else method
        if base and not (anew or as_diff):  # A server-side diff does not heed RespectIgnoreDifferences.
            target = replace(target, manifest=ignore_differences.applied(node.app, node.settings, base, target))
        is_unchanged = base and (as_diff or method is base_method) and same(base.manifest, target.manifest)
        old_crd = self._state.old_crds.get(target.key[:2])
        is_judged_anew = old_crd and not as_diff and method is not Method.CLIENT_SIDE  # That would send no patch.
        if (is_unchanged and not is_judged_anew) or target.key in self._unserved:
            return ACCEPTED
        verdict = self._trouble.verdicts[target.key] = self._questions.verdict(
            base, target, method, method if as_diff else base_method, anew=anew, crd=old_crd if as_diff else None
        )
        return verdict


def _method(app: Application, target: Resource) -> Method:
    own = sync_annotations(target).options
    if own.replace or app.sync_options.replace:
        return Method.REPLACE
    server_side = (own.server_side or app.sync_options.server_side) and not own.client_side
    return Method.SERVER_SIDE if server_side else Method.CLIENT_SIDE


def _may_be_gone(live: Resource) -> bool:
    return live.key[:2] == ("batch", "Job") and dig(live.manifest, "spec", "ttlSecondsAfterFinished") is not None


def _role(binding: Resource) -> tuple[str, str]:
    return dig_text(binding.manifest, "roleRef", "kind"), dig_text(binding.manifest, "roleRef", "name")


def _refused(target: Resource, refusal: Refusal) -> Note:
    """Of Argo CD's own kinds, the words are ours."""
    is_ours = target.key.group == ARGO_GROUP and kinds.is_builtin(ARGO_GROUP, target.key.kind)
    return note(Code.REFUSED if is_ours else Code.SERVER_REFUSES, refusal.message)


def _check_kinds(cluster: ClusterContents, state: Comparison, trouble: Trouble) -> None:
    definitions = {defined_kind(item.manifest): item for key, item in state.target.items() if key.is_crd}
    items = {item.key: item for item in state.edited if not state.has_kind_of(item)}
    if old_crds := state.old_crds:  # A CRD may stop serving a version that the app still uses.
        items |= {
            key: item
            for key, item in state.target.items()
            if key[:2] in old_crds and is_applied(item) and serves(old_crds[key[:2]], item.manifest)
        }
    for item in items.values():
        crd, api_version = definitions.get((item.key.group, item.key.kind)), dig_text(item.manifest, "apiVersion")
        problem = None
        if crd is None:
            problem = cluster.unserved(state.node, item)
        elif not serves(crd.manifest, item.manifest):
            problem = Unserved(note(Code.CRD_LACKS_VERSION, item.key.kind, api_version), certain=True)
        elif state.live(crd.key) is None and state.before and wave(crd) > wave(item):
            problem = Unserved(note(Code.CRD_TOO_LATE), state.node.settings.closed_world)
        if problem:
            trouble.unserved.append((item, problem))
        if problem and problem.certain:
            lenient = crd or state.node.app.sync_options.skip_dry_run or sync_annotations(item).options.skip_dry_run
            trouble.faults.append(Fault(item, (problem.why,), early=not lenient))


def _namespace_faults(cluster: ClusterContents, state: Comparison) -> Iterator[Fault]:
    settled = {key.namespace for key in state.before}
    for item in sorted(state.gained, key=wave):
        namespace = item.key.namespace
        if not namespace and kinds.is_namespaced(item.key.group, item.key.kind):
            yield _fault(item, Code.NO_NAMESPACE, early=True)
        elif namespace and namespace not in settled:
            settled.add(namespace)
            own = state.target.get(ResourceKey("", "Namespace", "", namespace))
            in_time = own is not None and wave(own) <= wave(item)
            if not in_time and cluster.lacks_namespace(state.node, namespace):
                yield _fault(item, Code.NAMESPACE_MISSING, namespace)


def _fault(resource: Resource, code: Code, *args: str, early: bool = False) -> Fault:
    return Fault(resource, (note(code, *args),), early)
