"""The engine without a new interpreter, for tests that make many plans."""

import json

from argoplan.commands.diff import plan_change
from argoplan.commands.request import Request
from argoplan.config.words import read_flags
from argoplan.report.plan_file import plan_to_json


def plan_of(repo, base="main", head="pr", *, request=None, **flags):
    """As `diff -o json` prints it. `flags` are attributes of Config, and `request` more fields of Request."""
    flags = read_flags({"cache_dir": repo.env["XDG_CACHE_HOME"], "no_validate": True, **flags})
    return json.loads(plan_to_json(plan_change(Request(repo.path, flags, base, head, **request or {}))))


def messages(problems):
    return "\n".join(problem["message"] for problem in problems)


def named(problems):
    return sorted(f"{problem['kind']}/{problem['name']}" for problem in problems)
