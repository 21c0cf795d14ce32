"""Whose word counts: the flags, the base's file, and the little that an untrusted head may add."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from argoplan import limits
from argoplan.argocd.settings import Cluster
from argoplan.config.file import FILE_NAMES, parse_inventory, parse_settings, parse_yaml
from argoplan.config.options import TOOL_SETTINGS, Config, Guard
from argoplan.errors import Broken, ConfigError
from argoplan.model.inventory import InventoryEdit
from argoplan.model.plan import Problem, Status
from argoplan.model.risks import Rule

Read = Callable[[str], bytes | None]  # A file of one revision, by its path.
Check = Callable[[Mapping[str, Any]], object]  # Raises ConfigError.

# Not even the first file may run code, show a Secret or let its own deletions through.
_NEVER_FROM_HEAD = ("argocd_version", "plugins", "readable_secrets", "guard_exceptions", "unplanned_apps")
# Where the first file meets a guard that is on already, only what cannot hide a deletion counts.
_HARMLESS = (
    *("guard", "max_deleted_apps", "stateful_kinds", "blocking_rules", "no_self_approval", "all", "strict"),
    *("clusters", "clusters_file", "title", "argocd_url", "commit_status"),
)
_POLICY_PARAMS = ("applicationsetcontroller.policy", "applicationsetcontroller.enable.policy.override")


class TrustPolicy(Struct, frozen=True):
    """How far the head is trusted. By default the user runs argoplan, on a change that they chose."""

    # The change can edit the flags, and the run has credentials. So the guard defaults to `stateful`, the stricter
    # of flag and file wins, tools default to the pinned builds, and credentials go only to URLs that the base names.
    in_workflow: bool = False
    from_fork: bool = False  # A fork's head in a run that has secrets: no plugins, no credentials and no live cluster.


class Loaded(Struct, frozen=True):
    """One Config serves both sides: it describes the world, which the merge does not change."""

    config: Config
    added_roots: tuple[str, ...] = ()  # The head names them, while the base leaves its roots to discovery.
    parameters: Mapping[str, Any] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()
    files: frozenset[str] = frozenset()  # Those of the repository that hold settings.
    inventory: InventoryEdit | None = None
    added_clusters: frozenset[str] = frozenset()  # The names of those that only an untrusted head lists.


def load(
    flags: Mapping[str, Any],
    base: Read,
    head: Read,
    trust: TrustPolicy,
    *,
    check_parameters: Check = dict,
    is_uncommitted: Callable[[Collection[str]], bool] | None = None,
) -> Loaded:
    """Pass the same reader twice for one revision alone.

    For a head that is the work tree, `is_uncommitted` tells whether the user has edited one of some files. Its settings
    count wholly, unless they are a commit's and a guard is on: a CI job's checkout is a work tree too.
    """
    problems: list[Problem] = []

    def is_committed(name: str) -> bool:
        return _read(head, name) is not None and not (is_uncommitted and is_uncommitted([name]))

    named = _NamedFiles(flags, is_committed)
    trusted, proposed = _read_both(lambda read: _file_settings(read, flags, named), base, head, problems)
    old = _readable_part(base, flags, named) if trusted is None else trusted
    new = proposed or {}
    guarded = trust.in_workflow or _has_guard({**old, **flags})
    names = (each.get(key, "") for each in (old, new) for key in ("clusters_file", "parameters_file"))
    is_own = is_uncommitted is not None and (not guarded or is_uncommitted({*FILE_NAMES, *names} - {""}))
    added_roots: tuple[str, ...] = ()
    if is_own or head is base:
        if problems:
            raise ConfigError(problems[0].message, file=problems[0].file, line=problems[0].line)
        values, base = dict(new), head
    else:
        values, added_roots = _with_additions(old, new)
        if trusted is None:
            values = _with_first_file(values, new, guarded=guarded)
    honoured = values | {"roots": added_roots} if added_roots and not guarded else values
    listed = values.get("clusters", ())
    if guarded and not is_own and head is not base and listed:
        values["clusters"] = _without_new_versions(listed, old.get("clusters", ()))
    if _but_inventory(new) != _but_inventory(honoured) or values.get("clusters", ()) != listed:
        message = "The edits to the settings count from the merge on; this plan uses those of the base."
        problems.append(Problem("Config", FILE_NAMES[0], message, FILE_NAMES[0], status=Status.NOTICE))
    rules = (*values.get("blocking_rules", ()), *flags.get("blocking_rules", ()))
    if trust.in_workflow and "blocking_rules" not in old:  # Only the base can let a failing sync through.
        rules = (Rule.SYNC_FAILS.value, *rules)
    values = _stricter(values, flags) if trust.in_workflow else {**values, **flags}
    values["blocking_rules"] = tuple(dict.fromkeys(rules))
    if trust.from_fork:
        values["plugins"] = False
    config = Config(**values)
    files = frozenset((*FILE_NAMES, config.clusters_file, config.parameters_file)) - {""}
    parameters: dict[str, Any] = {}
    if name := config.parameters_file:
        kept, brought = _read_both(
            lambda read: _parameters(named.read(name, "parameters_file", read), name, check_parameters),
            base,
            head if "parameters_file" in flags or new.get("parameters_file") == name else base,
            problems,
        )
        parameters = (brought if kept is None and not guarded else kept) or {}
    before, after = old.get("clusters"), new.get("clusters")
    inventory = None
    if before != after:
        file = flags.get("clusters_file") or new.get("clusters_file") or FILE_NAMES[0]
        inventory = InventoryEdit(file, before or (), after or (), before is None and guarded and not is_own)
    added = () if is_own else {cluster.name for cluster in after or ()} - {cluster.name for cluster in before or ()}
    roots = () if "roots" in flags else added_roots
    return Loaded(config, roots, parameters, tuple(problems), files, inventory, frozenset(added))


def _has_guard(values: Mapping[str, Any]) -> bool:
    is_on = values.get("guard", Guard.NONE) is not Guard.NONE
    return is_on or values.get("max_deleted_apps") is not None or bool(values.get("blocking_rules"))


def _but_inventory(values: Mapping[str, Any]) -> dict[str, Any]:
    """An edit to that has a preview of its own."""
    return {key: value for key, value in values.items() if key != "clusters"}


def _read_both(
    parse: Callable[[Read], dict[str, Any] | None], base: Read, head: Read, problems: list[Problem]
) -> tuple[dict[str, Any] | None, dict[str, Any] | None]:
    """A broken file at the base must not stop the change that mends it."""
    try:
        trusted = parse(base)
    except ConfigError:
        if head is base:
            raise
        return None, parse(head)
    try:
        return trusted, trusted if head is base else parse(head)
    except ConfigError as error:
        problems.append(Problem("Config", error.file or FILE_NAMES[0], error.message, error.file, error.line))
        return trusted, trusted


def _readable_part(read: Read, flags: Mapping[str, Any], named: "_NamedFiles") -> dict[str, Any]:
    """Each key of a broken file that is valid by itself, so that mending the file does not lift its guard."""
    values: dict[str, Any] = {}
    for name in FILE_NAMES:
        pieces: list[bytes] = []
        with suppress(ConfigError):
            data = _read(read, name) or b""
            pieces = re.split(rb"(?m)^(?=[^\s#-])", data)  # Each top-level key, in case the whole is no YAML.
            if isinstance(content := parse_yaml(data, name), dict):
                pieces = [json.dumps({key: value}).encode() for key, value in content.items()]
        for piece in pieces:
            with suppress(ConfigError):
                values |= parse_settings(piece, name)
    try:
        return _with_inventory(values, read, flags, named)
    except ConfigError:
        return {key: value for key, value in values.items() if key not in ("clusters", "clusters_file")}


def _with_first_file(values: dict[str, Any], proposed: Mapping[str, Any], *, guarded: bool) -> dict[str, Any]:
    """It sets what the base does not, and may tighten the guard. Its roots are only additions."""
    first = {key: value for key, value in proposed.items() if key not in (*_NEVER_FROM_HEAD, "roots")}
    if guarded:
        first = {key: value for key, value in first.items() if key in _HARMLESS and value is not Guard.NONE}
    elif params := first.get("argocd_cmd_params"):
        first["argocd_cmd_params"] = {key: value for key, value in params.items() if key not in _POLICY_PARAMS}
    guards = [each["guard"] for each in (first, values) if "guard" in each]
    return first | values | ({"guard": max(guards, key=list(Guard).index)} if guards else {})


def _file_settings(read: Read, flags: Mapping[str, Any], named: "_NamedFiles") -> dict[str, Any] | None:
    """With the inventory that `clusters-file` names joined to `clusters`; None if there is no file at all."""
    found = {name: data for name in FILE_NAMES if (data := _read(read, name)) is not None}
    if len(found) > 1:
        raise ConfigError(f"there are both {' and '.join(found)}; keep one", file=FILE_NAMES[1])
    values = next((parse_settings(data, name) for name, data in found.items()), {})
    values = _with_inventory(values, read, flags, named)
    return values if found or values else None


def _with_inventory(
    values: dict[str, Any], read: Read, flags: Mapping[str, Any], named: "_NamedFiles"
) -> dict[str, Any]:
    if name := flags.get("clusters_file", values.get("clusters_file")):
        inventory = parse_inventory(named.read(name, "clusters_file", read), name)
        return values | {"clusters": _joined(values.get("clusters", ()), inventory)}
    return values


def _with_additions(trusted: dict[str, Any], proposed: dict[str, Any]) -> tuple[dict[str, Any], tuple[str, ...]]:
    values = dict(trusted)
    if "clusters" in proposed:
        values["clusters"] = _joined(trusted.get("clusters", ()), proposed["clusters"])
    if not trusted.get("roots"):
        return values, proposed.get("roots", ())
    values["roots"] = tuple(dict.fromkeys((*trusted["roots"], *proposed.get("roots", ()))))
    return values, ()


def _without_new_versions(clusters: tuple[Cluster, ...], trusted: tuple[Cluster, ...]) -> tuple[Cluster, ...]:
    """A chart may render a resource only for some versions, so the head could hide it from both sides."""
    names = {cluster.name for cluster in trusted}
    return tuple(it if it.name in names else replace(it, kube_version=None, api_versions=()) for it in clusters)


def _joined(first: tuple[Cluster, ...], more: tuple[Cluster, ...]) -> tuple[Cluster, ...]:
    names, servers = {cluster.name for cluster in first}, {cluster.server for cluster in first}
    return first + tuple(cluster for cluster in more if cluster.name not in names and cluster.server not in servers)


def _stricter(values: dict[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    """A pull request can edit its workflow's inputs, so where the file is stricter, the file wins."""

    def given(name: str) -> list[Any]:
        return [source[name] for source in (values, flags) if source.get(name) is not None]

    return {
        **dict.fromkeys(TOOL_SETTINGS, "pinned"),
        **values,
        **flags,
        "argocd_version": next(filter(None, given("argocd_version")), ""),
        "guard": max(given("guard"), key=list(Guard).index, default=Guard.STATEFUL),
        "max_deleted_apps": min(given("max_deleted_apps"), default=None),
        "no_validate": min(given("no_validate"), default=False),
        "no_self_approval": any(given("no_self_approval")),
    }


