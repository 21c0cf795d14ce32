"""The words for each reason, remedy, finding and assumption. A plan gives only arguments, and never a pattern."""

from collections.abc import Iterable

from argoplan.model.notes import Code, Note
from argoplan.model.risks import Deletion
from argoplan.report.text import listed

# `{0}` is a note's first argument, and `{all}` lists them all. These run on into the next note.
_LEADS = {
    # What the notes that follow are about.
    Code.OF_RESOURCE: "{0}: ",
    Code.LEAVES_PARENT: "it leaves {0}, and ",
    Code.RECREATED: "it is deleted and created anew: ",
    Code.RESOURCE_RECREATED: "{0} is deleted and created anew: ",
    Code.NO_SYNC_STARTS: "no sync starts: ",
    Code.DIFF_FAILS: "the server-side diff fails: ",
}
_WORDS = _LEADS | {
    # As it stands: the name of a thing, or what a plan of another release says.
    Code.VERBATIM: "{0}",
    Code.UNKNOWN_RESOURCES: "the unknown resources of {0} {1}",
    # A resource leaves an app.
    Code.AUTO_PRUNE: "the app syncs automatically with prune: true",
    Code.APP_MOVES: "the app moves to cluster {0}, and Argo CD prunes only there",
    Code.CRD_NOT_PRUNED: "Argo CD does not track this CRD, so it does not prune it",
    Code.HOOK_NOT_PRUNED: "Argo CD never prunes a hook",
    Code.OWNER_REFERENCE: "it has an owner reference",
    Code.MANAGED_NAMESPACE: "the app has managedNamespaceMetadata",
    Code.ANNOTATED: "it is annotated {0}",
    Code.APP_OPTION: "the app has the sync option {0}",
    Code.SYNC_FAILS_FIRST: "the app's sync fails first",
    Code.NOT_AUTOMATED: "the app has no automated sync",
    Code.NO_AUTO_PRUNE: "the app's automated sync has no prune: true",
    Code.NO_ALLOW_EMPTY: "nothing else remains in the app, and it has no allowEmpty: true",
    Code.NO_AUTO_SYNC: "the app does not sync by itself",
    Code.SKIP_RECONCILE: "the app is annotated skip-reconcile",
    Code.ENDLESS_WINDOW: "project {0} has a deny window that never ends",
    Code.IGNORE_EXTRANEOUS: "with IgnoreExtraneous, its removal starts no sync",
    Code.PRUNE_CONFIRM: "Prune=confirm applies to {0}",
    Code.LATER_WAVE: "it is pruned in a later wave",
    Code.HOOK_SUCCEEDS: "it is now a hook that is deleted once it succeeds",
    # An app is deleted.
    Code.CASCADE: "its app is deleted and has the resources finalizer, prune or not",
    Code.NO_FINALIZER: "its app has no resources finalizer",
    Code.CLUSTER_UNKNOWN: "Argo CD does not know cluster {0}",
    Code.CRD_NOT_DELETED: "Argo CD never deletes a CRD with its app",
    Code.APP_LEFT: "its app is left running",
    # A set drops an app, or is deleted.
    Code.NOT_GENERATED: "ApplicationSet {0} no longer generates it",
    Code.SET_POLICY: "ApplicationSet {0} has applicationsSync: {1}",
    Code.CONTROLLER_POLICY: "applicationsetcontroller.policy is {0}",
    Code.SET_HALTS: "the set halts",
    Code.SET_DELETED: "its ApplicationSet {0} is deleted",
    Code.SET_ORPHANS: "ApplicationSet {0} is pruned with PrunePropagationPolicy=orphan",
    Code.SET_FINALIZER: "the set has a finalizer",
    Code.SET_LEFT: "its ApplicationSet is left running",
    # Namespaces, CRDs and root objects.
    Code.NAMESPACE_DELETED: "Namespace {0} is deleted",
    Code.NAMESPACE_PROTECTED: "Kubernetes refuses to delete this Namespace",
    Code.CRD_DELETED: "its CRD {0} is deleted",
    Code.CRD_OF_ANOTHER_APP: "it is marked as a resource of {0}, which does not render it and so prunes it",
    Code.ROOT_OBJECT: "it is a root object, which no app prunes",
    # The claims of a StatefulSet.
    Code.CLAIM_TRACKED_BY_LABEL: "StatefulSet {0} is deleted, and has passed the app's label {1} on to its claims",
    Code.CLAIM_OWNER_DELETED: "StatefulSet {0} is deleted, and has whenDeleted: Delete",
    Code.CLAIM_SCALED_AWAY: "StatefulSet {0} is scaled down, and has whenScaled: Delete",
    # Owner references.
    Code.OWNER_DELETED: "{0} is deleted, and ownerReferences name it",
    Code.OWNER_GAINED: "the change adds ownerReferences, and Kubernetes deletes what has no live owner",
    # Why the head's spec is not in force.
    Code.KEEPS_SPEC: "the app keeps its spec",
    Code.PARENT_IGNORES: "its parent has ignoreDifferences and RespectIgnoreDifferences=true, so it keeps those fields",
    Code.SET_IGNORES: "the set has ignoreApplicationDifferences, so the app keeps those fields",
    Code.PROJECT_EDITED: "its project is edited",
    Code.CLUSTER_EDITED: "a cluster's Secret changes",
    Code.MOVES_UNAPPLIED: "it moves to {0}, which does not apply it on merge",
    # Why a deletion is not certain.
    Code.MAY_BE_ADOPTED: "it moves to {0}, which creates it anew unless it adopts it first",
    Code.MAY_MISS_PRUNE: "if the app syncs before it gets prune: true, it goes with the next commit",
    Code.MAY_USE_OLD_POLICY: "it may sync before its new sync policy reaches it",
    Code.MAY_SYNC_AGAIN: "it may sync once more before it is deleted",
    Code.MAY_USE_OLD_SET: "the set may see the new files before its own change reaches it",
    Code.MAY_BE_DISOWNED: "{0} keeps it only if the controller is quicker than Kubernetes",
    Code.MAY_LOSE_CLUSTER: "it stays if cluster {0} is removed first",
    Code.MAY_LOSE_PROJECT: "the deletion stalls if project {0} is removed first",
    Code.MAY_LOSE_HOOK: "the deletion may stall, since its PreDelete hook no longer renders",
    Code.MAY_DIFFER_BY_VERSION: "only Argo CD {0} does so, and argocd-version would say which one runs",
    Code.MAY_FOLLOW_UPGRADE: "the cause is that this change moves Argo CD from {0} to {1}",
    Code.MAY_SHARE_CLUSTER: "it stays if {0} is applied to another cluster than {1}",
    Code.MAY_BE_PERMITTED: "it stays if project {0} permits no more than the repository shows",
    Code.MAY_BE_FORBIDDEN: "it stays if the limits of project {0} apply first",
    Code.MAY_USE_OLD_CONTROLLER: "the controller may act before it restarts with its new policy",
    Code.MAY_BE_ONE_CLUSTER: "it stays if {0} and {1} are different clusters",
    Code.MAY_BE_CLUSTER_SCOPED: "it stays if {0} is a cluster-scoped kind",
    Code.MAY_BE_UNTRACKED: "it stays unless Argo CD tracks by label; application.resourceTrackingMethod would say",
    Code.MAY_BE_TAKEN_OVER: "it stays if the managedNamespaceMetadata of {0} has taken it over",
    Code.MAY_GO_UNNOTICED: "the change is outside manifest-generate-paths, so Argo CD may see it only later",
    Code.MAY_HAVE_OWNER: "it stays if an owner with such a uid exists",
    Code.MAY_BE_APPROVED: "it waits for a confirmation if the time in the app's deletion-approved is past",
    Code.MAY_AWAIT_SYNC: "it stays until Argo CD next prunes or deletes the app",
    Code.MAY_BE_RETAINED: "it stays if the new retention policy applies first",
    # What a deletion waits for.
    Code.WAIT_PRUNE: "a manual sync with prune",
    Code.WAIT_MANUAL_SYNC: "a manual sync of {0}",
    Code.WAIT_NEXT_SYNC: "the next sync of {0}",
    Code.WAIT_RECONCILE: "{0} to be reconciled again",
    Code.WAIT_FIX: "a fix to the sync of {0}",
    Code.WAIT_CONFIRMATION: "a confirmation",
    Code.WAIT_CONFIRMATION_OF: "a confirmation ({0}=confirm on {1})",
    Code.WAIT_GONE: "{0} to go",
    Code.WAIT_SELF_MANAGED: "someone to step in, since {0} manages itself",
    Code.WAIT_UNWRITABLE: "a fix to app {0}, which the set cannot write",
    Code.WAIT_SECRET: "{0} to sync Secret {1}",
    Code.WAIT_PROJECT: "the deletion of project {0}",
    Code.WAIT_BY_HAND: "someone to delete it",
    # What would keep it.
    Code.KEEP_BY_ANNOTATION: "annotate it with Prune=false in an earlier merge",
    Code.KEEP_BY_FINALIZER: "remove the app's resources finalizer, or annotate this with Delete=false, "
    "in an earlier merge",
    Code.KEEP_BY_PRESERVING: "set preserveResourcesOnDeletion: true on ApplicationSet {0} in an earlier merge",
    Code.KEEP_GENERATING: "keep generating it",
    Code.KEEP_BY_SET_POLICY: "keep generating it, or set applicationsSync: create-update in an earlier merge",
    Code.KEEP_SET: "keep the set, or annotate it with Prune=false,Delete=false in an earlier merge",
    Code.KEEP_NAMESPACE: "keep Namespace {0}",
    Code.KEEP_CRD: "keep the CRD {0}",
    Code.KEEP_IN_CLUSTER: "leave it in the cluster",
    Code.KEEP_POLICY_FIRST: "change the sync policy in an earlier merge",
    Code.KEEP_SEPARATE_MERGES: "change the set and its files in separate merges",
    Code.KEEP_AFTER_SUCCESS: "remove HookSucceeded",
    Code.KEEP_AS_RESOURCE: "make it a plain resource",
    Code.KEEP_UNFORCED: "remove Force=true in an earlier merge",
    Code.KEEP_FIELDS: "leave {all} as it was",
    Code.KEEP_UNCHANGED: "leave it as it was",
    Code.KEEP_WITHOUT_OWNER: "leave out the ownerReferences, and remove any live ones in an earlier merge",
    Code.KEEP_BY_ANNOTATION_TRACKING: "first set application.resourceTrackingMethod: annotation in argocd-cm",
    Code.KEEP_BY_RETAINING: "set {0}: Retain on the StatefulSet in an earlier merge",
    # Why a sync fails, or recreates a resource.
    Code.PROJECT_MISSING: "project {0} does not exist",
    Code.SOURCE_FORBIDDEN: "project {0} does not permit the app's repoURL",
    Code.DESTINATION_FORBIDDEN: "project {0} does not permit the app's destination",
    Code.KIND_FORBIDDEN: "project {0} does not permit the kind",
    Code.NAMESPACE_FORBIDDEN: "project {0} does not permit the namespace",
    Code.NAME_AND_SERVER: "the destination has both a name and a server",
    Code.CLUSTER_MISSING: "cluster {0} does not exist",
    Code.REFUSED: "{0}",
    Code.SERVER_REFUSES: "the API server says: {0}",
    Code.COMPARISON_FAILS: "under ServerSideApply=true Argo CD cannot compare it, so no sync starts",
    Code.COMPARED_BY_OLD_CRD: "the comparison goes by the old CRD, so merge the new one first",
    Code.NOT_A_RESOURCE: "a {0} is a file for kustomize, and no cluster serves it",
    Code.REFUSED_FORCED: "its update is refused, and it has Force=true",
    Code.MAY_BE_REFUSED: "that happens if its update is refused, which was not checked",
    Code.FIELD_IGNORED: "{0} is no field of it, so the API server drops it",
    Code.UNCHECKED_TURNED_OFF: "dry runs are turned off",
    Code.UNCHECKED_NO_SERVER: "no API server could be started: {0}",
    Code.UNCHECKED_NO_CRD: "no CRD for {0} was found in git",
    Code.UNCHECKED_NOT_SERVED: "the throwaway API server does not serve {0}",
    Code.UNCHECKED_BASE_REFUSED: "the throwaway API server refuses a resource of the base too",
    Code.UNCHECKED_SERVER_LACKS: "the throwaway API server cannot tell: {0}",
    Code.UNCHECKED_SERVER_OLDER: "kube-apiserver {0} lacks a field that the cluster's version may have",
    Code.UNCHECKED_STAND_IN: "a value stands in for one that is filled in later",
    Code.UNCHECKED_WEBHOOK: "a mutating webhook may fill in what the {0} lacks",
    Code.UNCHECKED_DEFAULT_CLASS: "a claim keeps the default StorageClass that it got, and git does not show which",
    Code.UNCHECKED_JOB_MAY_EXIST: "an edited Job is refused until its ttlSecondsAfterFinished has removed the old one",
    Code.UNCHECKED_REPEATED_KEY: "{0} has repeated items, which client-side apply may refuse or mix up",
    Code.IMMUTABLE: "{all} cannot change",
    Code.IMMUTABLE_FORCED: "{all} cannot change, and it has Force=true",
    Code.REPLACE_FORCED: "it has Replace=true and Force=true",
    Code.FORCED_SERVER_SIDE: "Force=true cannot be used with ServerSideApply=true",
    Code.REPLACED_JOB: "Replace=true without Force=true drops the selector that Kubernetes gave it",
    Code.REPLACED_CLAIM: "Replace=true drops the volumeName that Kubernetes gave it",
    Code.HOOK_REPLACED: "it is a hook, which each sync deletes first",
    Code.HOOK_RETRIED: "HookFailed then deletes it, and the sync is retried",
    Code.NO_STORAGE_CLASS: "it cannot grow: it has no StorageClass",
    Code.NO_EXPANSION: "it cannot grow: StorageClass {0} has no allowVolumeExpansion: true",
    Code.FAIL_ON_SHARED: "it belongs to {0}, and the app has FailOnSharedResource=true",
    Code.NO_NAMESPACE: "neither it nor the app's destination names a namespace",
    Code.NAMESPACE_MISSING: "namespace {0} does not exist, and CreateNamespace=true does not make it",
    Code.NAMESPACE_STILL_USED: "Namespace {0} is deleted, and the app still has resources in it",
    Code.KUBERNETES_LACKS_API: "Kubernetes {0} does not serve {1} {2}",
    Code.CRD_MISSING: "no CRD defines {0}.{1}",
    Code.CRD_LACKS_VERSION: "the CRD of {0} does not serve {1}",
    Code.CRD_TOO_LATE: "its new CRD comes in a later wave",
    # Other findings.
    Code.SET_EMPTIED: "ApplicationSet {0} goes from {1} apps to none",
    Code.SHARED: "{0} also belongs to {1}",
    Code.SHARED_BY_MANY: "{0} also belongs to {1} and {2} more",
    Code.GENERATED_TWICE: "ApplicationSet {0} generates {1} more than once",
    Code.TWO_MAKERS: "{0} {1} comes from {2} and from {3}",
    Code.NO_VALUE: "{0} holds <no value>",
    Code.PLACEHOLDER: "{0} holds the placeholder {1}",
    Code.PLACEHOLDER_NAME: "ApplicationSet {0} generates the name {1}",
    Code.OLD_COPY: "the destination moves from {0} to {1}, and the old copy keeps running",
    Code.VERSION_REMOVED: "{0} no longer serves {1}",
    Code.REFERENCE_REMOVED: "{0} needs {1}, which the change removes",
    Code.ENTRY_REMOVED: "{0} needs the key {2} of {1}, which the change removes",
    Code.SELECTS_NOTHING: "{0} no longer selects any pod: none has {1}",
    Code.ROTATES: "this merge's sync rotates {all}, which the chart draws anew on every render",
    Code.NOW_RANDOM: "every render now gives another {all}, so each sync replaces what was fixed",
    Code.VALUE_NOT_READ: "the chart does not read {all}",
    Code.VALUE_NO_LONGER_READ: "the chart no longer reads {all}",
    Code.NEAREST_VALUE: "the nearest key that it reads is {0}",
    # Assumptions.
    Code.ASSUME_NO_POLICY: "The ApplicationSet controller runs with no --policy, "
    "so each set's applicationsSync decides.",
    Code.ASSUME_WINDOWS_OPEN: "The sync windows of project {0} are open; a closed one delays the prunes.",
    Code.ASSUME_ONE_CLUSTER: "{0} and {1} are one cluster.",
    Code.ASSUME_MORE_INSIDE: "A deleted Namespace may hold more than is listed, which goes with it.",
    Code.ASSUME_MORE_OF_KIND: "A deleted CRD may have more custom resources than are listed, which go with it.",
}
# Where one reason stands for several deletions.
_OF_MANY = _WORDS | {
    Code.LEAVES_PARENT: "each leaves {0}, and ",
    Code.RECREATED: "each is deleted and created anew: ",
    Code.OWNER_REFERENCE: "each has an owner reference",
    Code.ANNOTATED: "each is annotated {0}",
    Code.LATER_WAVE: "each is pruned in a later wave",
    Code.HOOK_SUCCEEDS: "each is now a hook that is deleted once it succeeds",
    Code.CASCADE: "their app is deleted and has the resources finalizer, prune or not",
    Code.NO_FINALIZER: "their app has no resources finalizer",
    Code.APP_LEFT: "their app is left running",
    Code.NOT_GENERATED: "ApplicationSet {0} no longer generates them",
    Code.SET_DELETED: "their ApplicationSet {0} is deleted",
    Code.SET_LEFT: "their ApplicationSet is left running",
    Code.ROOT_OBJECT: "each is a root object, which no app prunes",
    Code.WAIT_BY_HAND: "someone to delete them",
    Code.KEEP_BY_ANNOTATION: "annotate each with Prune=false in an earlier merge",
    Code.KEEP_BY_FINALIZER: "remove the app's resources finalizer, or annotate each with Delete=false, "
    "in an earlier merge",
    Code.KEEP_GENERATING: "keep generating them",
    Code.KEEP_BY_SET_POLICY: "keep generating them, or set applicationsSync: create-update in an earlier merge",
}


def words(notes: Iterable[Note], *, many: bool = False) -> str:
    parts, separator = [], ""
    for note in notes:
        parts += [separator, phrase(note, many=many)]
        separator = "" if note.code in _LEADS else "; "
    return "".join(parts)


def phrase(note: Note, *, many: bool = False) -> str:
    pattern = (_OF_MANY if many else _WORDS)[note.code]
    if note.code is Code.SET_EMPTIED and note.args[1:] == ("1",):
        pattern = "ApplicationSet {0} goes from 1 app to none"
    # A plan file may give too few arguments.
    return pattern.format(*note.args, "", "", "", "", all=listed(list(note.args)))


def reason(item: Deletion, *, many: bool = False) -> str:
    why = words(item.why, many=many)
    return f"{why}; waits for {phrase(item.waits_for, many=many)}" if item.waits_for else why
