"""Where more than one version of Argo CD may be running, a deletion counts if any of them makes it.

The merge is simulated again, on the same renders, for each version that could act otherwise. Where a version would also
render otherwise, that is another reading of the change, with trees of its own.
"""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from argoplan.argocd import version_use, versions
from argoplan.argocd.settings import ArgoSettings
from argoplan.argocd.versions import Feature, Installed, Version
from argoplan.config.options import Config
from argoplan.model.facts import Facts, Need
from argoplan.model.notes import Code, Note, note
from argoplan.model.risks import Deletion, When
from argoplan.model.tree import AppNode, AppTree, Change, Node, SetNode
from argoplan.plan.index import PlanIndex, grouped
from argoplan.plan.sync.disposition import Departure
from argoplan.plan.sync.merged import Merge

_Node = TypeVar("_Node", AppNode, SetNode)


class Reading(NamedTuple):
    """The versions to build the two trees with. They differ where the change itself upgrades Argo CD."""

    base: Installed
    head: Installed
    doubt: Note  # For what is deleted only in this reading.


def other_readings(change: Change, installed: Installed) -> Iterator[Reading]:
    if not installed.is_known:
        touched = (node for pair in change.pairs() if not _is_alike(*pair) for node in pair)
        turns = _turning_versions((node for node in touched if isinstance(node, AppNode | SetNode)), change)
        for alike in grouped((sum(turn <= it for turn in turns), it) for it in installed.possible).values():
            if installed.version not in alike:
                other = Installed.among(alike)
                yield Reading(other, other, note(Code.MAY_DIFFER_BY_VERSION, _span(alike)))
    for old, new in installed.upgrades:
        if any(min(old, new) < turn <= max(old, new) for turn in _turning_versions(change.head.nodes(), change)):
            doubt = note(Code.MAY_FOLLOW_UPGRADE, str(old), str(new))
            yield Reading(Installed.among([old]), Installed.among([new]), doubt)


def _is_alike(before: object, after: object) -> bool:
    if isinstance(before, SetNode) and isinstance(after, SetNode):
        return before.expansion is after.expansion
    return isinstance(before, AppNode) and isinstance(after, AppNode) and before.is_like(after)


def _turning_versions(nodes: Iterable[Node], change: Change) -> set[Version]:
    """Each may make something else of these nodes than the version before it, or other apps of any set.

    Every set counts, since nothing shows whether the change touches an app that only another version generates.
    """
    turns: set[Version] = set()
    for node in nodes:
        turns.update(
            version_use.of_app(node.app) if isinstance(node, AppNode) else version_use.of_template(node.appset)
        )
    for node in (*change.base.sets.values(), *change.head.sets.values()):
        turns.update(version_use.of_generators(node.appset))
        if node.expansion.duplicates:
            turns.add(versions.since(Feature.DUPLICATES_ALL_DROPPED))
    return turns


def in_doubt(deletion: Deletion, reading: Reading) -> Deletion:
    has_doubt = any(each.code is reading.doubt.code for each in deletion.why)
    return replace(deletion, certain=False, why=deletion.why if has_doubt else (*deletion.why, reading.doubt))


def add_other_versions(merge: Merge, index: PlanIndex, facts: Facts, config: Config) -> Need | None:
    """Puts what they delete among the merge's removals."""
    removals = merge.removals
    if not (removals.departures or index.asked_version or any(sync.removals for sync in merge.syncs)):
        return None
    settings = {node.settings.fingerprint: node.settings for node in _nodes(facts)}
    if not settings or len(possible := (own := next(iter(settings.values()))).possible_versions) < 2:
        return None
    if not index.asked_version and not _reads_differently(facts, list(settings.values()), min(possible)):
        return None
    answers = {own.version: removals.departures}
    for version in possible:
        if version not in answers:
            other_index = PlanIndex(_read_by(facts, settings, version), config)
            other = Merge(other_index)
            other.run()
            if need := other_index.need():
                return need
            answers[version] = other.removals.departures
            removals.unknown = other.removals.unknown | removals.unknown
    identities = dict.fromkeys(identity for found in answers.values() for identity in found)
    removals.departures = {identity: _worst(identity, answers) for identity in identities}
    return None


def _nodes(facts: Facts) -> Iterator[Node]:
    yield from facts.change.base.nodes()
    yield from facts.change.head.nodes()


def _reads_differently(facts: Facts, settings: list[ArgoSettings], oldest: Version) -> bool:
    """Whether a sync policy or a project has something that not every version acts on."""
    apps = {node.app for node in _nodes(facts) if isinstance(node, AppNode)}
    return any(each.read_by(oldest).projects != each.read_by(versions.NEWEST).projects for each in settings) or any(
        app.read_by(oldest).spec.get("syncPolicy") != app.read_by(versions.NEWEST).spec.get("syncPolicy")
        for app in apps
    )


def _read_by(facts: Facts, settings: dict[str, ArgoSettings], version: Version) -> Facts:
    read = {fingerprint: each.read_by(version) for fingerprint, each in settings.items()}

    def with_settings(node: _Node) -> _Node:
        return replace(node, settings=read.get(node.settings.fingerprint) or node.settings.read_by(version))

    def app(node: AppNode) -> AppNode:
        return replace(with_settings(node), app=node.app.read_by(version))

    def tree(old: AppTree) -> AppTree:
        apps = {key: app(node) for key, node in old.apps.items()}
        return AppTree(old.roots, apps, {key: with_settings(node) for key, node in old.sets.items()})

    change = replace(facts.change, base=tree(facts.change.base), head=tree(facts.change.head))
    variants = {
        key: app(node) if isinstance(node, AppNode) else with_settings(node) for key, node in facts.variants.items()
    }
    return replace(facts, change=change, variants=variants)


def _worst(identity: Hashable, answers: dict[Version, dict[Hashable, Departure]]) -> Departure:
    """Of equals it takes the first, which is that of the version that was rendered."""
    found = {version: each[identity] for version, each in answers.items() if identity in each}
    worst = max(found.values(), key=lambda item: item.disposition.rank)
    agreeing = sorted(version for version, item in found.items() if item.disposition.when is worst.disposition.when)
    if worst.disposition.when is When.NEVER:
        return worst
    if len(agreeing) == len(answers):  # It is certain only if it is under each.
        return min(found.values(), key=lambda item: item.disposition.rank)
    return replace(worst, disposition=worst.disposition.maybe(Code.MAY_DIFFER_BY_VERSION, _span(agreeing)))


def _span(ordered: list[Version]) -> str:
    return "-".join(map(str, dict.fromkeys((ordered[0], ordered[-1]))))
