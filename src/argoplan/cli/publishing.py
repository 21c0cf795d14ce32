"""`github` and `publish`."""

import os
from argparse import Namespace

from argoplan.cli.exits import exit_codes
from argoplan.errors import ConfigError
from argoplan.github.command import GitHubRun, run
from argoplan.github.fork import publish


def run_github(arguments: Namespace) -> int:
    # The job is the required check, and changes are no reason for it to be red.
    codes = exit_codes(arguments, changes=0)
    number = (arguments.pull_request or "").removeprefix("#")
    if number and not (number.isdecimal() and len(number) < 12):
        raise ConfigError("--pull-request takes the pull request's number")
    options = GitHubRun(
        directory=arguments.directory,
        flags=arguments.flags,
        base=arguments.base,
        head=arguments.head,
        pull_request=int(number) if number else None,
        files=tuple(arguments.files),
        live=arguments.live,
    )
    return codes[run(options, os.environ)]


def run_publish(arguments: Namespace) -> int:
    publish(arguments.plan, arguments.flags, os.environ)
    return 0
