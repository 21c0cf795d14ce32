"""The full plan as one page."""

from html import escape

from argoplan.model.plan import Plan
from argoplan.report.terminal import render_terminal


def render_html(plan: Plan) -> str:
    return f"<!doctype html><meta charset=utf-8><pre>{escape(render_terminal(plan, color=False))}</pre>\n"
