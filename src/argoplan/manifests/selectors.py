"""Kubernetes label selectors: the LabelSelector object, and kubectl's `-l` syntax."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from argoplan.errors import Broken

Labels = Mapping[str, str]

_NAME = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_KEY = re.compile(rf"(?:(?=[^/]{{1,253}}/){_DNS_LABEL}(?:\.{_DNS_LABEL})*/)?{_NAME}")
_VALUE = re.compile(f"(?:{_NAME})?")
_WORD = r"[^\s!=(),<>]"
_TERM = re.compile(
    rf"\s*(?:!\s*(?P<absent>{_WORD}+)|(?P<key>{_WORD}+)"
    rf"(?:\s*(?P<sign>==?|!=)\s*(?P<value>{_WORD}*)|\s+(?P<word>in|notin)\s*\((?P<values>[^()]*)\))?)\s*(?:,(?!\s*$)|$)"
)
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn"}


class _Requirement(NamedTuple):
    key: str
    values: frozenset[str]  # Empty where any value will do.
    wanted: bool

    def holds(self, labels: Labels) -> bool:
        return (labels.get(self.key) in self.values if self.values else self.key in labels) == self.wanted


def is_label_key(text: str) -> bool:
    return _KEY.fullmatch(text) is not None


def is_label_value(text: str) -> bool:
    return _VALUE.fullmatch(text) is not None


def matches(selector: Mapping[str, Any], labels: Labels) -> bool:
    """An empty selector matches everything. Raises Broken if the selector is invalid."""
    return compile_selector(selector)(labels)


def compile_selector(selector: Mapping[str, Any], *, any_value: bool = False) -> Callable[[Labels], bool]:
    """`any_value` lifts the rule that values look like label values, as an ApplicationSet's post selector does."""
    if not isinstance(selector, Mapping):
        raise Broken("invalid selector: it must be a map")
    labels, expressions = selector.get("matchLabels") or {}, selector.get("matchExpressions") or []
    if not isinstance(labels, dict) or not isinstance(expressions, list):
        raise Broken("invalid selector: matchLabels must be a map, and matchExpressions a list")
    equalities = [{"key": key, "operator": "In", "values": [value]} for key, value in labels.items()]
    requirements = [_requirement(expression, any_value) for expression in equalities + expressions]
    return lambda labels: all(requirement.holds(labels) for requirement in requirements)


def _requirement(expression: Any, any_value: bool) -> _Requirement:
    if not isinstance(expression, dict):
        raise Broken("invalid selector: each of matchExpressions must be a map")
    key, operator, values = expression.get("key"), expression.get("operator"), expression.get("values") or []
    if not isinstance(key, str) or not is_label_key(key):
        raise Broken(f"invalid selector: {key!r} is not a valid label key")
    if operator not in ("In", "NotIn", "Exists", "DoesNotExist"):
        raise Broken(f"invalid selector: the operator of {key} must be In, NotIn, Exists or DoesNotExist")
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise Broken(f"invalid selector: the values of {key} must be strings")
    if bool(values) != (operator in ("In", "NotIn")):
        raise Broken(f"invalid selector: {operator} on {key} {'takes no' if values else 'needs'} values")
    for value in values:
        if not any_value and not is_label_value(value):
            raise Broken(f"invalid selector: {value!r} is not a valid label value")
    return _Requirement(key, frozenset(values), operator in ("In", "Exists"))


def parse_selector(text: str) -> dict[str, Any]:
    """The LabelSelector for a text such as `env=prod,tier in (web,api),!legacy`. Raises Broken if it is invalid."""
    expressions = []
    rest = text.strip()
    while rest:
        term = _TERM.match(rest)
        if term is None:
            raise Broken(f"invalid selector: cannot read {rest!r}; write it like env=prod,tier in (web,api),!legacy")
        expressions.append(_expression(term))
        rest = rest[term.end() :]
    selector = {"matchExpressions": expressions} if expressions else {}
    compile_selector(selector)
    return selector


def _expression(term: re.Match[str]) -> dict[str, Any]:
    if term["absent"]:
        return {"key": term["absent"], "operator": "DoesNotExist"}
    if not term["sign"] and not term["word"]:
        return {"key": term["key"], "operator": "Exists"}
    values = [term["value"]] if term["sign"] else [value.strip() for value in term["values"].split(",")]
    return {"key": term["key"], "operator": _OPERATORS[term["sign"] or term["word"]], "values": values}
