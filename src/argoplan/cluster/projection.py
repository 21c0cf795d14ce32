"""A live object in git's terms: equal to its manifest if it has not drifted, and else different just where it has."""

import base64
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from typing import Any

from msgspec import Struct

from argoplan.argocd.ignore_differences import Ignored
from argoplan.argocd.metadata import LAST_APPLIED, TRACKING_ID
from argoplan.cluster import defaults, ownership
from argoplan.cluster.ownership import INSTALLATION_ID
from argoplan.cluster.schema import Schema
from argoplan.manifests import kinds
from argoplan.manifests.identity import group_of, is_argo
from argoplan.manifests.quantities import same_quantity
from argoplan.manifests.values import Manifest, canonical, dig_list, dig_map, dig_text, same

_ABSENT: Any = object()
_NOTHING = Ignored()
_MARKS = (LAST_APPLIED, TRACKING_ID, INSTALLATION_ID)
_WRITTEN_METADATA = ("name", "labels", "annotations", "finalizers")
_NAMED_ENTRIES = ("labels", "annotations")
_ARGO_PRESENCE_COUNTS = ("automated", "enabled", "clusters", "revisionHistoryLimit", "managedNamespaceMetadata")
_ARGO_FREE_FORM = (*_NAMED_ENTRIES, "valuesObject", "elements", "values")


def project(
    live: Manifest,
    target: Manifest,
    schema: Schema,
    *,
    whole: bool = False,
    appliers: Collection[str] = ownership.ARGO_CD,
    ignored: Ignored = _NOTHING,
) -> Manifest:
    """`target` itself if nothing has drifted.

    `whole` counts every field that someone set, and not only those that git sets or that `appliers` last did.
    """
    applied = ownership.applied_fields(live, appliers)
    before = ownership.last_applied(live) if applied is None else applied
    is_argos = is_argo(live, "Application", "ApplicationSet", "AppProject")
    is_builtin = not is_argos and kinds.is_builtin(group_of(live), live["kind"])
    stored, before = as_stored(target), as_stored(before)
    found = ignored.without(_comparable(ownership.ceded(live, stored, ignored.managers), stored))
    wanted = ignored.without(stored)
    projector = _Projector(is_builtin, is_argos, server_side=applied is not None)
    result: Manifest = projector.value(found, wanted, before, schema, "", whole)
    return target if same(result, wanted) else ignored.restored(result, stored)


def as_written(live: Manifest, schema: Schema) -> Manifest:
    """For an object that git lacks: what someone would have written to get it."""
    identity = {"apiVersion": live["apiVersion"], "kind": live["kind"], "metadata": {"name": live["metadata"]["name"]}}
    return project(live, identity, schema, whole=True)


def _comparable(live: Manifest, target: Manifest) -> Manifest:
    """What only the server and Argo CD write is taken from the target, so that it cannot differ."""
    own, wanted = live["metadata"], dig_map(target, "metadata")
    metadata = {name: value for name, value in wanted.items() if name not in _WRITTEN_METADATA}
    metadata |= {name: own[name] for name in _WRITTEN_METADATA if name in own}
    if "ownerReferences" in wanted:
        metadata["ownerReferences"] = dig_list(own, "ownerReferences")
    annotations = {name: text for name, text in dig_map(own, "annotations").items() if name not in _MARKS}
    annotations |= {name: text for name, text in dig_map(wanted, "annotations").items() if name in _MARKS}
    metadata["annotations"] = annotations
    unwritten = ("status", "operation") if is_argo(live, "Application") else ("status",)
    body = {name: value for name, value in live.items() if name not in unwritten}
    return body | {name: target[name] for name in unwritten if name in target} | {"metadata": metadata}


def as_stored(secret: Manifest) -> Manifest:
    """A Secret with its `stringData` among its `data`. Any other manifest is as it was."""
    clear = dig_map(secret, "stringData") if secret.get("kind") == "Secret" and not group_of(secret) else {}
    if not clear or not all(isinstance(text, str | None) for text in clear.values()):
        return secret
    encoded = {name: base64.b64encode((text or "").encode(errors="replace")).decode() for name, text in clear.items()}
    rest = {name: value for name, value in secret.items() if name != "stringData"}
    return rest | {"data": dig_map(secret, "data") | encoded}


