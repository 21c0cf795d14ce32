"""Reads the command line, runs one command, and turns what goes wrong into a message and an exit code."""

import gc
import importlib
import io
import json
import os
import sys
from argparse import Namespace
from collections.abc import Sequence

from argoplan.cli.console import complain, tell
from argoplan.cli.parser import UsageError, add_action_inputs, build_parser
from argoplan.config.words import read_flags
from argoplan.errors import ArgoplanError
from argoplan.model.plan import problem_of
from argoplan.tools.process import stop_on_signals

# A command's module is imported only when it runs: most of a small plan's time is start-up.
_MODULES = {
    "diff": "plans",
    "report": "plans",
    "github": "plans",
    "publish": "plans",
    "render": "render",
    "list": "listing",
    "explain": "explain",
    "init": "init",
    "clusters": "clusters",
    "schema": "main",
}


def main(words: Sequence[str], *, failure_code: int) -> int:
    _prepare_process()
    try:
        arguments = build_parser().parse_args(words)
        if arguments.command in ("github", "publish"):
            add_action_inputs(arguments, os.environ)
        arguments.flags = read_flags(vars(arguments))
        module = importlib.import_module(f"argoplan.cli.{_MODULES[arguments.command]}")
        code: int = getattr(module, f"run_{arguments.command}")(arguments)
    except UsageError as error:
        tell(str(error))
        return failure_code
    except ArgoplanError as error:
        complain(problem_of(error))
        return failure_code
    return code


def _prepare_process() -> None:
    # A run makes millions of small objects and hardly a cycle, so the default collector would only rescan them.
    gc.set_threshold(2_000_000, 50, 100)
    gc.enable()
    stop_on_signals()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def run_schema(arguments: Namespace) -> int:
    from argoplan.config.file import settings_schema
    from argoplan.report.plan_file import plan_schema

    schema = settings_schema() if arguments.name == "config" else plan_schema()
    print(json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema, indent=2))
    return 0
