"""A finding, at the line that it is about."""

from argoplan.manifests.identity import Resource
from argoplan.model.risks import Finding, Rule
from argoplan.model.tree import Node, object_of


def finding(rule: Rule, node: Node, message: str, resource: Resource | None = None) -> Finding:
    """What a tool printed has no file, so it is put where its app is written."""
    where = resource if resource and resource.file else node.place
    return Finding(rule.value, object_of(node).name, message, where.file, where.line)
