"""The full plan as one page that needs nothing but itself."""

import base64
import hashlib
from collections.abc import Callable
from importlib.resources import files
from urllib.parse import urlencode

import msgspec

from argoplan.model.plan import Outcome, Plan
from argoplan.report.changes import version_parts
from argoplan.report.coverage import coverage, reproduction
from argoplan.report.document import Span
from argoplan.report.page_data import Node, page_data
from argoplan.report.problems import warning_parts
from argoplan.report.risks import risk_parts
from argoplan.report.text import printable
from argoplan.report.verdict import verdict

_TONES = {Outcome.UNCHANGED: "calm", Outcome.CHANGES: "plain", Outcome.BLOCKED: "held", Outcome.FAILURE: "alarm"}


def render_html(plan: Plan) -> str:
    import jinja2

    def read(name: str) -> str:
        return (files("argoplan.report") / "page" / name).read_text("utf-8")

    data, script = page_data(plan), read("diff.js") + read("page.js")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "printable": printable,
        "part_type": lambda part: type(part).__name__,
        "address": _addresses(data.nodes),
    }
    return environment.from_string(read("page.html")).render(
        title=plan.context.title,
        verdict=verdict(plan),
        tone=_TONES[plan.outcome],
        coverage=coverage(plan),
        reproduction=reproduction(plan),
        parts=[*risk_parts(plan), *version_parts(plan.applications), *warning_parts(plan)],
        style=read("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),
    )


def _addresses(nodes: list[Node]) -> Callable[[Span], str]:
    """Where a word of the summary leads. A bare name may be that of several apps, so it leads to a search."""
    ids = {node.id for node in nodes}
    names = {name for node in nodes if node.noun != "root" for name in (node.name, node.plain_name)}

    def address(span: Span) -> str:
        if (node_id := printable(span.id)) in ids:
            return "#" + urlencode({"at": node_id, "open": node_id})
        return "#" + urlencode({"search": span.text}) if span.text in names else ""

    return address
