"""`argoplan github`: plan the change that an event describes, and post the plan."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from argoplan.commands.diff import load_config, plan_change, render_shard
from argoplan.commands.request import Request
from argoplan.config.merge import TrustPolicy
from argoplan.config.options import Config
from argoplan.crash import explained
from argoplan.errors import ArgoplanError
from argoplan.github.annotations import annotate
from argoplan.github.api import Api
from argoplan.github.change import Change, find_change, is_current, is_deleted_ref
from argoplan.github.commits import Commits, credentials, find_commits, is_commit_id
from argoplan.github.event import Event, read_event
from argoplan.github.posting import Posting
from argoplan.github.runner import Runner
from argoplan.model.plan import Context, Outcome, Plan, Problem, Risk
from argoplan.plan.redaction.redactor import Redactor


def run(asked: Request, environ: Mapping[str, str], *, pull_request: int | None = None) -> Outcome:
    """`asked` is what the user gave, and the event fills in the rest. Raises only outside GitHub Actions.

    A shard, and a deleted branch, have no plan and count as unchanged.
    """
    event, runner = read_event(environ), Runner(environ)
    if is_deleted_ref(event):
        runner.notice("The push deletes its branch or tag, so there is nothing to plan.")
        return Outcome.UNCHANGED
    # Until the settings are read, the author's own label is in doubt.
    posting = Posting(event, Api(event), runner, replace(Config(**asked.flags), no_self_approval=True))
    is_shard = bool(posting.config.shard)
    try:
        return (_render_shard if is_shard else _plan)(asked, pull_request, posting)
    except Exception as error:
        cause = explained(error)
        problem = Redactor().redacted(Problem("Run", "", cause.message, cause.file, cause.line))
    if is_shard:
        runner.log(problem.message)
        return Outcome.FAILURE
    return posting.post(Plan(errors=(problem,), context=Context(head=posting.commit, title=posting.config.title)))


def _plan(asked: Request, pull_request: int | None, posting: Posting) -> Outcome:
    with _prepared(asked, pull_request, posting) as (request, commits), posting.runner.commands_stopped():
        with suppress(ArgoplanError):  # The plan reports it.
            posting.config = load_config(request)
        plan = plan_change(request)
        annotations = annotate(plan, commits)
    if request.trust.from_fork or (posting.change and posting.change.pull and posting.change.pull.from_fork):
        plan = structs.replace(plan, rated=Risk.REVIEW)  # No bot should merge a stranger's choice of image.
    return posting.post(plan, annotations)


def _render_shard(asked: Request, pull_request: int | None, posting: Posting) -> Outcome:
    with _prepared(asked, pull_request, posting) as (request, _), posting.runner.commands_stopped():
        rendered = render_shard(request)
    posting.runner.log(f"Shard {posting.config.shard} rendered {rendered} of the apps into the cache.")
    return Outcome.UNCHANGED


@contextmanager
def _prepared(asked: Request, pull_request: int | None, posting: Posting) -> Iterator[tuple[Request, Commits]]:
    event = posting.event
    change = find_change(event, posting.api, base=asked.base, head=asked.head, number=pull_request)
    posting.change = change
    posting.commit = change.reported_commit if is_commit_id(change.reported_commit) else ""
    with TemporaryDirectory(prefix="argoplan-") as scratch:
        commits = find_commits(change, event, asked.directory, Path(scratch))
        if commits.head == change.test_merge and not is_current(commits.base, change, event, posting.api):
            commits = find_commits(structs.replace(change, test_merge=""), event, asked.directory, Path(scratch))
        posting.commit = posting.commit or commits.own_head
        yield _request(asked, event, change, commits), commits


def _request(asked: Request, event: Event, change: Change, commits: Commits) -> Request:
    # Every pull request can read the default branch's cache, and there finds its base rendered.
    is_default_tip = event.ref == f"refs/heads/{change.default_branch}" and commits.head == event.sha
    warms = is_default_tip and not change.pull and not asked.flags.get("no_cache")
    return structs.replace(
        asked,
        directory=commits.git.directory,
        flags={"all": True, **asked.flags} if warms else asked.flags,
        base=commits.base,
        head=commits.head,
        direct=commits.direct,
        shown_head=commits.own_head,
        default_branch=change.default_branch,
        event_target=change.target,
        repo_urls=(event.repository_url,),
        trust=TrustPolicy(in_workflow=True, from_fork=change.foreign or commits.foreign),
        git_config=credentials(event),
    )
