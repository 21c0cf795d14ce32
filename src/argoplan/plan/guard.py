"""The guard: which deletions and findings stop the merge, and how an approval lets them through."""

import hashlib
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase

from msgspec.structs import replace

from argoplan.config.options import Config, Guard
from argoplan.manifests.identity import ResourceKey
from argoplan.manifests.values import canonical
from argoplan.model.notes import Code, note
from argoplan.model.plan import Plan
from argoplan.model.risks import Block, Deletion, Risks, Rule, When

_DIGEST_LENGTH = 16


def blocks(risks: Risks, config: Config) -> tuple[Block, ...]:
    """One for each thing that is stopped.

    A digest names the thing alone. Why it goes, when, on which line, and which setting stops it may all differ in
    the next push without anything more being deleted.
    """
    found = [*_deletion_blocks(risks, config), *_unknown_blocks(risks, config), *_finding_blocks(risks, config)]
    return tuple({block.digest: block for block in found}.values())


def approve(plan: Plan, digests: Collection[str], by: str) -> Plan:
    """The plan with the blocks that `digests` names lifted. Any other block still stops it."""
    covered = frozenset(digests)
    if not any(block.digest in covered for block in plan.blocks):
        return plan
    return replace(
        plan,
        blocks=tuple(replace(block, approved=True) if block.digest in covered else block for block in plan.blocks),
        context=replace(plan.context, approved_by=by),
    )


def _deletion_blocks(risks: Risks, config: Config) -> Iterator[Block]:
    due = [
        item
        for item in risks.deletions
        if item.when is not When.NEVER and not _excepted(config, item.application, item.kind, item.namespace, item.name)
    ]
    too_many = config.max_deleted_apps is not None and sum(item.is_app for item in due) > config.max_deleted_apps
    for item in due:
        if _guarded(item, config.guard):
            reason = f"guard: {config.guard}"
        elif too_many and item.is_app:
            reason = f"max-deleted-apps: {config.max_deleted_apps}"
        else:
            continue
        identity = (item.root, item.application, item.cluster, item.group, item.kind, item.namespace, item.name)
        subject = (note(Code.VERBATIM, ResourceKey(item.group, item.kind, item.namespace, item.name).title),)
        yield Block(_digest("deletion", *identity), item.application, subject, reason, id=item.id)


def _guarded(item: Deletion, guard: Guard) -> bool:
    match guard:
        case Guard.NONE:
            return False
        case Guard.STATEFUL:
            return item.stateful
        case Guard.APPS:
            return item.stateful or item.is_app
        case Guard.ANY:
            return item.stateful or not item.superseded


def _unknown_blocks(risks: Risks, config: Config) -> Iterator[Block]:
    if config.guard is Guard.NONE:
        return
    for item in risks.gaps:
        # Kinds and names are unknown, so only an exception that holds for all of them applies.
        if item.blocks and not any(
            fnmatchcase(item.name, rule.app) and rule.kind == rule.namespace == rule.name == "*"
            for rule in config.guard_exceptions
        ):
            subject = (note(Code.UNKNOWN_RESOURCES, item.kind, item.name),)
            yield Block(
                _digest("unknown", item.root, item.kind, item.name),
                item.name,
                subject,
                f"guard: {config.guard}",
                id=item.id,
            )


def _finding_blocks(risks: Risks, config: Config) -> Iterator[Block]:
    rules: dict[str, str] = {rule: rule for rule in config.blocking_rules}
    if Rule.SYNC_FAILS in rules:
        rules.setdefault(Rule.LATER_SYNC_FAILS, Rule.SYNC_FAILS)
    for finding in risks.findings:
        if finding.rule in rules:
            # Later notes count by their codes alone, since their arguments may be words, as in a refusal.
            codes, names = (each.code.value for each in finding.what), finding.what[0].args
            identity = _digest("finding", finding.rule, finding.id, finding.application, *codes, *names)
            yield Block(
                identity, finding.application, finding.what, f"blocking-rules: {rules[finding.rule]}", id=finding.id
            )


def _excepted(config: Config, app: str, kind: str, namespace: str, name: str) -> bool:
    return any(
        fnmatchcase(app, rule.app)
        and fnmatchcase(kind, rule.kind)
        and fnmatchcase(namespace, rule.namespace)
        and fnmatchcase(name, rule.name)
        for rule in config.guard_exceptions
    )


def _digest(*identity: str) -> str:
    return hashlib.sha256(canonical(identity).encode()).hexdigest()[:_DIGEST_LENGTH]
