"""`init`."""

import json
from argparse import Namespace
from importlib.resources import files
from pathlib import Path

from argoplan.cli.console import inert
from argoplan.cli.listing import complain_of
from argoplan.commands.init import Adoption, study
from argoplan.commands.request import Request
from argoplan.config.file import FILE_NAMES
from argoplan.errors import ConfigError, RunError
from argoplan.manifests.dump import dump_yaml
from argoplan.report.text import count, printable

WORKFLOW = ".github/workflows/argoplan.yml"


def run_init(arguments: Namespace) -> int:
    adoption = study(Request(arguments.directory, arguments.flags))
    settings = next((name for name in FILE_NAMES if (adoption.top / name).exists()), FILE_NAMES[0])
    apps, sets = adoption.revision.apps, adoption.revision.sets
    found = count(len(apps), "Application") + (f" and {count(len(sets), 'ApplicationSet')}" if sets else "")
    print(f"Found {found} in {count(len(adoption.roots), 'root')}.")
    for name, text in ((settings, _settings(adoption)), (WORKFLOW, _workflow(adoption.branch))):
        if (adoption.top / name).exists() and not arguments.force:
            print(inert(f"Kept {name}, which exists; --force replaces it."))
        else:
            _write(adoption.top, name, text)
            print(inert(f"Wrote {name}."))
    complain_of(adoption.revision)
    if not apps:
        raise RunError(
            f"No Application was found, so a plan would check nothing. Add what the sets lack to {settings}."
        )
    print("Commit them, and make the job `argoplan` a required check.")
    return 0


def _settings(adoption: Adoption) -> str:
    roots = dump_yaml({"roots": list(adoption.roots)})
    parts = ["# argoplan's settings. A pull request is judged by this file as its target branch has it.\n"]
    if adoption.roots_suffice:
        parts.append(f"# Where the Applications start. Without this key, argoplan discovers them on each run.\n{roots}")
    else:
        parts.append(_commented(f"Discovery finds these roots on each run; name some to plan only those.\n{roots}"))
    if adoption.repo_urls:
        urls = dump_yaml({"repo-urls": list(adoption.repo_urls)})
        parts.append(f"# How the apps name this repository.\n{urls}")
    version = f'argocd-version: "{adoption.argocd.version}"\n'
    if adoption.argocd.is_known:
        parts.append(f"# Argo CD's version. Without this key, it is read from what installs Argo CD here.\n{version}")
    else:
        parts.append(_commented(f"Say which Argo CD you run: its versions differ in what they delete.\n{version}"))
    parts.append("# Which deletions block a merge: none, stateful, apps or any.\nguard: stateful\n")
    if advice := next((gap.detail for gap in adoption.revision.gaps if gap.setting == "clusters"), None):
        parts.append(_commented("Some sets select clusters, so list them all.\n" + advice.partition("\n")[2]))
    return "\n".join(parts)


def _commented(text: str) -> str:
    return "".join(f"# {printable(line)}\n" for line in text.splitlines())


def _workflow(branch: str) -> str:
    template = files("argoplan.cli").joinpath("workflow.yml").read_text("utf-8")
    return template if branch == "main" else template.replace("[main]", f"[{json.dumps(branch)}]")


def _write(top: Path, name: str, text: str) -> None:
    if not (top / name).resolve().is_relative_to(top):
        raise ConfigError(f"{name} is a link that leads out of the repository", file=name)
    try:
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text, "utf-8")
    except OSError as error:
        raise ConfigError(f"cannot write {name}: {error.strerror}", file=name) from None
