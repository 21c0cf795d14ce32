"""The plan for the job itself: its log and summary, the files for the artifact, and the step's outputs."""

from collections import Counter
from collections.abc import Sequence

from argoplan.github.comment import slug
from argoplan.github.runner import MAX_SUMMARY_BYTES, Runner
from argoplan.model.changes import Action
from argoplan.model.plan import Plan
from argoplan.model.risks import When
from argoplan.report.html import render_html
from argoplan.report.markdown import render_markdown
from argoplan.report.plan_file import plan_to_json
from argoplan.report.problems import failures
from argoplan.report.terminal import render_terminal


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
    paths = {name: path for name, (path, _) in files.items()}
    places = {"artifact-name": slug(comment_id), "comment-url": comment_url}
    runner.outputs({"outcome": plan.outcome.value, **_counts(plan), **paths, **places})


def _counts(plan: Plan) -> dict[str, int]:
    actions = Counter(app.action for app in plan.applications)
    return {
        **{f"{action.value}-apps": actions[action] for action in Action},
        "deletions": sum(item.when is not When.NEVER for item in plan.deletions),
        "findings": len(plan.findings),
        "errors": len(failures(plan)),
        "not-evaluated": plan.not_evaluated,
    }
