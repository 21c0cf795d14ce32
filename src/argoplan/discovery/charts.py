"""The charts of a snapshot that may make Applications, and the values files that they seem to be installed with."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from argoplan.discovery.survey import Mark, Survey
from argoplan.errors import Broken
from argoplan.manifests.load import load_first
from argoplan.manifests.values import dig_list, dig_text
from argoplan.model.paths import ancestors, folder_of, join, reachable

CHART_FILE = "Chart.yaml"

_ENVIRONMENT_VALUES = re.compile(r"(?:values[-._]([^,:]+)|([^,:]+)[-._]values)\.ya?ml")
_SAMPLES = ("ci", "example", "lint", "sample", "schema", "template")
_SHARED = ("base", "common", "default", "defaults", "global", "shared")
_OWN_FOLDERS = ("templates", "charts", "crds", "ci", "files", "tests")


def makes_apps(chart_name: str) -> bool:
    """Of a chart from elsewhere, which we know by its name alone: argocd-apps and its like."""
    return re.search("argo-?(?:cd)?-?app|app-of-app", chart_name) is not None


class Charts:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._snapshot = survey.snapshot
        files = (path for path in self._snapshot.files() if path.endswith(CHART_FILE))
        self.folders = {folder_of(path) for path in files if path == join(folder_of(path), CHART_FILE)}

    def is_part(self, path: str) -> bool:
        """Whether only Helm reads this file or folder."""
        return any(
            above in self.folders and path[len(above) :].lstrip("/").partition("/")[0] in _OWN_FOLDERS
            for above in ancestors(path)
        )

    def environments(self, chart: str) -> list[tuple[str, ...]]:
        """For each, the values files that all share and then its own. `test` is one only beside others."""
        matches = filter(None, map(_ENVIRONMENT_VALUES.fullmatch, self._snapshot.children(chart)))
        names = {match[0]: match[1] or match[2] for match in matches if (match[1] or match[2]) not in _SAMPLES}
        shared = tuple(
            file for file, name in names.items() if name in _SHARED and not self._names_itself(chart, file, names)
        )
        if set(names.values()) <= {"test", "tests", *_SHARED}:
            return [shared]
        return [(*shared, file) for file in names if file not in shared]

    def _names_itself(self, chart: str, file: str, names: dict[str, str]) -> bool:
        """An environment may be called `base`. Then it gives its own name under the key where the others do."""
        if not self._snapshot.entry(join(chart, "values.yaml")):
            return False

        def naming_keys(each: str) -> set[tuple[str, ...]]:
            return set(_keys_with(self._document(join(chart, each)), names[each]))

        own = naming_keys(file)
        return bool(own) and any(own & naming_keys(other) for other in names if names[other] not in _SHARED)

    @cached_property
    def with_apps(self) -> list[str]:
        """Those that can be installed, and whose templates, values or local dependencies mention an Application."""
        found = {chart for path in self._survey.marked(Mark.APPS) for chart in self._readers(path)}
        found.update(
            chart
            for path in self._survey.marked(Mark.APP_VALUES)
            for chart in self._readers(path)
            if any(makes_apps(dig_text(each, "name")) for each in dig_list(self._metadata(chart), "dependencies"))
        )
        found |= reachable(found, lambda chart: self.dependents.get(chart, ()))
        return sorted(
            chart for chart in found if not self.is_part(chart) and dig_text(self._metadata(chart), "type") != "library"
        )

    def _readers(self, path: str) -> list[str]:
        """The charts that have this file among their templates or values, or among those of a chart inside them."""
        name = path.rpartition("/")[2]
        if folder_of(path) in self.folders and (name == "values.yaml" or _ENVIRONMENT_VALUES.fullmatch(name)):
            return [folder_of(path)]
        return [
            above
            for above in ancestors(path)
            if above in self.folders and path.startswith((join(above, "templates") + "/", join(above, "charts") + "/"))
        ]

    @cached_property
    def dependents(self) -> dict[str, set[str]]:
        """By the folder of a `file://` dependency."""
        dependents: dict[str, set[str]] = {}
        for path, text in self._survey.texts(join(chart, CHART_FILE) for chart in self.folders):
            for relative in re.findall(r"""file://(?!/)([^\s"',}]+)""", text.decode(errors="replace")):
                dependents.setdefault(join(folder_of(path), relative), set()).add(folder_of(path))
        return dependents

    def _metadata(self, chart: str) -> Any:
        return self._document(join(chart, CHART_FILE))

    def _document(self, path: str) -> Any:
        with suppress(Broken):
            return load_first(self._snapshot.read(path) or b"")
        return None


def _keys_with(value: Any, text: str) -> Iterator[tuple[str, ...]]:
    if value == text:
        yield ()
    for key, item in value.items() if isinstance(value, dict) else ():
        yield from ((key, *below) for below in _keys_with(item, text))
