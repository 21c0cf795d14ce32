"""JSON values as text: YAML that is easy to diff, and that Kubernetes and PyYAML read back the same; and Go's JSON."""

import json
import re
from typing import Any

from argoplan.manifests.scalars import resolve_plain

_UNPRINTABLE = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff"
_NOT_LITERAL = re.compile(f"[{_UNPRINTABLE}]")
_NEEDS_ESCAPES = re.compile(rf"[\t\n{_UNPRINTABLE}]")
_ESCAPED = re.compile(rf'["\\\t\n{_UNPRINTABLE}]')
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"}
_SYNTAX = re.compile(r"""^(?:[ ,\[\]{}#&*!|>'"%@`]|[-?:](?: |$)|---|\.\.\.)|: | #|[ :]$""")
# Text to Go, but not to other readers of YAML 1.1: base 60, huge numbers, dates, and the merge and value keys.
_LOOKALIKE = re.compile(
    r"[-+]?(?:[0-9][0-9_]*(?::[0-5]?[0-9])*(?:\.[0-9_]*)?|\.[0-9_]+)(?:[eE][-+]?[0-9]+)?"
    r"|[-+]?0[xb][0-9a-fA-F_]+|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}(?:[Tt ].*)?|<<|="
)
_LONGEST_SIMPLE_KEY = 250  # Parsers look 1,024 bytes ahead for the colon.
_LONGEST_CACHED = 200
_MOST_CACHED = 50_000

_GO_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}


def dump_yaml(value: Any) -> str:
    """One document, ending in a newline. Keys are sorted, and no line is folded."""
    lines: list[str] = []
    if isinstance(value, dict) and value:
        _write_map(value, "", "", lines)
    elif isinstance(value, list | tuple) and value:
        _write_list(value, "", "", lines)
    else:
        lines.append(_inline(value))
    lines.append("")
    return "\n".join(lines)


def _write_map(mapping: dict[str, Any], lead: str, indent: str, lines: list[str]) -> None:
    """`lead` starts the first line, where it may hold the dashes of lists, and `indent` the others."""
    for key in sorted(mapping):
        value = mapping[key]
        name = _SPELLINGS[key]
        if len(name) > _LONGEST_SIMPLE_KEY:
            lines.append(f"{lead}? {name}")
            lead, name = indent, ""
        if isinstance(value, str):
            if "\n" in value:
                _write_text(value, f"{lead}{name}: ", indent + "  ", lines)
            else:
                lines.append(f"{lead}{name}: {_SPELLINGS[value]}")
        elif isinstance(value, dict) and value:
            lines.append(f"{lead}{name}:")
            deeper = indent + "  "
            _write_map(value, deeper, deeper, lines)
        elif isinstance(value, list | tuple) and value:
            lines.append(f"{lead}{name}:")
            _write_list(value, indent, indent, lines)
        else:
            lines.append(f"{lead}{name}: {_inline(value)}")
        lead = indent


def _write_list(items: list[Any] | tuple[Any, ...], lead: str, indent: str, lines: list[str]) -> None:
    deeper = indent + "  "
    for value in items:
        if isinstance(value, str) and "\n" in value:
            _write_text(value, lead + "- ", deeper, lines)
        elif isinstance(value, dict) and value:
            _write_map(value, lead + "- ", deeper, lines)
        elif isinstance(value, list | tuple) and value:
            _write_list(value, lead + "- ", deeper, lines)
        else:
            lines.append(f"{lead}- {_inline(value)}")
        lead = indent


def _write_text(text: str, lead: str, indent: str, lines: list[str]) -> None:
    if text.isspace() or _NOT_LITERAL.search(text):
        lines.append(lead + _double_quoted(text))
        return
    width = "2" if text[0] in " \t\n" else ""
    ending = "+" if text.endswith("\n\n") else "" if text.endswith("\n") else "-"
    lines.append(f"{lead}|{width}{ending}")
    lines += [line and indent + line for line in text.removesuffix("\n").split("\n")]


def _inline(value: Any) -> str:
    if isinstance(value, str):
        return _SPELLINGS[value]
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        text = repr(value)
        return text if "." in text else text.replace("e", ".0e")  # PyYAML needs the point.
    if value is None:
        return "null"
    if isinstance(value, dict | list | tuple):
        return "{}" if isinstance(value, dict) else "[]"
    raise TypeError(f"{type(value).__name__} is not a JSON type")


def _string(text: str) -> str:
    if _NEEDS_ESCAPES.search(text) or _LOOKALIKE.fullmatch(text) or not isinstance(resolve_plain(text), str):
        return _double_quoted(text)
    if _SYNTAX.search(text):
        return "'" + text.replace("'", "''") + "'"
    return str(text)


class _Spellings(dict[str, str]):
    def __missing__(self, text: str) -> str:
        spelling = _string(text)
        if len(text) <= _LONGEST_CACHED and len(self) < _MOST_CACHED:
            self[text] = spelling
        return spelling


_SPELLINGS = _Spellings()


def _double_quoted(text: str) -> str:
    return '"' + _ESCAPED.sub(_escape, text) + '"'


def _escape(match: re.Match[str]) -> str:
    character = match[0]
    if "\ud800" <= character <= "\udfff":
        return "\ufffd"
    return _ESCAPES.get(character) or f"\\u{ord(character):04X}"


def go_json(value: Any) -> str:
    """As Go's encoder writes it, for where the exact bytes count. Keys stay in the order given."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).translate(_GO_ESCAPES)