def _parameters(data: bytes, file: str, check: Check) -> dict[str, Any]:
    content = parse_yaml(data, file) or {}
    if not isinstance(content, dict):
        raise ConfigError(f"{file} must be a map from the names of ApplicationSets to their parameters", file=file)
    try:
        check(content)
    except ConfigError as error:
        raise ConfigError(error.message, file=file) from None
    return content


class _NamedFiles:
    """Only a flag may name a file that git does not hold. That one is read once, since it may be a pipe."""

    def __init__(self, flags: Mapping[str, Any], is_committed: Callable[[str], bool]) -> None:
        self._flags = flags
        self._is_committed = is_committed
        self._outside: dict[str, bytes] = {}

    def read(self, name: str, attribute: str, read: Read) -> bytes:
        is_inside = not name.startswith(("/", "../"))
        if is_inside and (data := _read(read, name)) is not None:
            return data
        cause = "the repository has no such file"
        # One that the head brings is on disk if the head is checked out, and must not pass for the base's.
        if attribute in self._flags and not (is_inside and self._is_committed(name)):
            try:
                if name not in self._outside:
                    with open(name, "rb") as file:
                        self._outside[name] = file.read(limits.FILE_BYTES + 1)  # Enough for the parser to refuse it.
                return self._outside[name]
            except OSError as error:
                cause = error.strerror or str(error)
        raise ConfigError(f"{attribute.replace('_', '-')}: cannot read {name}: {cause}", file=name)


def _read(read: Read, name: str) -> bytes | None:
    try:
        return read(name)
    except Broken as error:
        raise ConfigError(error.message, file=name) from None
