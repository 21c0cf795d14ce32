"""What needs no token: the job's log and summary, the files for the artifact, and the step's outputs."""

import secrets
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from argoplan.github.annotations import Annotation
from argoplan.github.comment import slug
from argoplan.model.changes import Action
from argoplan.model.plan import Plan
from argoplan.model.risks import When
from argoplan.plan.redaction.redactor import Redactor
from argoplan.report.html import render_html
from argoplan.report.markdown import render_markdown
from argoplan.report.plan_file import plan_to_json
from argoplan.report.problems import failures
from argoplan.report.terminal import render_terminal

MAX_SUMMARY_BYTES = 1_000_000  # Past 1 MiB, GitHub drops the whole summary.
CONTAINER_TEMP = "/github/runner_temp"  # Where the runner mounts its temporary folder for a Docker action.

_COMMANDS = {"failure": "error", "warning": "warning", "notice": "notice"}


class Runner:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self.has_color = not environ.get("NO_COLOR")  # The log shows colour, though it is a pipe.

    def temp_folder(self) -> Path:
        """Kept until the job ends, for later steps."""
        given = self._environ.get("RUNNER_TEMP")
        return Path(given) if given else Path(tempfile.mkdtemp(prefix="argoplan-"))

    def for_later_steps(self, path: Path) -> Path:
        """A Docker action's path, as the runner's machine has it.

        The runner rewrites each variable that names a mounted folder. RUNNER_WORKSPACE is not mounted, so it keeps the
        machine's path, and the temporary folder is always beside it.
        """
        workspace = self._environ.get("RUNNER_WORKSPACE")
        if workspace and path.is_relative_to(CONTAINER_TEMP):
            return Path(workspace).parent / "_temp" / path.relative_to(CONTAINER_TEMP)
        return path

    def log(self, text: str) -> None:
        with self.commands_stopped():
            _print(text)

    @contextmanager
    def commands_stopped(self) -> Iterator[None]:
        """The runner obeys `::name::` at the start of a line, and `##[name]` anywhere in it."""
        token = secrets.token_hex(16)
        _print(f"::stop-commands::{token}")
        try:
            yield
        finally:
            _print(f"::{token}::")

    def notice(self, message: str) -> None:
        _print(f"::notice title=argoplan::{_escaped(Redactor().mask_message(message))}")

    def warning(self, message: str) -> None:
        _print(f"::warning title=argoplan::{_escaped(Redactor().mask_message(message))}")

    def annotate(self, annotation: Annotation) -> None:
        place = f"file={_property(annotation.path)},line={annotation.line},title={_property(annotation.title)}"
        _print(f"::{_COMMANDS[annotation.level]} {place}::{_escaped(annotation.message)}")

    def summary(self, markdown: str) -> None:
        self._append("GITHUB_STEP_SUMMARY", f"{markdown}\n")

    def outputs(self, values: Mapping[str, object]) -> None:
        end = secrets.token_hex(16)
        self._append("GITHUB_OUTPUT", "".join(f"{name}<<{end}\n{value}\n{end}\n" for name, value in values.items()))

    def _append(self, variable: str, text: str) -> None:
        if path := self._environ.get(variable):
            with open(path, "a", encoding="utf-8", errors="replace") as file:
                file.write(text)


def _print(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding), flush=True)


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return _escaped(text).replace(":", "%3A").replace(",", "%2C")


def report_to_job(runner: Runner, plan: Plan, notes: Sequence[str], *, comment_id: str, comment_url: str) -> None:
    markdown = render_markdown(plan, limit=MAX_SUMMARY_BYTES, notes=notes)
    folder = runner.temp_folder() / "argoplan" / "reports" / slug(comment_id)
    files = {
        "json-file": (folder / "plan.json", plan_to_json(plan)),
        "html-file": (folder / "plan.html", render_html(plan)),
        "markdown-file": (folder / "plan.md", markdown),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in files.values():
        path.write_text(text, encoding="utf-8", errors="replace")
    runner.log(render_terminal(plan, color=runner.has_color))
    runner.summary(markdown)
    paths = {name: runner.for_later_steps(path) for name, (path, _) in files.items()}
    places = {"artifact-name": slug(comment_id), "comment-url": comment_url}
    runner.outputs({"outcome": plan.outcome.value, "risk": plan.risk.value, **_counts(plan), **paths, **places})


def _counts(plan: Plan) -> dict[str, int]:
    actions = Counter(app.action for app in plan.applications)
    return {
        **{f"{action.value}-apps": actions[action] for action in Action},
        "deletions": sum(item.when is not When.NEVER for item in plan.deletions),
        "findings": len(plan.findings),
        "errors": len(failures(plan)),
        "not-evaluated": plan.not_evaluated,
    }
