"""`helm template`, as Argo CD calls it."""

import hashlib
import re
from bisect import bisect_right
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from argoplan.argocd.versions import Feature, lacking
from argoplan.errors import Broken
from argoplan.manifests.dump import dump_yaml
from argoplan.manifests.split import iter_manifests
from argoplan.manifests.values import Document, dig_text
from argoplan.model.paths import child
from argoplan.sources.capabilities import api_arguments, capabilities
from argoplan.sources.helm import traits
from argoplan.sources.helm.call import Call, FileArgument
from argoplan.sources.helm.chart import Chart, find_chart, pull_dependencies
from argoplan.sources.helm.repeatable import make_repeatable, repeatable_text
from argoplan.sources.helm.traits import Trait, assumed_absent
from argoplan.sources.helm.values import file_parameters, value_files
from argoplan.sources.runner import Made, ToolRunner, error_in
from argoplan.sources.scope import Source

_SOURCE_COMMENT = re.compile(rb"^---\n# Source: (.*)", re.MULTILINE)
_FLAGS = {"skipSchemaValidation": "--skip-schema-validation", "skipTests": "--skip-tests"}


class Waiting(NamedTuple):
    """A render that is not in the cache. Its call is made by `finish`, unless a batch has made it by then."""

    call: Call
    finish: Callable[[], Made]


def list_inputs(source: Source) -> None:
    scope = source.scope
    chart = find_chart(source.files, source.folder, scope) if source.has_files else None
    if chart:
        scope.ours.absorb(chart.reader)
        scope.facts += chart.repositories(scope)
    files = [*value_files(source), *file_parameters(source).values()]
    cluster = capabilities(scope, source.section("helm"))
    scope.facts += (cluster.kube_version, cluster.built_in_digest)
    if not (cluster.added or cluster.is_complete):
        return
    found = Trait.UNKNOWN if chart is None or chart.pulled or chart.problem else chart.traits
    if Trait.TPL in found and Trait.CAPABILITIES not in found:
        found |= Trait.UNKNOWN if scope.ours.opaque else traits.of_text(repr(source.section("helm")).encode())
        for file in files:
            found |= file.reader.parsed(file.path, traits.of_text) if file.reader else Trait.UNKNOWN
    if Trait.CAPABILITIES in found:
        scope.facts.append(cluster.added_digest)


def render(source: Source, runner: ToolRunner, *, fresh: bool) -> Made:
    begun = begin(source, runner, fresh=fresh)
    return begun.finish() if isinstance(begun, Waiting) else begun


def begin(source: Source, runner: ToolRunner, *, fresh: bool) -> Made | Waiting:
    scope = source.scope
    chart = find_chart(source.files, source.folder, scope)
    if chart.problem:
        raise Broken(chart.problem.message, file=chart.problem.file, line=chart.problem.line)
    arguments = plain_arguments(source)
    files = _file_arguments(source)
    pulled = pull_dependencies(chart, scope)
    found = chart.traits
    for each in pulled:
        found |= traits.of_pulled(each, scope.memo)
    values = [*(file.content for file in files), " ".join(arguments).encode(errors="replace")]
    for text in values:
        found |= traits.of_text(text)
    cluster = capabilities(scope, source.section("helm"))
    asks = Trait.CAPABILITIES in found
    absent = assumed_absent(cluster, [chart.reader], pulled, values, scope.memo) if asks else ()
    repeatable = scope.repeatable and Trait.VOLATILE in found
    if repeatable:
        files = [file._replace(content=repeatable_text(file.content)) for file in files]
        arguments = [repeatable_text(each.encode(errors="replace")).decode() for each in arguments]
    arguments += api_arguments("--api-versions", cluster.apis(with_added=asks))
    if Trait.OUTSIDE_SCHEMA in found:
        arguments.append("--skip-schema-validation")
    layout = (chart.digest, chart.folder, [each.digest for each in pulled])

    def lay_out(into: Path) -> None:
        chart.export(into, pulled, runner)
        if repeatable:
            make_repeatable(into / "repo")

    def folder() -> Path:
        return runner.shared_folder((layout, repeatable), lay_out) / "repo" / chart.folder

    def template() -> list[Document]:
        done = call.run(runner)
        if done.code:
            raise _fault(done.stderr, chart, files, runner)
        return _documents(done.stdout, chart)

    volatile = Trait.VOLATILE in found
    scope.private |= chart.reader.private or source.files.private or any(each.private for each in pulled)
    contents = [(file.flag, hashlib.sha256(file.content).hexdigest()) for file in files]
    key = ("helm", runner.toolbox.version("helm"), layout, chart.reader.ours, arguments, contents)
    entry = None if fresh or volatile or scope.private else runner.entry(key)
    made = Made([], volatile, Trait.SALTED in found, absent)
    if (documents := runner.kept(entry)) is not None:
        return made._replace(documents=documents)
    call = Call(repr((layout, repeatable)), folder, arguments, files, volatile)
    return Waiting(call, lambda: made._replace(documents=runner.kept_or(entry, template)))


