"""The commands that make a plan or pass one on: `diff`, `report`, `github` and `publish`."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from msgspec.structs import replace

from argoplan import limits
from argoplan.cli.console import progress_bar, wants_color
from argoplan.commands.request import Request
from argoplan.crash import explained
from argoplan.errors import ConfigError
from argoplan.model.plan import Outcome, Plan, problem_of
from argoplan.report.plan_file import plan_from_json, plan_to_json

# One exit code for each outcome, never shared between "changes" and "failure".
_USUAL = {Outcome.UNCHANGED: 0, Outcome.CHANGES: 1, Outcome.FAILURE: 2, Outcome.BLOCKED: 3}
_DETAILED = _USUAL | {Outcome.CHANGES: 2, Outcome.FAILURE: 1}


def run_diff(arguments: Namespace) -> int:
    codes = _exit_codes(arguments)
    if "" in (arguments.base, arguments.head):
        # Most often a script's variable is unset, and a default in its place could compare a commit with itself.
        raise ConfigError(
            f"{'--base' if arguments.base == '' else '--head'} is empty; name a revision, or leave it out"
        )
    if arguments.live and (arguments.base or arguments.flags.get("shard")):
        raise ConfigError("--live takes the cluster for the base, so it goes with neither --base nor --shard")
    with progress_bar() as progress:
        request = replace(_request(arguments), progress=progress)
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
    codes = _exit_codes(arguments)
    from argoplan.plan.redaction.redactor import Redactor

    # The release that wrote the file may have known fewer forms.
    plan = Redactor().redacted(plan_from_json(_read(arguments.plan), file=str(arguments.plan)))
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


def run_github(arguments: Namespace) -> int:
    from argoplan.github.command import run

    # The job is the required check, and changes are no reason for it to be red.
    codes = _exit_codes(arguments, changes=0)
    number = (arguments.pull_request or "").removeprefix("#")
    if number and not (number.isdecimal() and len(number) < 12):
        raise ConfigError("--pull-request takes the pull request's number")
    return codes[run(_request(arguments), os.environ, pull_request=int(number) if number else None)]


def run_publish(arguments: Namespace) -> int:
    from argoplan.github.fork import publish

    publish(arguments.plan, arguments.flags, os.environ)
    return 0


def _request(arguments: Namespace) -> Request:
    files = tuple(arguments.files)
    return Request(arguments.directory, arguments.flags, arguments.base, arguments.head, files, live=arguments.live)


def _exit_codes(arguments: Namespace, *, changes: int = 1) -> dict[Outcome, int]:
    """`changes` is the command's own code for that outcome."""
    chosen = arguments.diff_exit_code
    if arguments.detailed_exitcode + arguments.no_error_on_diff + (chosen is not None) > 1:
        raise ConfigError("--detailed-exitcode, --no-error-on-diff and --diff-exit-code exclude each other")
    if arguments.detailed_exitcode:
        return _DETAILED
    if chosen is None:
        return _USUAL | {Outcome.CHANGES: 0 if arguments.no_error_on_diff else changes}
    if not chosen.isdecimal() or len(chosen) > 3 or int(chosen) > 255 or int(chosen) in (2, 3):
        raise ConfigError("--diff-exit-code takes a number from 0 to 255, but not 2 (failure) or 3 (blocked)")
    return _USUAL | {Outcome.CHANGES: int(chosen)}
