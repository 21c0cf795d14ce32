"""The commands and their flags, from the command line and from the action's inputs."""

import argparse
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

from argoplan import __version__
from argoplan.config.options import OPTIONS, Guard
from argoplan.config.words import is_repeatable, shape_of
from argoplan.errors import ConfigError

REPORT_FORMATS = ("terminal", "markdown", "html", "json")

_EXIT_CODES = """\
exit codes:                             with --detailed-exitcode:
  0  no changes                           0
  1  changes                              2
  2  no plan, or an incomplete one        1
  3  blocked by the guard                 3"""

_EXAMPLES = """\
examples:
  argoplan diff                                  the work tree against the default branch
  argoplan diff --base main --head my-branch     what merging the branch would do
  argoplan diff --guard stateful -o markdown     block the deletion of data; print the comment
  argoplan diff --live                           the work tree against the cluster
  argoplan list                                  the tree of sets and apps
  argoplan render --app 'web-*'                  the manifests that Argo CD would apply
  argoplan explain web-prod                      where an app comes from, and how it is rendered"""


class UsageError(Exception):
    """Its text is the usage and the fault."""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation would stop working on the day a later flag shares its start.
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **options)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {message}\nSee `{self.prog} --help`.")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="argoplan",
        description="terraform plan for Argo CD: what a change adds, alters and deletes, with no cluster.",
        epilog=f"{_EXAMPLES}\n\n{_EXIT_CODES}",
    )
    parser.add_argument("--version", action="version", version=f"argoplan {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, text: str, *scopes: str, epilog: str | None = None) -> argparse.ArgumentParser:
        added = commands.add_parser(
            name, help=text, description=f"{text[0].upper()}{text[1:]}.", usage=_usage(name), epilog=epilog
        )
        _add_settings(added, *scopes)
        return added

    diff = command("diff", "plan a change", "shared", "plan", "live", epilog=f"{_EXAMPLES}\n\n{_EXIT_CODES}")
    _add_comparison(diff)
    _add_output(diff, *REPORT_FORMATS)

    render = command("render", "print what Argo CD would apply, Secrets in clear", "shared")
    _add_revision(render)
    _add_files(render)
    _add_output(render, "yaml", "json")
    render.add_argument("--applications", action="store_true", help="print the Applications, not their resources")
    render.add_argument("--params", action="store_true", help="print the parameters of each set's generators")
    render.add_argument("--output-dir", type=Path, metavar="DIR", help="write a file for each app into this folder")

    listing = command("list", "show the tree of sets and apps", "shared")
    _add_revision(listing)
    _add_files(listing)
    _add_output(listing, "terminal", "json")

    explain = command("explain", "show where an app comes from, what it reads and how to render it by hand", "shared")
    explain.add_argument("name", metavar="APP", help="an Application's name")
    _add_revision(explain)

    init = command("init", "write .argoplan.yaml and the workflow from what the repository holds", "shared")
    init.add_argument("--force", action="store_true", help="replace the files if they exist")

    github = command("github", "plan the event's change, and publish it on GitHub", "shared", "plan", "live", "github")
    _add_comparison(github)
    github.add_argument("--pull-request", metavar="N", help="plan this pull request, whatever the event")

    report = command("report", "make a report from a plan file")
    report.add_argument("plan", type=Path, metavar="PLAN.json", help="from `argoplan diff -o json`; - for stdin")
    _add_output(report, *REPORT_FORMATS)
    _add_exit_flags(report)

    publish = command("publish", "post the plan that a fork's run made, from a workflow_run job", "github")
    publish.add_argument("plan", type=Path, metavar="PLAN.json")

    clusters = command("clusters", "write the cluster inventory from a live Argo CD", "live")
    clusters.add_argument("action", choices=["export"])
    clusters.add_argument("--argocd-namespace", metavar="NAME", default=argparse.SUPPRESS, help="default: argocd")

    schema = command("schema", "print the JSON Schema of .argoplan.yaml or of the plan")
    schema.add_argument("name", choices=["config", "plan"])
    return parser


def _usage(name: str) -> str:
    operands = {
        "explain": "APP",
        "report": "PLAN.json",
        "publish": "PLAN.json",
        "clusters": "export",
        "schema": "config|plan",
    }
    return " ".join(filter(None, ("argoplan", name, operands.get(name), "[OPTIONS]")))


def _add_settings(parser: argparse.ArgumentParser, *scopes: str) -> None:
    group = parser.add_argument_group("settings, most of which .argoplan.yaml can hold too")
    if "shared" in scopes:
        parser.add_argument("-C", dest="directory", type=Path, default=Path(), metavar="DIR", help="the repository")
    for option in OPTIONS:
        if option.flag and option.scope in scopes:
            common: dict[str, Any] = {"dest": option.attribute, "default": argparse.SUPPRESS, "help": option.help}
            if shape_of(option) is bool:
                group.add_argument(f"--{option.flag}", action="store_true", **common)
            else:
                action = "append" if is_repeatable(option) else "store"
                group.add_argument(
                    f"--{option.flag}", action=action, metavar=option.metavar or "|".join(Guard), **common
                )


def _add_comparison(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--base", metavar="REF", help="default: the tip of the target branch")
    _add_revision(parser)
    _add_files(parser)
    parser.add_argument("--live", action="store_true", help="compare with the cluster instead of a base revision")
    _add_exit_flags(parser)


def _add_revision(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--head", "--revision", metavar="REF", help="default: the work tree, uncommitted files too")


def _add_files(parser: argparse.ArgumentParser) -> None:
    text = "take the ApplicationSets in this file in place of those with their names; - for stdin"
    parser.add_argument("--file", dest="files", type=Path, action="append", default=[], metavar="FILE", help=text)


def _add_output(parser: argparse.ArgumentParser, *formats: str) -> None:
    parser.add_argument("-o", "--output", choices=formats, default=formats[0], help=f"default: {formats[0]}")


def _add_exit_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("exit code (one of)")
    group.add_argument("--detailed-exitcode", action="store_true", help="Terraform's codes: 2 for changes")
    group.add_argument("--no-error-on-diff", action="store_true", help="0 for changes")
    group.add_argument("--diff-exit-code", metavar="N", help="N for changes")


def add_action_inputs(arguments: Namespace, environ: Mapping[str, str]) -> None:
    """Fill in what the command line left out. An empty input is one that was not given.

    The inputs reach us as INPUT_* variables, so that no text of theirs passes through a shell.
    """

    def text(key: str) -> str:
        name = f"INPUT_{key.upper()}"
        return (environ.get(name) or environ.get(name.replace("-", "_")) or "").strip()

    def lines(key: str) -> list[str]:
        return [line.strip() for line in text(key).splitlines() if line.strip()]

    def boolean(key: str) -> bool:
        if text(key).lower() not in ("true", "false", ""):
            raise ConfigError(f"the input {key} must be true or false")
        return text(key).lower() == "true"

    for option in OPTIONS:
        if option.flag and text(option.key) and option.attribute not in arguments:
            read = boolean if shape_of(option) is bool else lines if is_repeatable(option) else text
            setattr(arguments, option.attribute, read(option.key))
    if arguments.command != "github":
        return
    for attribute in ("base", "head", "pull_request", "diff_exit_code"):
        setattr(arguments, attribute, getattr(arguments, attribute) or text(attribute.replace("_", "-")) or None)
    arguments.live = arguments.live or boolean("live")
    arguments.detailed_exitcode = arguments.detailed_exitcode or boolean("detailed-exitcode")
    arguments.files = arguments.files or [Path(line) for line in lines("files")]
