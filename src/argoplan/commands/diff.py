"""`diff`, from a request to its Plan; and one shard of its renders."""

from contextlib import closing
from functools import partial

from msgspec.structs import replace

from argoplan import __version__
from argoplan.argocd.versions import RELEASES
from argoplan.commands import roots
from argoplan.commands.other_versions import other_deletions
from argoplan.commands.request import Request
from argoplan.commands.services import Services, start
from argoplan.config.file import parse_shard
from argoplan.config.options import Config
from argoplan.config.words import as_words
from argoplan.crash import explained
from argoplan.discovery.secrets import written_secrets
from argoplan.errors import ConfigError
from argoplan.git.revisions import WORK_TREE
from argoplan.model.facts import Facts, Need
from argoplan.model.plan import Context, Plan, Problem, Status, problem_of
from argoplan.model.risks import Deletion
from argoplan.model.secrets import NONE_WRITTEN, WrittenSecrets
from argoplan.model.tree import Change
from argoplan.plan.assemble import make_plan
from argoplan.plan.redaction.redactor import Redactor
from argoplan.plan.redaction.teaching import redactor_for
from argoplan.resolve.dry_runs import DryRuns
from argoplan.resolve.git_base import GitBase
from argoplan.resolve.loop import Provider, resolve

# They say how this machine runs, or how the plan is published, so they are no help to whoever repeats it elsewhere.
_LOCAL_FLAGS = ("cache_dir", "cache_size", "jobs", "shard", "comment_id", "commit_status", "no_self_approval")


def plan_change(request: Request) -> Plan:
    """Programs read the result, so bad input and even a bug give a whole Plan, with errors."""
    config, written = Config(), NONE_WRITTEN
    try:
        with start(request, compare=not request.live) as services:
            # Read first, and not when a rule asks: an error that ends the run may quote them too.
            config, written = services.config, written_secrets((services.base.snapshot, services.head.snapshot))
            return replace(_plan(services, written), context=Redactor().redacted(_context(services), is_prose=False))
    except Exception as error:
        context = Context(title=request.flags.get("title", Context().title))
        plan = Plan(errors=(problem_of(explained(error)),), context=context)
        return redactor_for(None, config, written).redacted(plan)


def load_config(request: Request) -> Config:
    """The settings in effect. Raises ArgoplanError."""
    with start(request, compare=not request.live) as services:
        return services.config


def render_shard(request: Request) -> int:
    """Renders one machine's part of the change into the cache, and says how many apps that was.

    An app that fails is not this run's failure: the plan will say so.
    """
    index, count = parse_shard(request.flags["shard"])
    with start(request, compare=True) as services:
        if services.config.no_cache:
            raise ConfigError("--shard renders into the cache, so it cannot go with --no-cache")
        found = roots.find(services)
        need = _git_base(services, found).change()
        wanted = need.renders if isinstance(need, Need) else ()
        # Every shard sees the same list. Dealing it out in order gives each an equal share of every chart's apps.
        own = set(sorted({node.id for node in wanted})[index - 1 :: count])
        found.store.render(node for node in wanted if node.id in own)
        return len(own)


def _plan(services: Services, written: WrittenSecrets) -> Plan:
    found = roots.find(services)
    provider: Provider
    if services.request.live:
        from argoplan.commands.live import live_base  # The Kubernetes client takes longer to import than a plan.

        provider, store = live_base(services, found)
    else:
        provider, store = _git_base(services, found), found.store
    problems = [*services.loaded.problems, *services.version_notices, *found.notes]
    if note := services.revisions.note:
        problems.append(Problem("Run", "revisions", note, status=Status.NOTICE))

    def rule(facts: Facts, deleted_otherwise: tuple[Deletion, ...] = ()) -> tuple[Plan, Change] | Need:
        change = replace(
            facts.change, problems=(*problems, *facts.change.problems), inventory=services.loaded.inventory
        )
        plan = make_plan(replace(facts, change=change, deleted_otherwise=deleted_otherwise), services.config, written)
        return plan if isinstance(plan, Need) else (plan, change)

    sides = services.base.snapshot, services.head.snapshot
    dry_runs = DryRuns(
        services.toolbox,
        services.cache,
        *sides,
        lambda: services.renderer.has_read_private,
        wanted=not services.config.no_validate,
    )
    with closing(dry_runs):
        plan, change = resolve(provider, store, services.head, rule, dry_runs)
        if not services.request.live and (more := tuple(other_deletions(services, found, change, dry_runs))):
            plan, _ = resolve(provider, store, services.head, partial(rule, deleted_otherwise=more), dry_runs)
        return plan


def _git_base(services: Services, found: roots.Roots) -> GitBase:
    return GitBase(
        found.store,
        found.base,
        found.head,
        everything=services.config.all or services.config.strict,
        settings_files=services.loaded.files,
        inactive=found.inactive,
    )


def _tools(services: Services) -> dict[str, str]:
    """With Argo CD, if its version is known, and those of its own tools that we had only another build of."""
    used, version = services.toolbox.used(), services.argocd.version
    if not services.argocd.is_known:
        return used
    others = [f"{name} {own}" for name, own in RELEASES[version].tools.items() if used.get(name, own) != own]
    return {**used, "Argo CD": f"{version} (its own: {', '.join(others)})" if others else str(version)}


def _context(services: Services) -> Context:
    request, config, revisions = services.request, services.config, services.revisions
    head = request.shown_head or revisions.shown_head
    flags = {name: value for name, value in request.flags.items() if name not in _LOCAL_FLAGS}
    if request.trust.in_workflow:
        flags |= {"guard": config.guard, "blocking_rules": config.blocking_rules}
    if "HEAD" not in services.head.followed:
        flags["target_branch"] = services.head.branch  # A commit's id does not say it.
    command = ["argoplan", "diff", *(["--live"] if request.live else ["--base", revisions.tip[:12]])]
    command += [] if head == WORK_TREE else ["--head", head[:12]]
    command += [word for file in request.files for word in ("--file", str(file))]
    return Context(
        base="live" if request.live else revisions.base,
        head=head,
        target_branch=services.head.branch,
        tools={"argoplan": __version__, **_tools(services)},
        command=(*command, *as_words(flags)),
        title=config.title,
        argocd_url=config.argocd_url,
        names_only=config.names_only,
    )