def plain_arguments(source: Source) -> list[str]:
    """Those that name no file and no API. Each value is joined to its flag, so that it stays a value."""
    app, options = source.scope.app, source.section("helm")
    version = source.scope.settings.version
    if options.get("version") == "v4" and not version.has(Feature.HELM_V4):
        raise Broken(f"helm.version is v4, but {lacking(version, 'helm 4')}")
    if options.get("version") not in (None, "", "v3", "v4"):
        raise Broken(f"helm.version is {options['version']}, but Argo CD takes only v3, and from 3.5 on v4")
    release = options.get("releaseName") or app.name
    if "getHostByName" in release:  # Helm runs the name as a template, and there this function is not switched off.
        raise Broken("helm.releaseName may not call getHostByName")
    arguments = [f"--name-template={release}"]
    # Given none, helm takes the namespace that it runs in.
    namespace = options.get("namespace") or app.destination.namespace or source.scope.settings.namespace
    arguments.append(f"--namespace={namespace}")
    arguments.append(f"--kube-version={capabilities(source.scope, options).kube_version}")
    parameters = {
        ("--set-string" if item.get("forceString") else "--set", dig_text(item, "name")): dig_text(item, "value")
        for item in options.get("parameters") or ()
        if item
    }
    arguments += [f"{flag}={name}={_escaped(source.expand(value))}" for (flag, name), value in parameters.items()]
    arguments += [] if options.get("skipCrds") else ["--include-crds"]
    return arguments + [flag for option, flag in _FLAGS.items() if options.get(option)]


def inline_values(source: Source) -> str:
    options = source.section("helm")
    return dig_text(options, "values") if options.get("valuesObject") is None else dump_yaml(options["valuesObject"])


def _escaped(value: str) -> str:
    return value if value.startswith("{") and value.endswith("}") else re.sub(r"(?<!\\),", r"\\,", value)


def _file_arguments(source: Source) -> list[FileArgument]:
    flagged = [("--values=", file) for file in value_files(source)]
    flagged += [(f"--set-file={name}=", file) for name, file in file_parameters(source).items()]
    files = [
        FileArgument(flag, file.content(source.scope), file.path, bool(file.reader and file.reader.ours))
        for flag, file in flagged
    ]
    if inline := inline_values(source):
        files.append(FileArgument("--values=", inline.encode(errors="replace"), "helm.values", is_ours=False))
    return files


def _documents(output: bytes, chart: Chart) -> list[Document]:
    """Helm says which template each document is from, but not from which of its lines."""
    starts, templates = [0], [""]
    line, position = 1, 0
    for comment in _SOURCE_COMMENT.finditer(output):
        line += output.count(b"\n", position, comment.start())
        position = comment.start()
        starts.append(line)
        templates.append(comment[1].decode(errors="replace"))

    def template_at(line: int | None) -> str:
        return templates[bisect_right(starts, line or 0) - 1]

    try:
        return [Document(value, _file_of(template_at(line), chart)) for value, _, line in iter_manifests(output)]
    except Broken as error:
        template = template_at(error.line)
        raise Broken(
            f"in the output of {template or 'helm'}, {error.message}", file=_file_of(template, chart)
        ) from None


def _file_of(template: str, chart: Chart) -> str | None:
    """Helm's paths start with the chart's name instead of its folder."""
    path = template.partition("/")[2]
    if not chart.reader.ours or not path:
        return None
    candidates = [child(chart.folder, path)]
    for linked in chart.linked:
        if path.startswith(prefix := f"charts/{linked['name']}/"):
            candidates.append(child(linked["repository"], path.removeprefix(prefix)))
    return next((each for each in candidates if chart.reader.snapshot.entry(each)), None)


def _fault(stderr: str, chart: Chart, files: list[FileArgument], runner: ToolRunner) -> Broken:
    message = error_in(stderr).replace("Use --debug flag to render out invalid YAML", "")
    yaml_line = re.search(r"yaml: line (\d+)", message)
    file, line = None, int(yaml_line[1]) if yaml_line else None
    for each in files:
        if (path := str(runner.shared_file(each.content))) in message:
            message = message.replace(path, each.label)
            file = each.label if each.is_ours else None
    if loaded := re.search(r"cannot load (\S+\.yaml)", message):
        file = _file_of(f"/{loaded[1]}", chart)
    # The last place is the innermost: where an included template failed, not where it was included.
    for place in re.finditer(r"([^\s(\"]+/templates/[^\s:\"]+)(?::(\d+))?", message):
        if (found := _file_of(place[1], chart)) and (place[2] or not file):
            file, line = found, int(place[2]) if place[2] else None
    return Broken(f"helm: {runner.without_scratch(message)}", file=file, line=line if file else None)
