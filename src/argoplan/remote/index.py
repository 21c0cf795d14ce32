"""A chart repository's index.yaml. It can be tens of megabytes, so only the wanted chart's entries are parsed."""

import json
import re
from contextlib import suppress
from functools import cached_property
from typing import Any

from argoplan.errors import Broken
from argoplan.manifests.load import load_first
from argoplan.manifests.values import dig, dig_list, dig_map

_FIRST_ENTRY = re.compile(rb"^entries: *\r?\n(?: *(?:#.*)?\r?\n)*+( +)[^ ]", re.MULTILINE)


class Index:
    def __init__(self, text: bytes, name: str) -> None:
        self._text = text
        self._name = name

    def archives(self, chart: str) -> dict[str, str]:
        """The link to each version's archive, in the index's order; empty for a chart that is not listed."""
        links: dict[str, str] = {}
        for entry in dig_list(self._entries_with(chart), chart):
            version, urls = dig(entry, "version"), dig_list(entry, "urls")
            if isinstance(version, str | int | float):
                links.setdefault(str(version), urls[0] if urls and isinstance(urls[0], str) else "")
        return links

    def _entries_with(self, chart: str) -> Any:
        first = _FIRST_ENTRY.search(self._text)
        if first is None:
            return self._all_entries
        indent, name = first[1], re.escape(chart.encode(errors="replace"))
        key = re.compile(rb"\n%s(?:%s|\"%s\"|'%s') *:(?=\s)" % (indent, name, name, name))
        start = key.search(self._text, first.start())
        if start is None:
            return {}
        # The next line that is indented no deeper, and is neither an item of this list nor blank nor a comment.
        end = re.compile(rb"\n {0,%d}(?!-\s)[^\s#]" % len(indent)).search(self._text, start.end())
        with suppress(Broken):  # An alias may point outside the part, or a quoted text run on at any indentation.
            return load_first(self._text[start.start() : end.start() + 1 if end else None])
        return self._all_entries

    @cached_property
    def _all_entries(self) -> dict[str, Any]:
        try:
            index = json.loads(self._text)  # As `helm repo index --json` writes it.
        except (ValueError, RecursionError):
            try:
                index = load_first(self._text)
            except Broken as error:
                raise Broken(f"{self._name} is not a chart repository's index: {error.message}") from error
        if not isinstance(index, dict) or "entries" not in index:
            raise Broken(f"{self._name} is not a chart repository's index: it has no entries")
        return dig_map(index, "entries")
