"""What the rules decide, as values: a code and its arguments. report/wording.py has the words for each code."""

from enum import StrEnum, auto

from msgspec import Struct


class Code(StrEnum):
    """Stored plans and approvals of findings hold these names, so do not rename one."""

    # What the notes that follow are about.
    OF_RESOURCE = auto()
    LEAVES_PARENT = auto()
    RECREATED = auto()
    RESOURCE_RECREATED = auto()
    NO_SYNC_STARTS = auto()
    DIFF_FAILS = auto()

    # As it stands: the name of a thing, or what a plan of another release says.
    VERBATIM = auto()
    UNKNOWN_RESOURCES = auto()

    # A resource leaves an app.
    AUTO_PRUNE = auto()
    APP_MOVES = auto()
    CRD_NOT_PRUNED = auto()
    HOOK_NOT_PRUNED = auto()
    OWNER_REFERENCE = auto()
    MANAGED_NAMESPACE = auto()
    ANNOTATED = auto()
    APP_OPTION = auto()
    SYNC_FAILS_FIRST = auto()
    NOT_AUTOMATED = auto()
    NO_AUTO_PRUNE = auto()
    NO_ALLOW_EMPTY = auto()
    NO_AUTO_SYNC = auto()
    SKIP_RECONCILE = auto()
    ENDLESS_WINDOW = auto()
    IGNORE_EXTRANEOUS = auto()
    PRUNE_CONFIRM = auto()
    LATER_WAVE = auto()
    HOOK_SUCCEEDS = auto()

    # An app is deleted.
    CASCADE = auto()
    NO_FINALIZER = auto()
    CLUSTER_UNKNOWN = auto()
    CRD_NOT_DELETED = auto()
    APP_LEFT = auto()

    # A set drops an app, or is deleted.
    NOT_GENERATED = auto()
    SET_POLICY = auto()
    CONTROLLER_POLICY = auto()
    SET_HALTS = auto()
    SET_DELETED = auto()
    SET_ORPHANS = auto()
    SET_FINALIZER = auto()
    SET_LEFT = auto()

    # Namespaces, CRDs and root objects.
    NAMESPACE_DELETED = auto()
    NAMESPACE_PROTECTED = auto()
    CRD_DELETED = auto()
    CRD_OF_ANOTHER_APP = auto()
    ROOT_OBJECT = auto()

    # The claims of a StatefulSet.
    CLAIM_OWNER_DELETED = auto()
    CLAIM_TRACKED_BY_LABEL = auto()
    CLAIM_SCALED_AWAY = auto()

    # Owner references.
    OWNER_DELETED = auto()
    OWNER_GAINED = auto()

    # Why the head's spec is not in force.
    KEEPS_SPEC = auto()
    PARENT_IGNORES = auto()
    SET_IGNORES = auto()
    PROJECT_EDITED = auto()
    CLUSTER_EDITED = auto()
    MOVES_UNAPPLIED = auto()

    # Why a deletion is not certain.
    MAY_BE_ADOPTED = auto()
    MAY_MISS_PRUNE = auto()
    MAY_USE_OLD_POLICY = auto()
    MAY_SYNC_AGAIN = auto()
    MAY_USE_OLD_SET = auto()
    MAY_BE_DISOWNED = auto()
    MAY_LOSE_CLUSTER = auto()
    MAY_LOSE_PROJECT = auto()
    MAY_LOSE_HOOK = auto()
    MAY_SHARE_CLUSTER = auto()
    MAY_DIFFER_BY_VERSION = auto()
    MAY_FOLLOW_UPGRADE = auto()
    MAY_BE_PERMITTED = auto()
    MAY_BE_FORBIDDEN = auto()
    MAY_USE_OLD_CONTROLLER = auto()
    MAY_BE_ONE_CLUSTER = auto()
    MAY_BE_CLUSTER_SCOPED = auto()
    MAY_BE_UNTRACKED = auto()
    MAY_BE_TAKEN_OVER = auto()
    MAY_GO_UNNOTICED = auto()
    MAY_BE_RETAINED = auto()
    MAY_AWAIT_SYNC = auto()
    MAY_HAVE_OWNER = auto()
    MAY_BE_APPROVED = auto()

    # What a deletion waits for.
    WAIT_PRUNE = auto()
    WAIT_MANUAL_SYNC = auto()
    WAIT_NEXT_SYNC = auto()
    WAIT_RECONCILE = auto()
    WAIT_FIX = auto()
    WAIT_CONFIRMATION = auto()
    WAIT_CONFIRMATION_OF = auto()
    WAIT_GONE = auto()
    WAIT_SELF_MANAGED = auto()
    WAIT_UNWRITABLE = auto()
    WAIT_SECRET = auto()
    WAIT_PROJECT = auto()
    WAIT_BY_HAND = auto()

    # What would keep it.
    KEEP_BY_ANNOTATION = auto()
    KEEP_BY_FINALIZER = auto()
    KEEP_BY_PRESERVING = auto()
    KEEP_GENERATING = auto()
    KEEP_BY_SET_POLICY = auto()
    KEEP_SET = auto()
    KEEP_NAMESPACE = auto()
    KEEP_CRD = auto()
    KEEP_IN_CLUSTER = auto()
    KEEP_POLICY_FIRST = auto()
    KEEP_SEPARATE_MERGES = auto()
    KEEP_AFTER_SUCCESS = auto()
    KEEP_AS_RESOURCE = auto()
    KEEP_UNFORCED = auto()
    KEEP_FIELDS = auto()
    KEEP_UNCHANGED = auto()
    KEEP_BY_RETAINING = auto()
    KEEP_BY_ANNOTATION_TRACKING = auto()
    KEEP_WITHOUT_OWNER = auto()

    # Why a sync fails, or recreates a resource.
    PROJECT_MISSING = auto()
    SOURCE_FORBIDDEN = auto()
    DESTINATION_FORBIDDEN = auto()
    KIND_FORBIDDEN = auto()
    NAMESPACE_FORBIDDEN = auto()
    NAME_AND_SERVER = auto()
    CLUSTER_MISSING = auto()
    REFUSED = auto()
    IMMUTABLE = auto()
    IMMUTABLE_FORCED = auto()
    REPLACE_FORCED = auto()
    FORCED_SERVER_SIDE = auto()
    REPLACED_JOB = auto()
    REPLACED_CLAIM = auto()
    HOOK_REPLACED = auto()
    HOOK_RETRIED = auto()
    NO_STORAGE_CLASS = auto()
    NO_EXPANSION = auto()
    FAIL_ON_SHARED = auto()
    NO_NAMESPACE = auto()
    NAMESPACE_MISSING = auto()
    NAMESPACE_STILL_USED = auto()
    KUBERNETES_LACKS_API = auto()
    CRD_MISSING = auto()
    CRD_LACKS_VERSION = auto()
    CRD_TOO_LATE = auto()
    NOT_A_RESOURCE = auto()
    SERVER_REFUSES = auto()
    COMPARISON_FAILS = auto()
    COMPARED_BY_OLD_CRD = auto()
    REFUSED_FORCED = auto()
    MAY_BE_REFUSED = auto()
    FIELD_IGNORED = auto()

    # Why a sync was not checked.
    UNCHECKED_TURNED_OFF = auto()
    UNCHECKED_NO_SERVER = auto()
    UNCHECKED_NO_CRD = auto()
    UNCHECKED_NOT_SERVED = auto()
    UNCHECKED_BASE_REFUSED = auto()
    UNCHECKED_SERVER_LACKS = auto()
    UNCHECKED_SERVER_OLDER = auto()
    UNCHECKED_STAND_IN = auto()
    UNCHECKED_WEBHOOK = auto()
    UNCHECKED_DEFAULT_CLASS = auto()
    UNCHECKED_JOB_MAY_EXIST = auto()
    UNCHECKED_REPEATED_KEY = auto()

    # Other findings.
    SET_EMPTIED = auto()
    SHARED = auto()
    SHARED_BY_MANY = auto()
    GENERATED_TWICE = auto()
    TWO_MAKERS = auto()
    NO_VALUE = auto()
    PLACEHOLDER = auto()
    PLACEHOLDER_NAME = auto()
    OLD_COPY = auto()
    VERSION_REMOVED = auto()
    REFERENCE_REMOVED = auto()
    ENTRY_REMOVED = auto()
    SELECTS_NOTHING = auto()
    ROTATES = auto()
    NOW_RANDOM = auto()
    VALUE_NOT_READ = auto()
    VALUE_NO_LONGER_READ = auto()
    NEAREST_VALUE = auto()

    # Assumptions.
    ASSUME_NO_POLICY = auto()
    ASSUME_WINDOWS_OPEN = auto()
    ASSUME_ONE_CLUSTER = auto()
    ASSUME_MORE_INSIDE = auto()
    ASSUME_MORE_OF_KIND = auto()


class Note(Struct, frozen=True, order=True):
    """A reason, a doubt, a remedy, an assumption, or part of a finding."""

    code: Code
    args: tuple[str, ...] = ()  # Names and values from the repository.


Notes = tuple[Note, ...]


def note(code: Code, *args: str) -> Note:
    return Note(code, args)
