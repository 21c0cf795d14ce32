"""`argoplan publish`: post the plan that a fork's run made, from a `workflow_run` job.

The fork's author controls that run, and so the plan file. Only the event and the API say where the comment goes.
"""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import structs

from argoplan import limits
from argoplan.config.options import Config
from argoplan.errors import ConfigError, RunError
from argoplan.github.api import Api
from argoplan.github.change import pull_request_of_run
from argoplan.github.event import PullRequest, number_at, read_event, text_at
from argoplan.github.review import Author, Review
from argoplan.github.runner import Runner
from argoplan.model.plan import Context, Plan, Problem, Risk
from argoplan.plan.redaction.redactor import Redactor
from argoplan.report.plan_file import plan_from_json

_NO_PLAN = "the pull request's run left no plan that can be read"


def publish(plan_file: Path, flags: Mapping[str, Any], environ: Mapping[str, str]) -> None:
    """Posts a comment and nothing else: a check or a status would make a forged verdict count."""
    event, runner = read_event(environ), Runner(environ)
    run = event.payload.get("workflow_run")
    if event.name != "workflow_run" or text_at(run, "event") != "pull_request":
        raise RunError("`argoplan publish` is for a workflow_run job that follows a pull_request run")
    api = Api(event)
    pull = pull_request_of_run(event, api)
    if pull is None:
        runner.notice("Nothing is posted: no open pull request has the run's commit as its head any more.")
        return
    # The settings file is not read here, so the author's own label is in doubt unless the flags say otherwise.
    config = Config(**{"no_self_approval": True, **flags})
    plan = _read(plan_file, runner)
    shown = _distrusted(plan or Plan(errors=(Problem("Run", "", _NO_PLAN),)), pull, config)
    run_id = number_at(run, "id")
    maker = "the fork's run" if pull.from_fork else "the pull request's own run"
    caveat = f"This plan was made by {maker}, which its author controls, and has not been verified."
    author = Author(
        (run_id, number_at(run, "run_attempt") or 1), dataclasses.replace(event, run_id=run_id).run_url, caveat
    )
    reviewed = Review(api, shown, pull, config, author).post()
    if reviewed.trouble:
        raise RunError(f"cannot comment on pull request {pull.number}: {reviewed.trouble.message}")
    if reviewed.stale:
        runner.notice(f"Nothing is posted: {reviewed.stale}.")
    runner.outputs({"comment-url": reviewed.comment_url})
    if plan is None:
        raise RunError(_NO_PLAN)


def _read(plan_file: Path, runner: Runner) -> Plan | None:
    try:
        with plan_file.open("rb") as file:
            return Redactor().redacted(plan_from_json(file.read(limits.PLAN_FILE_BYTES + 1), file=str(plan_file)))
    except OSError as error:
        runner.log(f"{plan_file}: {error.strerror}")
    except ConfigError as error:
        runner.log(f"{plan_file}: {error.message}")  # It may quote the file.
    return None


def _distrusted(plan: Plan, pull: PullRequest, config: Config) -> Plan:
    """Without its claims of approval and of low risk, and without a title, link or command of the author's choosing."""
    context = Context(
        base=plan.context.base,
        head=pull.head,
        target_branch=pull.base_branch,
        tools=plan.context.tools,
        command=("argoplan", "diff", "--base", pull.base_branch, "--head", pull.head),
        title=config.title,
        argocd_url=config.argocd_url,
        names_only=plan.context.names_only or config.names_only,
    )
    blocks = tuple(structs.replace(block, approved=False) for block in plan.blocks)
    return structs.replace(plan, blocks=blocks, context=context, rated=Risk.REVIEW)
