"""Marks what a diff may compare but never print, and makes the copy that it does print."""

import re
from typing import Any

from argoplan.argocd.apps import APP_KINDS
from argoplan.argocd.metadata import LAST_APPLIED
from argoplan.manifests.identity import is_argo
from argoplan.manifests.values import Manifest, canonical, dig_map
from argoplan.plan.secrets import HIDDEN, Redactor, is_credential_key, is_trivial, mask_url_passwords

_PUBLIC_FIELDS = frozenset({"apiVersion", "kind", "metadata", "type", "immutable"})
# The fields of Applications and sets that feed templates, and so may feed a Secret that we never get to see.
_INPUTS = frozenset({"helm", "plugin", "jsonnet", "patches", "elements", "elementsYaml", "values", "templatePatch"})
_LINE = re.compile(r"""(\s*(?:- +)*)(?:(["']?)([^\s"':=#{\[][^\s"':=]*)\2\s*(?::(?:\s+|$)|=))?(.*)""", re.DOTALL)
_INLINE = re.compile(r"""(?<![\w.-])([\w.-]+)(["']?\s*[:=]\s*)("[^"]*"|'[^']*'|[^\s,{}\[\]]+)""")
_INLINE_PAIR = re.compile(r"""name["']?:\s*["']?([\w.-]+)["']?,\s*["']?value["']?:\s*("[^"]*"|'[^']*'|[^\s,}]+)""")
_PLACEHOLDER = re.compile(r"""["']?(?:\{\{[^{}"]*\}\}|[|>][-+\d]*)["']?""")


class Hidden(str):
    """A value that is compared, and printed as HIDDEN."""


class TemplateInput(str):
    """Text that is printed with its credentials hidden, and of which unchanged lines give only their keys."""


def is_secret(value: Manifest) -> bool:
    """True as well for a Secret that another resource, or an app's Helm values, carry inside."""
    return value.get("kind") == "Secret"


def hide_secret(secret: Manifest) -> Manifest:
    # A slip in the indentation or in a field's name puts values beside `data`. A mere reference has no metadata.
    is_whole = secret.get("apiVersion") == "v1" and "metadata" in secret
    fields = secret.keys() - _PUBLIC_FIELDS if is_whole else secret.keys() & {"data", "stringData"}
    hidden = secret | {field: _hide(secret[field]) for field in fields}
    annotations = dig_map(secret, "metadata", "annotations")
    if LAST_APPLIED in annotations:
        annotations = annotations | {LAST_APPLIED: _hide(annotations[LAST_APPLIED])}
        hidden["metadata"] = secret["metadata"] | {"annotations": annotations}
    return hidden


def _hide(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _hide(item) for key, item in value.items()}
    return value if isinstance(value, Hidden) else Hidden(canonical(value))


def takes_inputs(manifest: Manifest | None) -> bool:
    return is_argo(manifest, *APP_KINDS)


class _Masked(dict[str, str]):
    def __init__(self, redactor: Redactor) -> None:
        self._secrets = redactor

    def __missing__(self, text: str) -> str:
        masked = self[text] = self._secrets.mask(text)
        return masked


class ManifestRedactor:
    """Applies a Redactor, which has learnt all its Secrets by now, to whole manifests."""

    def __init__(self, redactor: Redactor) -> None:
        self._secrets = redactor
        self._masked = _Masked(redactor)

    def mask(self, text: str) -> str:
        return self._masked[text]

    def with_inputs_marked(self, value: Any, *, inside: bool = False, key: str = "") -> Any:
        """A copy of an Application or a set, with what it passes to templates marked."""
        if isinstance(value, dict):
            value = hide_secret(value) if is_secret(value) else value
            return {
                field: self.with_inputs_marked(item, inside=inside or field in _INPUTS, key=_meaning(field, value, key))
                for field, item in value.items()
            }
        if isinstance(value, list):
            return [self.with_inputs_marked(item, inside=inside, key=key) for item in value]
        if not inside and type(value) is str and mask_url_passwords(value) != value:
            return TemplateInput(value)
        if not inside or value is None or isinstance(value, bool | Hidden):
            return value
        if self._is_sensitive(key, str(value)):
            return _hide(value)
        return TemplateInput(value) if isinstance(value, str) else value

    def shown(self, value: Any) -> Any:
        """A copy that is safe to print."""
        masked = self._masked
        if isinstance(value, dict):
            copy = {}
            for key, item in (hide_secret(value) if is_secret(value) else value).items():
                copy[masked[key]] = masked[item] if type(item) is str else self.shown(item)
            return copy
        if type(value) is str:
            return masked[value]
        if isinstance(value, list):
            return [self.shown(item) for item in value]
        if isinstance(value, str):
            return HIDDEN if isinstance(value, Hidden) else "\n".join(self.lines(value, value.split("\n")))
        return HIDDEN if type(value) is int and self.mask(str(value)) == HIDDEN else value

    def lines(self, text: str, lines: list[str]) -> list[str]:
        """The lines of `text`, each safe to print."""
        if not isinstance(text, TemplateInput):
            return [self.mask(line) for line in lines]
        shown = []
        above: list[tuple[int, str]] = []  # The indentation and meaning of the keys that enclose a line.
        named = ""
        for line in lines:
            lead, key, value = split_line(line)
            depth = len(lead) + (not key)  # YAML lets a list stand at its key's own depth.
            while above and above[-1][0] >= depth and line.strip():
                above.pop()
            named = value.strip("\"' \r") if key == "name" else named
            meaning = named if key == "value" else "data" if key == "stringData" else key
            if above and (above[-1][1] == HIDDEN or (not key and is_credential_key(above[-1][1]))):
                shown.append(lead + HIDDEN if line.strip() else line)
                continue
            block = value[:1] in ("|", ">") and is_credential_key(meaning)
            above += [(depth, HIDDEN if block else meaning)] if key else []
            in_data = len(above) > 1 and above[-2][1] == "data"
            shown.append(self._input_line(line, "secret" if in_data else meaning, value))
        return shown

    def _input_line(self, line: str, key: str, value: str) -> str:
        if self._is_sensitive(key, value.strip("\"' \r")):
            return self.mask(line.removesuffix(value)) + HIDDEN
        line = _INLINE_PAIR.sub(lambda m: self._inline(m, m[1], m[2]), mask_url_passwords(self.mask(line)))
        return _INLINE.sub(lambda m: self._inline(m, m[1], m[3]), line)

    def _inline(self, match: re.Match[str], key: str, value: str) -> str:
        return match[0].removesuffix(value) + HIDDEN if self._is_sensitive(key, value.strip("\"'")) else match[0]

    def _is_sensitive(self, key: str, value: str) -> bool:
        if is_trivial(value) or _PLACEHOLDER.fullmatch(value):
            return False
        # Helm takes the backslash from before a comma in a parameter.
        return is_credential_key(key) or self._secrets.is_part_of_secret(value.replace("\\,", ","))


def split_line(line: str) -> tuple[str, str, str]:
    """The indentation, key and value of a line of YAML or of a properties file."""
    match = _LINE.fullmatch(line)
    assert match  # Every part is optional.
    return match[1], match[3] or "", match[4]


def _meaning(field: str, parent: Manifest, parent_key: str) -> str:
    """The name that says what a field holds: for a parameter, that is the `name` beside its value."""
    if field in ("value", "string", "array"):
        return str(parent.get("name") or parent.get("key") or parent.get("path") or parent_key)
    return "secret" if parent_key.lower() in ("secrets", "credentials", "passwords") and field != "name" else field
