"""Whose word counts: the flags, the base's file, and the little that an untrusted head may add."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct, field

from argoplan import limits
from argoplan.argocd.settings import Cluster
from argoplan.config.file import FILE_NAMES, parse_inventory, parse_settings, parse_yaml
from argoplan.config.options import TOOL_SETTINGS, Config, Guard
from argoplan.errors import Broken, ConfigError
from argoplan.model.plan import Problem, Status
from argoplan.model.risks import Rule

Read = Callable[[str], bytes | None]  # A file of one revision, by its path.
Check = Callable[[Mapping[str, Any]], object]  # Raises ConfigError.

# Not even the first file may run code, show a Secret or let its own deletions through.
_NEVER_FROM_HEAD = ("plugins", "readable_secrets", "guard_exceptions", "unplanned_apps")
# On GitHub the first file meets a guard that is on already, so only what cannot hide a deletion counts.
_HARMLESS = (
    *("guard", "max_deleted_apps", "stateful_kinds", "blocking_rules", "no_self_approval", "all", "strict"),
    *("clusters", "clusters_file", "title", "argocd_url", "commit_status"),
)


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


def load(
    flags: Mapping[str, Any], base: Read, head: Read, trust: TrustPolicy, *, check_parameters: Check = dict
) -> Loaded:
    """Pass the same reader twice for a head that is trusted."""
    problems: list[Problem] = []
    named = _NamedFiles(flags)
    trusted, proposed = _read_both(lambda read: _file_settings(read, flags, named), base, head, problems)
    added_roots: tuple[str, ...] = ()
    if trusted is None:
        values = {key: value for key, value in (proposed or {}).items() if key not in _NEVER_FROM_HEAD}
        if trust.in_workflow:
            added_roots = values.get("roots", ())
            values = {key: value for key, value in values.items() if key in _HARMLESS and value is not Guard.NONE}
    else:
        values, added_roots = _with_additions(trusted, proposed or {})
    if (proposed or {}) != values:
        message = "The edits to the settings count from the merge on; this plan uses those of the base."
        problems.append(Problem("Config", FILE_NAMES[0], message, FILE_NAMES[0], status=Status.NOTICE))
    values = _stricter(values, flags) if trust.in_workflow else {**values, **flags}
    if trust.in_workflow and "blocking_rules" not in (trusted or {}):  # Only the base can let a failing sync through.
        values["blocking_rules"] = tuple(dict.fromkeys((Rule.SYNC_FAILS.value, *values.get("blocking_rules", ()))))
    if trust.from_fork:
        values["plugins"] = False
    config = Config(**values)
    files = frozenset((*FILE_NAMES, config.clusters_file, config.parameters_file)) - {""}
    parameters: dict[str, Any] = {}
    if name := config.parameters_file:
        old, new = _read_both(
            lambda read: _parameters(named.read(name, "parameters_file", read, base, head), name, check_parameters),
            base,
            head,
            problems,
        )
        parameters = (new if old is None else old) or {}
    return Loaded(config, () if "roots" in flags else added_roots, parameters, tuple(problems), files)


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


def _file_settings(read: Read, flags: Mapping[str, Any], named: "_NamedFiles") -> dict[str, Any] | None:
    """With the inventory that `clusters-file` names joined to `clusters`; None if there is no file at all."""
    found = {name: data for name in FILE_NAMES if (data := _read(read, name)) is not None}
    if len(found) > 1:
        raise ConfigError(f"there are both {' and '.join(found)}; keep one", file=FILE_NAMES[1])
    values = next((parse_settings(data, name) for name, data in found.items()), {})
    if name := flags.get("clusters_file", values.get("clusters_file")):
        inventory = parse_inventory(named.read(name, "clusters_file", read), name)
        values["clusters"] = _joined(values.get("clusters", ()), inventory)
    return values if found or values else None


def _with_additions(trusted: dict[str, Any], proposed: dict[str, Any]) -> tuple[dict[str, Any], tuple[str, ...]]:
    values = dict(trusted)
    if "clusters" in proposed:
        values["clusters"] = _joined(trusted.get("clusters", ()), proposed["clusters"])
    if not trusted.get("roots"):
        return values, proposed.get("roots", ())
    values["roots"] = tuple(dict.fromkeys((*trusted["roots"], *proposed.get("roots", ()))))
    return values, ()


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
        "guard": max(given("guard"), key=list(Guard).index, default=Guard.STATEFUL),
        "max_deleted_apps": min(given("max_deleted_apps"), default=None),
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

    def __init__(self, flags: Mapping[str, Any]) -> None:
        self._flags = flags
        self._outside: dict[str, bytes] = {}

    def read(self, name: str, attribute: str, *revisions: Read) -> bytes:
        for read in revisions if not name.startswith(("/", "../")) else ():
            if (data := _read(read, name)) is not None:
                return data
        cause = "the repository has no such file"
        if attribute in self._flags:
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
