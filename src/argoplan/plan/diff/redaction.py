"""Marks what a diff may compare but never print, and makes the copy that it does print."""

from collections.abc import Callable, Collection
from typing import Any

from argoplan.argocd.apps import APP_KINDS
from argoplan.manifests.identity import ResourceKey, is_argo
from argoplan.manifests.values import Manifest, canonical
from argoplan.plan.redaction.redactor import Redactor
from argoplan.plan.redaction.teaching import is_readable
from argoplan.plan.redaction.words import HIDDEN, Suspicion, held_by, is_credential, meaning_among, suspicion
from argoplan.plan.secrets import DATA_FIELDS, address_keys, has_secret_data, stray_paths

# The fields of Applications and sets that feed templates, and so may feed a Secret that we never get to see.
_INPUTS = frozenset({"helm", "plugin", "jsonnet", "patches", "elements", "elementsYaml", "values", "templatePatch"})


class Hidden(str):
    """A value that is compared, and printed as HIDDEN."""


class Readable(str):
    """A Secret's value that is printed, with all that may be a credential hidden."""


class TemplateInput(Readable):
    """Text that is printed likewise, and of which unchanged lines give only their keys."""


def _hide(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _hide(item) for key, item in value.items()}
    return value if isinstance(value, Hidden | Readable) else Hidden(canonical(value))


def _hidden_at(value: Manifest, path: tuple[str, ...]) -> Manifest:
    return value | {path[0]: _hidden_at(value[path[0]], path[1:]) if path[1:] else _hide(value[path[0]])}


def takes_inputs(manifest: Manifest | None) -> bool:
    return is_argo(manifest, *APP_KINDS)


class _Masked(dict[str, str]):
    def __init__(self, mask: Callable[[str], str]) -> None:
        self._mask = mask

    def __missing__(self, text: str) -> str:
        masked = self[text] = self._mask(text)
        return masked


class ManifestRedactor:
    """Applies a Redactor, which has learnt all its Secrets by now, to whole manifests."""

    def __init__(self, redactor: Redactor, readable_secrets: Collection[str] = ()) -> None:
        self._redactor = redactor
        self._readable_secrets = readable_secrets
        self._harmless_keys: set[str] = set()
        self._masked = _Masked(redactor.mask)
        self._masked_inputs = _Masked(redactor.mask_input)

    def mask(self, text: str) -> str:
        return self._masked[text]

    def joined(self, lines: list[str]) -> str:
        """The text of these lines, each of which is masked already."""
        self._redactor.mark_done(text := "\n".join(lines) + "\n")
        return text

    def opened(self, key: ResourceKey, manifest: Manifest) -> Manifest:
        """With its values marked as readable, if it is a normalised Secret that is really configuration."""
        data = manifest.get("data")
        if key.kind != "Secret" or not isinstance(data, dict) or not is_readable(*key[2:], self._readable_secrets):
            return manifest
        texts = {name: text for name, text in data.items() if isinstance(text, str) and not suspicion(name)}
        return manifest | {"data": data | {name: Readable(text) for name, text in texts.items() if _is_text(text)}}

    def marked(self, value: Manifest) -> Manifest:
        """A map with the credentials among its own fields marked; of a Secret, with all of them."""
        if has_secret_data(value):
            return self._marked_secret(value)
        if self._harmless_keys.issuperset(value):
            return value
        self._harmless_keys.update(key for key in value if key != "value" and not suspicion(key))
        found = {
            key: marked
            for key, item in value.items()
            if (level := suspicion(_meaning(key, value) if key == "value" else key))
            and (marked := _credential_marked(item, level)) is not item
        }
        return value | found if found else value

    def with_inputs_marked(
        self, value: Any, *, inside: bool = False, key: str = "", held: Suspicion = Suspicion.NONE
    ) -> Any:
        """A copy of an Application or a set, with what it passes to templates marked."""
        if isinstance(value, dict):
            value = self._marked_secret(value) if has_secret_data(value) else value
            held = held_by(key, held) if inside else held
            return {
                field: self.with_inputs_marked(
                    item, inside=inside or field in _INPUTS, key=_meaning(field, value) or key, held=held
                )
                for field, item in value.items()
            }
        if isinstance(value, list):
            items = _after_flags_marked(value)
            return [self.with_inputs_marked(item, inside=inside, key=key, held=held) for item in items]
        if not inside or value is None or isinstance(value, bool | Hidden):
            return value
        if self._redactor.is_secret_input(str(value), key, suspicion(key, held)):
            return Hidden(canonical(value))
        return TemplateInput(value) if isinstance(value, str) else value

    def shown(self, value: Any) -> Any:
        """A copy that is safe to print."""
        masked = self._masked
        if type(value) is str:
            return masked[value]
        if isinstance(value, dict):
            return {
                masked[key]: masked[item] if type(item) is str else self.shown(item)
                for key, item in self.marked(value).items()
            }
        if isinstance(value, list):
            return [self.shown(item) for item in _after_flags_marked(value)]
        if isinstance(value, str):
            return HIDDEN if isinstance(value, Hidden) else self._masked_inputs[str(value)]
        return HIDDEN if type(value) is int and masked[str(value)] == HIDDEN else value

    def _marked_secret(self, secret: Manifest) -> Manifest:
        addresses = address_keys(secret)
        for field in DATA_FIELDS:
            if isinstance(data := secret.get(field), dict):
                shown = {key: Readable(data[key]) for key in addresses if type(data.get(key)) is str}
                secret = secret | {field: _hide(data | shown)}
            elif field in secret:
                secret = secret | {field: _hide(data)}
        for path in list(stray_paths(secret, self._redactor.masked_annotations)):
            secret = _hidden_at(secret, path)
        return secret


def _credential_marked(item: Any, level: Suspicion) -> Any:
    """A key also speaks for a list of values, and for the `value` of a map that could have a `valueFrom` instead."""
    if type(item) in (str, int):
        is_file = level is not Suspicion.SURE and "\n" in str(item)  # It is masked line by line.
        return _hide(item) if not is_file and is_credential(str(item), level) else item
    if level is Suspicion.SURE and isinstance(item, list):
        return [_credential_marked(each, level) for each in item]
    if isinstance(item, dict) and "value" in item:
        return item | {"value": _credential_marked(item["value"], level)}
    return item


def _is_text(value: str) -> bool:
    return "".join(value.split()).isprintable()


def _after_flags_marked(items: list[Any]) -> list[Any]:
    """As in `args: [--password, swordfish]`."""
    marked = list(items)
    for at, flag in enumerate(items[:-1], 1):
        is_flag = isinstance(flag, str) and flag.startswith("-") and "=" not in flag and " " not in flag
        if is_flag and isinstance(value := items[at], str) and value[:1] != "-":
            marked[at] = Hidden(value) if is_credential(value, suspicion(flag)) else value
    return marked


def _meaning(field: str, parent: Manifest) -> str:
    """The name that says what a field holds: for a parameter, that is the `name` beside its value."""
    if field in ("value", "string", "array"):
        return str(parent.get("name") or parent.get("key") or parent.get("path") or "")
    return meaning_among(field, parent)
