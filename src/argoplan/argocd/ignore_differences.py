"""`ignoreDifferences` and `ignoreApplicationDifferences`: the rules, and the fields of an object that they name."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from msgspec import Struct

from argoplan.argocd import globs
from argoplan.argocd.apps import Application, ApplicationSet
from argoplan.argocd.settings import ArgoSettings
from argoplan.errors import Broken
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.load import load_first
from argoplan.manifests.values import Manifest, dig_list, dig_map, dig_text, dig_texts

Path = tuple[str | int, ...]

_CUSTOMIZATIONS = "resource.customizations"
_SPLIT_KEY = f"{_CUSTOMIZATIONS}.ignoreDifferences."
_IDENTITY = (("apiVersion",), ("kind",), ("metadata",), ("metadata", "name"))

# Argo CD gives an expression a second, but jq cannot be interrupted here. So we run only those that pick and test
# fields: none that builds a value, defines a function or reads anything but the object. Any other ignores nothing.
_JQ_TOKEN = re.compile(
    r'"(?:[^"\\]|\\[^(])*"|\.\.|\.[A-Za-z_]\w*|-?\d+(?:\.\d+)?|(?<=[\w.\]?")])\[(?:\s*\])?|[=!<>]=|//|[\s.\]()|?,;<>]'
    r"|\b(?:select|startswith|endswith|contains|has|test|IN|any|all|keys|length|type|objects|arrays|strings|empty"
    r"|first|last|not|end|true|false|null|(?:and|or|if|then|elif|else)(?!\[))\b"
)
_JQ_STEPS = 10_000_000
# jq's own `test` backtracks. Argo CD's is RE2, so it is answered from a table of the object's matching strings.
_JQ_PROGRAM = ".[1] as $hits | .[0] | def test($re): . as $text | $hits[$re] | has($text); path({})"


class Rule(Struct, frozen=True):
    group: str = "*"
    kind: str = "*"
    name: str = ""
    namespace: str = ""
    pointers: tuple[Path, ...] = ()
    expressions: tuple[str, ...] = ()
    managers: tuple[str, ...] = ()

    @classmethod
    def parse(cls, written: Any) -> "Rule":
        group, kind, name, namespace = (dig_text(written, field) for field in ("group", "kind", "name", "namespace"))
        pointers = tuple(
            tuple(step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:])
            for pointer in dig_texts(written, "jsonPointers")
        )
        expressions, managers = dig_texts(written, "jqPathExpressions"), dig_texts(written, "managedFieldsManagers")
        return cls(group, kind, name, namespace, pointers, expressions, managers)

    def names(self, key: ResourceKey) -> bool:
        is_named = self.name in ("", key.name) and self.namespace in ("", key.namespace)
        return is_named and globs.matches(self.kind, key.kind) and globs.matches(self.group, key.group)


class Ignored(Struct, frozen=True):
    """The fields of one object that do not count. No method changes what it is given."""

    rules: Sequence[Rule] = ()
    paths: Sequence[Path] = ()

    @classmethod
    def of(cls, key: ResourceKey, rules: Iterable[Rule], paths: Sequence[Path] = ()) -> "Ignored":
        return cls([rule for rule in rules if rule.names(key)], paths)

    @classmethod
    def by_app(cls, app: Application, settings: ArgoSettings, key: ResourceKey) -> "Ignored":
        """In one of its resources, by its own rules and those of argocd-cm."""
        return cls.of(key, (*_own_rules(app), *settings_rules(settings.config)))

    @classmethod
    def by_set(cls, appset: ApplicationSet, app_name: str) -> "Ignored":
        """In one of its Applications."""
        return cls([rule for rule in _own_rules(appset) if rule.name in ("", app_name)])

    @property
    def managers(self) -> list[str]:
        return [name for rule in self.rules for name in rule.managers]

    def paths_named(self, manifest: Manifest) -> list[Sequence[Any]]:
        """Whether it has those fields or not."""
        named: list[Sequence[Any]] = [*self.paths]
        for rule in self.rules:
            named += (*rule.pointers, *(path for text in rule.expressions for path in _jq_paths(text, manifest)))
        return named

    def paths_in(self, manifest: Manifest) -> list[Path]:
        """Those that it has, in order, and none that lies below another."""
        resolved = (_resolved(manifest, steps) for steps in self.paths_named(manifest))
        found = {path for path in resolved if path and path not in _IDENTITY}
        return sorted(path for path in found if not any(path[:end] in found for end in range(1, len(path))))

    def without(self, manifest: Manifest) -> Manifest:
        for path in reversed(self.paths_in(manifest)):
            manifest = _removed(manifest, path)
        return manifest

    def restored(self, manifest: Manifest, source: Manifest) -> Manifest:
        """`manifest`, which lacks the ignored fields, with those that `source` has."""
        for path in self.paths_in(source):
            manifest = _inserted(manifest, source, path)
        return manifest

    def kept(self, live: Manifest, target: Manifest) -> Manifest:
        """`target`, with the ignored fields as they are in `live`."""
        return self.restored(self.without(target), live)


def compared(app: Application, settings: ArgoSettings, live: Resource, target: Resource) -> Manifest:
    """The target as Argo CD compares it."""
    return Ignored.by_app(app, settings, target.key).kept(live.manifest, target.manifest)


def applied(app: Application, settings: ArgoSettings, live: Resource, target: Resource) -> Manifest:
    """The target as a sync applies it."""
    respected = app.sync_options.respect_ignored
    return compared(app, settings, live, target) if respected else target.manifest


def settings_rules(config: Mapping[str, str]) -> tuple[Rule, ...]:
    """Those that argocd-cm sets for every app."""
    return _rules_in(tuple(item for item in config.items() if item[0].startswith(_CUSTOMIZATIONS)))


@lru_cache(maxsize=1024)
def _own_rules(owner: Application | ApplicationSet) -> tuple[Rule, ...]:
    field = "ignoreDifferences" if isinstance(owner, Application) else "ignoreApplicationDifferences"
    return tuple(map(Rule.parse, dig_list(owner.spec, field)))


@lru_cache(maxsize=16)
def _rules_in(entries: tuple[tuple[str, str], ...]) -> tuple[Rule, ...]:
    config = dict(entries)
    texts = {
        name: dig_text(item, "ignoreDifferences") for name, item in _parsed(config.get(_CUSTOMIZATIONS, "")).items()
    }
    for key, text in config.items():
        if key.startswith(_SPLIT_KEY):
            name = key.removeprefix(_SPLIT_KEY)
            texts["*/*" if name == "all" else name.replace("_", "/")] = text
    places = ((str(name).rpartition("/"), text) for name, text in texts.items() if text)
    return tuple(Rule.parse(_parsed(text) | {"group": group, "kind": kind}) for (group, _, kind), text in places)


def _parsed(text: str) -> Manifest:
    with suppress(Broken):  # Then nothing is ignored, so nothing is hidden.
        return dig_map(load_first(text)) if text else {}
    return {}


def _jq_paths(expression: str, manifest: Manifest) -> list[Any]:
    tokens = _JQ_TOKEN.findall(expression)
    if "".join(tokens) != expression:
        return []
    values = list(_values(manifest))
    widest = max(len(value) for value in values if isinstance(value, dict | list))
    loops = sum(token in ("any", "all") or (token[0] == "[" and token != "[") for token in tokens)
    if widest**loops * len(values) ** tokens.count("..") * 2 ** tokens.count(",") > _JQ_STEPS:
        return []
    with suppress(ValueError):  # Argo CD also passes over an expression that fails on an object.
        hits = {
            text: {value: True for value in values if isinstance(value, str) and accepts(value)}
            for text in (json.loads(token) for token in tokens if token[0] == '"' and "test" in tokens)
            if (accepts := globs.searcher(text))
        }
        return [path for path in _jq_program(expression).input_value([manifest, hits]) if isinstance(path, list)]
    return []


@lru_cache(maxsize=256)
def _jq_program(expression: str) -> Any:
    import jq

    try:
        return jq.compile(_JQ_PROGRAM.format(expression))
    except ValueError:
        return jq.compile("empty")


def _values(value: Any) -> Iterator[Any]:
    """Itself, and every key and value in it."""
    yield value
    for item in (*value, *value.values()) if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _values(item)


def _resolved(value: Any, steps: Sequence[Any]) -> Path:
    """Empty if there is no such field."""
    path: list[str | int] = []
    for step in steps:
        is_index = isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", str(step))
        if is_index and -len(value) <= int(step) < len(value):
            step = int(step) % len(value)
        elif not (isinstance(value, dict) and isinstance(step, str) and step in value):
            return ()
        path.append(step)
        value = value[step]
    return tuple(path)


def _removed(holder: Any, path: Path) -> Any:
    holder = holder.copy()
    if path[1:]:
        holder[path[0]] = _removed(holder[path[0]], path[1:])
    else:
        del holder[path[0]]
    return holder


def _inserted(holder: Any, source: Any, path: Path) -> Any:
    """As it was, where the way there leads through a list item that is missing, or a value of another type."""
    step, rest = path[0], path[1:]
    if isinstance(step, int) and isinstance(holder or [], list):
        if not rest:
            return [*(holder or ())[:step], source[step], *(holder or ())[step:]]
        if step < len(holder or ()):
            return [*holder[:step], _inserted(holder[step], source[step], rest), *holder[step + 1 :]]
    elif isinstance(step, str) and isinstance(fields := holder or {}, dict):
        value = _inserted(fields.get(step), source[step], rest) if rest else source[step]
        if not rest or value is not None:
            return fields | {step: value}
    return holder
