"""`diff` and `report`."""

import sys
from argparse import Namespace
from pathlib import Path

from argoplan import limits
from argoplan.cli.console import progress_bar, wants_color
from argoplan.cli.exits import exit_codes
from argoplan.commands.request import Request
from argoplan.crash import explained
from argoplan.errors import ConfigError
from argoplan.model.plan import Plan, problem_of
from argoplan.report.plan_file import plan_from_json, plan_to_json


def run_diff(arguments: Namespace) -> int:
    codes = exit_codes(arguments)
    if "" in (arguments.base, arguments.head):
        # Most often a script's variable is unset, and a default in its place could compare a commit with itself.
        raise ConfigError(
            f"{'--base' if arguments.base == '' else '--head'} is empty; name a revision, or leave it out"
        )
    if arguments.live and (arguments.base or arguments.flags.get("shard")):
        raise ConfigError("--live takes the cluster for the base, so it goes with neither --base nor --shard")
    with progress_bar() as progress:
        request = Request(
            arguments.directory,
            arguments.flags,
            arguments.base,
            arguments.head,
            tuple(arguments.files),
            live=arguments.live,
            progress=progress,
        )
        if shard := arguments.flags.get("shard"):
            from argoplan.commands.diff import render_shard

            print(f"argoplan: shard {shard} rendered {render_shard(request)} apps into the cache", file=sys.stderr)
            return 0
        try:
            from argoplan.commands.diff import plan_change
        except ImportError as error:  # Programs read our output, so even a broken installation gives a whole plan.
            plan = Plan(errors=(problem_of(explained(error)),))
        else:
            plan = plan_change(request)
    sys.stdout.write(_report(plan, arguments.output))
    return codes[plan.outcome]


def run_report(arguments: Namespace) -> int:
    codes = exit_codes(arguments)
    plan = plan_from_json(_read(arguments.plan), file=str(arguments.plan))
    sys.stdout.write(_report(plan, arguments.output))
    return codes[plan.outcome]


def _report(plan: Plan, output: str) -> str:
    if output == "json":
        return plan_to_json(plan)
    if output == "markdown":
        from argoplan.report.markdown import render_markdown

        return render_markdown(plan)
    if output == "html":
        from argoplan.report.html import render_html

        return render_html(plan)
    from argoplan.report.terminal import render_terminal

    return render_terminal(plan, color=wants_color())


def _read(file: Path) -> bytes:
    if str(file) == "-":
        return sys.stdin.buffer.read(limits.PLAN_FILE_BYTES + 1)
    try:
        with file.open("rb") as stream:
            return stream.read(limits.PLAN_FILE_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"cannot read {file}: {error.strerror}", file=str(file)) from None
