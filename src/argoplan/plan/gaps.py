"""Failure belongs to the change: what could not be rendered, and whether the change touches it."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from msgspec.structs import replace

from argoplan.config.options import Config
from argoplan.model.evaluation import Failed, Rendered, Unevaluated
from argoplan.model.gaps import Cause, Gap, Unknown
from argoplan.model.plan import Problem, Status
from argoplan.model.tree import AppNode, AppTree, Change, Holder, Impact, RootNode, SetNode, object_of, trouble_of


def find_gaps(change: Change, config: Config) -> Iterator[Gap]:
    """Those of resources and of APIs. The rules of deletion add their own."""
    for before, after in change.pairs():
        if after is None:
            yield from _gaps_of(before, before)  # What its removal deletes is a gap of its own.
        elif found := _gaps_of(after, before):
            impact = change.impact.get(after.id)
            yield from (_judged(gap, after, before, impact, strict=config.strict) for gap in found)
        elif isinstance(after, AppNode) and not (isinstance(before, AppNode) and before.is_like(after)):
            for api in after.resources.assumed_absent if isinstance(after.resources, Rendered) else ():
                yield replace(_gap(Unknown.API, after, Unevaluated(api, "clusters")), touched=True)


def gaps_in(tree: AppTree) -> Iterator[Gap]:
    """Of one revision alone."""
    return (gap for holder in tree.holders() for gap in _gaps_of(holder, None))


def unknown_deletions(holder: Holder, trouble: Failed | Unevaluated, *, cascades: bool = False) -> Gap:
    """For an app, set or root that may lose something, where `trouble` keeps us from saying what."""
    cause = Cause.ALREADY_BROKEN if isinstance(trouble, Failed) else Cause.NOT_EVALUATED
    return replace(_gap(Unknown.DELETIONS, holder, trouble), cause=cause, detail="", touched=True, cascades=cascades)


def tolerated(gaps: Iterable[Gap], config: Config) -> Iterator[Gap]:
    """Marks what `unplanned-apps` names. What the change itself breaks stays a failure."""
    for gap in gaps:
        is_named = any(fnmatchcase(gap.name, glob) for glob in config.unplanned_apps)
        yield replace(gap, unplanned=True) if is_named and gap.cause is not Cause.BROKEN and not config.strict else gap


def fixed(change: Change) -> Iterator[Problem]:
    """What fails at the base only, and what it is compared with instead."""
    for before, after in change.pairs():
        if before is None:
            continue
        baseline = change.baselines.get(before.id)
        gaps = [_gap(Unknown.RESOURCES, before, baseline.failure)] if baseline else _gaps_of(before, None)
        if gaps and after and not _gaps_of(after, None):
            gap = gaps[0]
            status = Status.NOTICE if gap.cause is Cause.NOT_EVALUATED else Status.FIXED
            lead = "it is not evaluated at the base: " if gap.cause is Cause.NOT_EVALUATED else ""
            yield Problem(gap.kind, gap.name, lead + gap.detail, gap.file, gap.line, status, id=gap.id)
        if baseline:
            message = f"compared with {baseline.commit[:7]}, the last commit at which it rendered"
            yield Problem(gaps[0].kind, gaps[0].name, message, status=Status.NOTICE, id=before.id)


def _gaps_of(holder: Holder | None, before: Holder | None) -> list[Gap]:
    """Its own trouble first, and then a set's invalid apps. `before` tells what was already broken."""
    if holder is None:
        return []
    found = []
    if trouble := trouble_of(holder):
        found.append((trouble, before is not None and isinstance(trouble_of(before), Failed)))
    if isinstance(holder, SetNode) and holder.expansion.rejected:
        known = dict(before.expansion.rejected) if isinstance(before, SetNode) else {}
        for name, why in holder.expansion.rejected:
            found.append((Failed(why if name in why else f"{name}: {why}"), name in known))
    gaps = [(_gap(Unknown.RESOURCES, holder, trouble), is_old) for trouble, is_old in found]
    return [replace(gap, cause=Cause.ALREADY_BROKEN) if old and gap.cause is Cause.BROKEN else gap for gap, old in gaps]


def _judged(gap: Gap, after: Holder, before: Holder | None, impact: Impact | None, *, strict: bool) -> Gap:
    trouble, files = trouble_of(after), impact.files if impact else ()
    if gap.cause is not Cause.NOT_EVALUATED and not isinstance(after, RootNode) and after.place.carried:
        # It stands in the head only because whatever makes it is broken there, and that is the failure.
        return replace(gap, touched=strict)
    if trouble is None or gap.detail != trouble.message:
        # Argo CD never makes a set's invalid app, so no file of that app counts.
        return replace(gap, touched=strict or gap.cause is Cause.BROKEN or bool(impact and impact.spec))
    is_new = gap.cause is Cause.BROKEN or before is None or trouble_of(before) is None
    return replace(gap, touched=strict or is_new or impact is not None, caused_by=files)


def _gap(unknown: Unknown, holder: Holder, trouble: Failed | Unevaluated) -> Gap:
    if isinstance(holder, RootNode):
        gap = Gap(unknown, Cause.BROKEN, "Root", holder.path, trouble.message, id=holder.id, root=holder.path)
    else:
        item, place = object_of(holder), holder.place
        gap = Gap(unknown, Cause.BROKEN, type(item).__name__, item.name, trouble.message, id=place.id, root=place.root)
        gap = replace(gap, file=place.file, line=place.line)
    if isinstance(trouble, Unevaluated):
        return replace(gap, cause=Cause.NOT_EVALUATED, setting=trouble.setting)
    return replace(gap, file=trouble.file, line=trouble.line) if trouble.file else gap
