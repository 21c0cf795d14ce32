"""`diff`, from a request to its Plan."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from argoplan import __version__
from argoplan.config.options import Config
from argoplan.config.words import as_words
from argoplan.engine import rooting
from argoplan.engine.comparing import HeadEvaluator, settled_change
from argoplan.engine.given import read_given
from argoplan.engine.machinery import Machinery, start
from argoplan.engine.request import Request
from argoplan.engine.rooting import Rooted
from argoplan.engine.sides import open_sides
from argoplan.engine.touch import missed_by, touching_files
from argoplan.errors import ArgoplanError, Broken
from argoplan.git.revisions import WORK_TREE
from argoplan.model.plan import Context, Plan, Problem, Status, problem_of
from argoplan.model.tree import AppNode, Change, Impact, RootNode, SetNode, object_of, trouble_of
from argoplan.plan.assemble import make_plan
from argoplan.plan.exclusions import exclusion_notices
from argoplan.plan.unread import unclaimed_files, unread_notices
from argoplan.tree.builder import GivenSets

# They say how this machine runs, or how the plan is published, so they are no help to whoever repeats it elsewhere.
_LOCAL_FLAGS = ("cache_dir", "cache_size", "jobs", "shard", "comment_id", "commit_status", "no_self_approval")


class _Compared(NamedTuple):
    change: Change
    remarks: Sequence[Problem]
    random_fields: int = 0


def plan_change(request: Request) -> Plan:
    """Never raises for bad input: that is a Plan with errors."""
    try:
        with start(request, compare=not request.live) as machinery:
            return replace(_plan(machinery), context=_context(machinery))
    except ArgoplanError as error:
        return Plan(errors=(problem_of(error),), context=Context(title=request.flags.get("title", Context().title)))


def load_config(request: Request) -> Config:
    """The settings in effect. Raises ArgoplanError."""
    with open_sides(request, compare=not request.live) as sides:
        return sides.loaded.config


def _plan(machinery: Machinery) -> Plan:
    sides, config, live = machinery.sides, machinery.config, machinery.request.live
    given = read_given(machinery.request.files)
    rooted = rooting.find(machinery)
    change, remarks, random_fields = (_against_cluster if live else _against_base)(machinery, rooted, given)
    impact = {}
    for before, after in change.pairs():
        if after and trouble_of(after):
            files = () if isinstance(after, RootNode) else touching_files(after, sides.head, change.files)
            spec = (
                isinstance(before, AppNode | SetNode)
                and isinstance(after, AppNode | SetNode)
                and not live
                and not object_of(before).is_written_like(object_of(after))
            )
            if files or spec:
                impact[after.id] = Impact(files, spec)
    problems = (*sides.loaded.problems, *rooted.notes, *remarks)
    change = replace(change, impact=impact, problems=problems, random_fields=random_fields)
    return HeadEvaluator(machinery, change).answer(lambda facts: make_plan(facts, config))


def _against_base(machinery: Machinery, rooted: Rooted, given: GivenSets | None) -> _Compared:
    sides = machinery.sides
    change, random_fields = settled_change(machinery, rooted, given)
    unread = unclaimed_files(change, rooted.inactive | sides.loaded.files)
    remarks = unread_notices(change, unread, lambda node: missed_by(node, sides.head, machinery.renderer))
    remarks += exclusion_notices(change)
    try:  # Discovery passes over a file that is too large, and it may be a root.
        sides.head.snapshot.read_many([file for file in unread if file.endswith((".yaml", ".yml"))])
    except Broken as error:
        remarks.append(problem_of(error))
    if sides.revisions.note:
        remarks.append(Problem("Run", "revisions", sides.revisions.note, status=Status.NOTICE))
    return _Compared(change, remarks, random_fields)


def _against_cluster(machinery: Machinery, rooted: Rooted, given: GivenSets | None) -> _Compared:
    from argoplan.engine.live import live_change  # The Kubernetes client takes longer to import than a plan to make.

    found = live_change(machinery, rooted, given)
    return _Compared(found.change, found.problems)


def _context(machinery: Machinery) -> Context:
    request, config, revisions = machinery.request, machinery.config, machinery.sides.revisions
    head = request.shown_head or revisions.shown_head
    branch = machinery.sides.head.branch
    flags = {name: value for name, value in request.flags.items() if name not in _LOCAL_FLAGS}
    if request.on_github:
        flags["guard"] = config.guard
    if "HEAD" not in machinery.sides.head.followed:
        flags["target_branch"] = branch  # A commit's id does not say it.
    command = ["argoplan", "diff", *(["--live"] if request.live else ["--base", revisions.tip[:12]])]
    command += [] if head == WORK_TREE else ["--head", head[:12]]
    command += [word for file in request.files for word in ("--file", str(file))]
    return Context(
        base="live" if request.live else revisions.base,
        head=head,
        target_branch=branch,
        tools={"argoplan": __version__, **dict(sorted(machinery.toolbox.used().items()))},
        command=(*command, *as_words(flags)),
        title=config.title,
        argocd_url=config.argocd_url,
        names_only=config.names_only,
    )
