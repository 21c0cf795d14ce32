"""Addresses that a report may link to."""

import re
from urllib.parse import quote

from argoplan.model.changes import AppChange

_WEB_ADDRESS = re.compile(r"https?://[\w.\[\]:-]+(?:[/?#].{0,1000})?", re.ASCII)


def safe_url(url: str) -> str:
    """Empty unless it is http or https. All that means something to markdown or HTML is escaped."""
    return quote(url, safe="%/:=&?#+,;", errors="replace") if _WEB_ADDRESS.fullmatch(url) else ""


def app_url(pattern: str, app: AppChange) -> str:
    if not pattern:
        return ""
    if "{name}" not in pattern:
        pattern = pattern.rstrip("/") + "/applications/{namespace}/{name}"
    name, namespace = (quote(text, safe="", errors="replace") for text in (app.name, app.namespace))
    return safe_url(pattern.replace("{name}", name).replace("{namespace}", namespace))