class _Projector(Struct, frozen=True):
    """`before` is what the last apply set, and `field` the name under which a value stands."""

    is_builtin: bool
    is_argos: bool  # Argo CD's controllers write these back through Go types, which add and drop empty values.
    server_side: bool

    def value(self, live: Any, target: Any, before: Any, schema: Schema, field: str, whole: bool) -> Any:
        if isinstance(live, dict) and isinstance(target, dict):
            if self.is_argos and field in _ARGO_FREE_FORM:
                return _Projector(False, False, self.server_side)._map(live, target, before, schema, field, whole)
            return self._map(live, target, before, schema, field, whole)
        if isinstance(live, list) and isinstance(target, list):
            return self._list(live, target, before, schema, field, whole)
        if schema.is_quantity and live != target and same_quantity(target, live):
            return target
        if schema.is_bytes and isinstance(target, str) and live == "".join(target.split()):
            return target
        return live

    def _map(self, live: Manifest, target: Manifest, before: Any, schema: Schema, field: str, whole: bool) -> Manifest:
        result = {}
        before = dig_map(before)
        for name, wanted in target.items():
            found = live.get(name, _ABSENT)
            if self._is_unset(name, wanted, schema) and not same(found, wanted):
                extra = _ABSENT if found is _ABSENT else self._extra(live, name, before, schema, field, whole, wanted)
                result[name] = wanted if extra is _ABSENT else extra
            elif found is not _ABSENT:
                result[name] = self.value(found, wanted, before.get(name), schema.field(name), name, whole)
            elif self._is_hollow(name, wanted, schema):
                result[name] = wanted
        for name in live:
            if name not in target and (whole or name in before):
                extra = self._extra(live, name, before, schema, field, whole, None)
                if extra is not _ABSENT:
                    result[name] = extra
        return result

    def _is_unset(self, name: str, value: Any, holder: Schema) -> bool:
        """Whether writing this is the same as leaving the field out."""
        if value is None:
            return True
        if self.is_argos:
            return not value and name not in _ARGO_PRESENCE_COUNTS
        if holder.is_struct and (self.is_builtin or holder.name == "ObjectMeta"):
            return not holder.has(name) or defaults.is_omitted(holder.name, name, value)
        return name in _NAMED_ENTRIES and value == {}

    def _is_hollow(self, name: str, value: Any, holder: Schema) -> bool:
        """A map of nothing but unset fields, such as `directory: {recurse: false}`, which goes as a whole."""
        if not isinstance(value, dict) or not value or (self.is_argos and name in _ARGO_PRESENCE_COUNTS):
            return False
        if defaults.presence_counts(holder.name, name):
            return False
        inner = holder.field(name)
        return all(self._is_unset(key, item, inner) or self._is_hollow(key, item, inner) for key, item in value.items())

    def _extra(
        self, holder: Manifest, name: str, before: Manifest, schema: Schema, field: str, whole: bool, blank: Any
    ) -> Any:
        """What counts of a field that git leaves out, or has as `blank`."""
        value, inner = holder[name], schema.field(name)
        if self._is_unset(name, value, schema) or defaults.is_filled_in(schema.name, name, holder):
            return _ABSENT
        if same(value, inner.default) or (field in _NAMED_ENTRIES and defaults.is_written_by_controllers(name)):
            return _ABSENT
        if blank is None and not whole and name not in before:
            return _ABSENT
        if not value or not isinstance(value, dict | list):
            return value
        # Of a map or list that git has empty, or that it filled, others may own the rest. One owned whole goes whole.
        whole = whole or (blank is None and before[name] is None and self.server_side)
        return self.value(value, type(value)(), before.get(name), inner, name, whole) or _ABSENT

    def _list(self, live: list[Any], target: list[Any], before: Any, schema: Schema, field: str, whole: bool) -> Any:
        merges = field == "finalizers" or schema.merges(server_side=self.server_side)
        whole = whole or not merges  # An apply replaces such a list, with whatever anyone added inside it.
        is_keyed = merges or bool(schema.keys)
        identify = _by_key if is_keyed else _by_name if _are_named(live) and _are_named(target) else _by_place
        wanted = {key: (place, item) for place, (key, item) in enumerate(_identified(target, schema, identify))}
        earlier = dict(_identified(before, schema, identify)) if isinstance(before, list) else {}
        placed = []
        for key, item in _identified(live, schema, identify):
            place, twin = wanted.get(key, (len(target), _ABSENT))
            if twin is not _ABSENT:
                placed.append((place, self.value(item, twin, earlier.get(key), schema.items, field, whole)))
            elif (whole or key in earlier) and not (field == "finalizers" and defaults.is_written_by_controllers(item)):
                placed.append((place, self.value(item, {}, None, schema.items, field, whole=True)))
        if is_keyed and not _order_counts(field, target):
            placed.sort(key=lambda pair: pair[0])
        return [item for _, item in placed]


def _order_counts(field: str, items: list[Any]) -> bool:
    """Init containers run in turn, and a variable can refer only to those before it."""
    return field == "initContainers" or (field == "env" and any("$(" in dig_text(item, "value") for item in items))


def _identified(items: list[Any], schema: Schema, identify: Any) -> Iterator[tuple[Hashable, Any]]:
    seen: defaultdict[Hashable, int] = defaultdict(int)
    for item in items:
        key = identify(item, schema)
        seen[key] += 1
        yield (key, seen[key]), item


def _by_key(item: Any, schema: Schema) -> Hashable:
    if not schema.keys or not isinstance(item, dict):
        return canonical(item)
    return canonical([item.get(name) or schema.items.field(name).default or None for name in schema.keys])


def _by_name(item: Any, schema: Schema) -> Hashable:
    return dig_text(item, "name")


def _by_place(item: Any, schema: Schema) -> Hashable:
    return None


def _are_named(items: list[Any]) -> bool:
    return all(dig_text(item, "name") for item in items)
