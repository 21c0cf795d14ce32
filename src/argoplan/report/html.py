"""The full plan as one page that needs nothing but itself."""

import base64
import hashlib
import json
from importlib.resources import files
from typing import Any

from argoplan.manifests.identity import ARGO_GROUP
from argoplan.model.changes import Action, AppChange, ResourceChange
from argoplan.model.plan import Outcome, Plan
from argoplan.report import wording
from argoplan.report.changes import NOISE, version_parts
from argoplan.report.coverage import coverage, reproduction
from argoplan.report.grouping import is_listed_app, listed_apps, resource_note
from argoplan.report.headings import app_url
from argoplan.report.hunks import hunks_of
from argoplan.report.problems import warning_parts
from argoplan.report.risks import risk_parts
from argoplan.report.text import printable, qualified
from argoplan.report.verdict import verdict

_TONES = {Outcome.UNCHANGED: "calm", Outcome.CHANGES: "plain", Outcome.BLOCKED: "held", Outcome.FAILURE: "alarm"}


def render_html(plan: Plan) -> str:
    import jinja2

    folder = files("argoplan.report") / "page"
    template, style, script = ((folder / name).read_text("utf-8") for name in ("page.html", "page.css", "page.js"))
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {"printable": printable, "part_type": lambda part: type(part).__name__}
    parts = [*risk_parts(plan), *warning_parts(plan)]
    return environment.from_string(template).render(
        title=plan.context.title,
        verdict=verdict(plan),
        tone=_TONES[plan.outcome],
        coverage=coverage(plan),
        reproduction=reproduction(plan),
        parts=[*parts, *version_parts(plan.applications)],
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=json.dumps(_Data(plan).all(), separators=(",", ":")).replace("<", "\\u003c"),
    )


class _Data:
    """What the page's script draws. Each distinct hunk is stored once, and named by its index."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._listed = listed_apps(plan)
        self._hunks: dict[str, int] = {}
        self._deleted = {(d.id, d.kind, d.namespace, d.name): d for d in plan.deletions}

    def all(self) -> dict[str, Any]:
        roots = [
            {"name": root.path, "action": "changed", "trail": ["Root objects"], "facts": []}
            | {"resources": [self._resource(resource, None) for resource in root.resources]}
            for root in self._plan.roots
        ]
        apps = [self._app(app) for app in self._plan.applications]
        return {"apps": roots + apps, "hunks": ["\n".join(map(printable, h.split("\n"))) for h in self._hunks]}

    def _app(self, app: AppChange) -> dict[str, Any]:
        facts = [
            "auto-sync" if app.automated else "manual sync",
            f"renamed from {app.previous.name}" if app.previous else "",
            f"renamed to {app.successor.name}" if app.successor else "",
            "" if app.base_known else "does not render at the base",
            "" if app.head_known else "not rendered, so the effect on resources is unknown",
            f"changed, unread: {', '.join(app.unread)}" if app.unread else "",
            f"from {', '.join(app.caused_by)}" if app.caused_by else "",
            f"and {app.more_causes:,} more files" if app.more_causes else "",
        ]
        action = Action.CHANGED if app.previous else app.action
        spec = ResourceChange(ARGO_GROUP, "Application", app.namespace, app.name, action, app.diff, app.folds)
        resources = [spec] * bool(app.diff) + [item for item in app.resources if not is_listed_app(item, self._listed)]
        return {
            "name": printable(app.title),
            "action": app.action,
            "cluster": printable(app.cluster),
            "url": app_url(self._plan.context.argocd_url, app),
            "trail": [printable(step) for step in (app.root, *app.lineage) if step],
            "facts": [printable(fact) for fact in facts if fact],
            "resources": [self._resource(resource, app) for resource in resources],
        }

    def _resource(self, resource: ResourceChange, app: AppChange | None) -> dict[str, Any]:
        note = resource_note(resource, app)
        if gone := self._deleted.get((app.id if app else "", resource.kind, resource.namespace, resource.name)):
            note = f"{note}; deleted: {gone.when}, as {wording.reason(gone)}".removeprefix("; ")
        return {
            "kind": printable(resource.kind),
            "name": printable(qualified(resource.namespace, resource.name)),
            "action": resource.action,
            "note": printable(note),
            "hunks": [
                (self._hunks.setdefault(hunk.text, len(self._hunks)), NOISE[hunk.noise] if hunk.noise else "")
                for hunk in hunks_of(resource)
            ],
        }
