"""A chart as helm loads it. `helm package` tells: it applies .helmignore, follows links and unpacks subcharts."""

import io
import re
import tarfile
from pathlib import Path
from typing import Any, NamedTuple

from argoplan import limits
from argoplan.errors import Broken, RunError
from argoplan.gotemplate.semver import parse_constraint, parse_version
from argoplan.manifests.load import load_first
from argoplan.manifests.values import dig_list, dig_text
from argoplan.sources.helm.batch.release import Values, read_values
from argoplan.sources.helm.call import NeedsOwnCall
from argoplan.sources.runner import ToolRunner

_LARGEST_CHART = 32 * limits.MIB
_DEEPEST_SUBCHART = 8
_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]*"  # With a dot in its name, a subchart would not get its values.
_DEFINES_FILE = re.compile(rb"""\b(?:define|block)\s*["`][^"`\n]*/templates/""")
# Packaging leaves these out, and a template can tell an empty list from none.
_EMPTY_METADATA = re.compile(rb"(?:annotations|keywords|maintainers|sources)\W*:\s*[\[{]\s*[\]}]")
_FIELDS = {"name": str, "version": str, "alias": str, "condition": str, "tags": list, "import-values": list}


class Dependency(NamedTuple):
    """An entry in Chart.yaml."""

    name: str  # Its alias, if it has one.
    chart: str  # Empty if no subchart has its name and version. Helm then takes such a one as undeclared.
    conditions: list[str]
    tags: list[str]
    imports: list[tuple[str, str]]  # From which path of its values, to which of the parent's.


class Loaded(NamedTuple):
    name: str
    version: str
    values: Values
    schema: bytes | None
    templates: dict[str, bytes]
    dependencies: list[Dependency]
    subcharts: "list[Loaded]"


class Package(NamedTuple):
    chart: Loaded
    other_files: dict[str, bytes]  # All but templates and schemas, in helm's order and below the chart's name.


def package_of(folder: Path, runner: ToolRunner, *, by_lines: bool) -> Package:
    if any(_EMPTY_METADATA.search(path.read_bytes()) for path in folder.rglob("Chart.yaml") if path.is_file()):
        raise NeedsOwnCall("an empty list or map in Chart.yaml")
    with runner.own_folder(lambda _: None) as destination:
        try:
            done = runner.run_tool("helm", ["package", ".", f"--destination={destination}"], folder)
        except RunError as error:
            raise NeedsOwnCall(str(error)) from error
        archives = list(destination.glob("*.tgz"))
        if done.code or len(archives) != 1:
            raise NeedsOwnCall("helm does not package it")
        files = _unpacked(archives[0])
    root = next(iter(files)).partition("/")[0]
    other_files = dict(files)
    try:
        return Package(_loaded(root, files, other_files, by_lines), other_files)
    except Broken as error:
        raise NeedsOwnCall("metadata that we cannot read") from error


def packed(files: dict[str, bytes]) -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=0, format=tarfile.GNU_FORMAT) as tar:
        for path, content in files.items():
            member = tarfile.TarInfo(path)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return archive.getvalue()


def _unpacked(archive: Path) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    room = _LARGEST_CHART
    with tarfile.open(archive, mode="r:gz") as tar:
        for member in tar:
            path, content = member.name, tar.extractfile(member)
            if (room := room - member.size) < 0:
                raise NeedsOwnCall("a very large chart")
            if path in files:
                raise NeedsOwnCall("two subcharts of one name")
            if content is None or "\\" in path or path.endswith(".prov") or not path.isprintable():
                raise NeedsOwnCall("an unusual file")
            files[path] = content.read()
    return files


def _loaded(folder: str, files: dict[str, bytes], other_files: dict[str, bytes], by_lines: bool) -> Loaded:
    """Takes its templates and its schema out of `other_files`."""
    files = {path: content for path, content in files.items() if path.startswith(f"{folder}/")}
    own = {path[len(folder) + 1 :]: content for path, content in files.items()}
    metadata = load_first(own.get("Chart.yaml", b""))
    name = dig_text(metadata, "name")
    if not re.fullmatch(_NAME, name) or folder.count("/") > 2 * _DEEPEST_SUBCHART:
        raise NeedsOwnCall("an unusual name of a chart")
    templates = {path: other_files.pop(f"{folder}/{path}") for path in own if path.startswith("templates/")}
    if any(map(_DEFINES_FILE.search, templates.values())):
        raise NeedsOwnCall("a template that is defined under the name of a file")
    if dig_text(metadata, "type").lower() == "library":
        templates = {path: text for path, text in templates.items() if is_partial(path)}
    folders = dict.fromkeys(path.split("/")[1] for path in own if path.startswith("charts/"))
    subcharts = [_loaded(f"{folder}/charts/{each}", files, other_files, by_lines) for each in folders]
    declared = dig_list(
        load_first(own["requirements.yaml"]) if "requirements.yaml" in own else metadata, "dependencies"
    )
    dependencies = [_dependency(item, subcharts) for item in declared]
    _check_subcharts(dependencies, subcharts)
    values = read_values(own.get("values.yaml", b""), by_lines=by_lines).values
    schema = other_files.pop(f"{folder}/values.schema.json", None)
    return Loaded(name, dig_text(metadata, "version"), values, schema, templates, dependencies, subcharts)


def is_partial(path: str) -> bool:
    return path.rpartition("/")[2].startswith("_")


def _dependency(item: Any, subcharts: list[Loaded]) -> Dependency:
    if not isinstance(item, dict) or any(key != key.lower() for key in item):
        raise NeedsOwnCall("an unusual dependency")
    fields: dict[str, Any] = {key: kind() if item.get(key) is None else item[key] for key, kind in _FIELDS.items()}
    if not all(isinstance(fields[key], kind) for key, kind in _FIELDS.items()):
        raise NeedsOwnCall("an unusual dependency")
    imports = [
        (f"exports.{each}", ".") if isinstance(each, str) else (dig_text(each, "child"), dig_text(each, "parent"))
        for each in fields["import-values"]
    ]
    if not all(map(all, imports)) or not all(isinstance(tag, str) for tag in fields["tags"]):
        raise NeedsOwnCall("an unusual dependency")
    version = next((parse_version(each.version) for each in subcharts if each.name == fields["name"]), None)
    wanted = parse_constraint(fields["version"])
    chart = fields["name"] if version and wanted and wanted.allows(version) else ""
    conditions = list(filter(None, fields["condition"].strip().split(",")))
    return Dependency(fields["alias"] or fields["name"], chart, conditions, fields["tags"], imports)


def _check_subcharts(dependencies: list[Dependency], subcharts: list[Loaded]) -> None:
    """Helm's copies of a subchart share what is below it, in ways that differ between its versions."""
    names = [each.name for each in dependencies if each.chart]
    for chart in subcharts:
        uses = [each.name for each in dependencies if each.chart == chart.name]
        names += [] if uses else [chart.name]
        is_plain = bool(dependencies) and len(uses) < 2 and (bool(chart.dependencies) or uses in ([], [chart.name]))
        if chart.subcharts and not is_plain:
            raise NeedsOwnCall("a subchart with subcharts that is used twice, or is not declared")
    if len(set(names)) < len(names) or "global" in names or not all(re.fullmatch(_NAME, name) for name in names):
        raise NeedsOwnCall("an unusual name of a chart")
