"""What a server's OpenAPI document says of a field: its type's name, its default, and how its list is keyed."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from argoplan.manifests.values import Manifest, dig, dig_list, dig_map, dig_text


class Schema:
    def __init__(self, node: Manifest, definitions: Mapping[str, Manifest]) -> None:
        reference = dig_text((dig_list(node, "allOf") or [node])[0], "$ref").rpartition("/")[2]
        # In a CRD, `items` and `additionalProperties` have union types that the document leaves blank.
        reference = re.sub(r"(?<=JSONSchemaProps)Or\w+$", "", reference)
        self._node = definitions.get(reference, {}) | node
        self._definitions = definitions
        self._fields: dict[str, Schema] = {}
        self.name = reference.rpartition(".")[2]  # Such as PodSpec; empty inside a custom resource.
        self.default: Any = self._node.get("default")
        self.is_bytes = self._node.get("format") == "byte"
        self.is_struct = "properties" in self._node and not self._node.get("x-kubernetes-preserve-unknown-fields")
        # A custom resource spells a quantity out as a number or text with a pattern.
        self.is_quantity = self.name == "Quantity" or ("x-kubernetes-int-or-string" in node and "pattern" in node)

    def has(self, field: str) -> bool:
        return field in dig_map(self._node, "properties")

    def field(self, name: str) -> "Schema":
        if not self.has(name):
            return self._entries
        if name not in self._fields:
            self._fields[name] = self._child(self._node["properties"][name])
        return self._fields[name]

    @cached_property
    def items(self) -> "Schema":
        return self._child(self._node.get("items"))

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """The fields that identify an item of this list."""
        patch_key = dig_text(self._node, "x-kubernetes-patch-merge-key")
        return tuple(dig_list(self._node, "x-kubernetes-list-map-keys") or filter(None, [patch_key]))

    def merges(self, *, server_side: bool) -> bool:
        """Whether an apply leaves the items that others added to this list, where otherwise it replaces the list."""
        if server_side and self._node.get("x-kubernetes-list-type") in ("map", "set"):
            return True
        return "merge" in dig_text(self._node, "x-kubernetes-patch-strategy")

    @cached_property
    def _entries(self) -> "Schema":
        return self._child(self._node.get("additionalProperties"))

    def _child(self, node: Any) -> "Schema":
        return Schema(node, self._definitions) if isinstance(node, dict) else UNKNOWN


UNKNOWN = Schema({}, {})


def schemas_of(document: Manifest, api_version: str) -> dict[str, Schema]:
    """By kind."""
    group, _, version = api_version.rpartition("/")
    definitions = dig_map(document, "components", "schemas")
    return {
        named["kind"]: Schema({"$ref": name}, definitions)
        for name, definition in definitions.items()
        for named in dig_list(definition, "x-kubernetes-group-version-kind")
        if (dig(named, "group"), dig(named, "version")) == (group, version)
    }
