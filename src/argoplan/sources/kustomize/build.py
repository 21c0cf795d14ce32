"""`kustomize build`, on a copy that holds all its layers, so that it needs neither the network nor credentials."""

import copy
import hashlib
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from argoplan.errors import Broken, NotEvaluated
from argoplan.manifests.values import Manifest, dig_text
from argoplan.model.evaluation import Included
from argoplan.model.paths import is_outside, join
from argoplan.sources.capabilities import api_arguments, capabilities
from argoplan.sources.helm import traits
from argoplan.sources.helm.repeatable import make_repeatable
from argoplan.sources.helm.traits import Trait, assumed_absent
from argoplan.sources.kustomize.layer import Layer, tree_name
from argoplan.sources.kustomize.options import (
    BuildOptions,
    appended,
    configured_options,
    edit_commands,
    is_registered,
    parse_options,
)
from argoplan.sources.reader import Reader
from argoplan.sources.runner import Made, ToolRunner, error_in, manifests_in, write_inside
from argoplan.sources.scope import Scope, Source

Placed = tuple[str, Layer]  # With the name of the tree that it is laid in.

_OWN_TREE = "repo"
_NOT_INSTALLED = r"unable to find plugin root|executable file not found|expected file with Go object code"
# Kustomize tries each resource as a file and as a folder, and reports the try that could never work as well.
_TRIED_AS_FILE = re.compile(
    r"accumulating resources: accumulation err='accumulating resources from '[^']*': "
    r"(?:'[^']*' must resolve to a file|read [^']*: is a directory)': "
    r"(?:recursed accumulation of|couldn't make target for) path '([^']*)': "
)
_TRIED_AS_FOLDER = re.compile(
    r"accumulating resources: accumulation err='(.*)': must build at directory: '[^']*': file is not directory", re.S
)
_ADVICE = (
    " (Argo CD allows this only through kustomize.buildOptions in argocd-cm. If yours is set outside this repository, "
    "repeat it under argocd-cm in .argoplan.yaml)"
)


def list_inputs(source: Source) -> None:
    scope, section = source.scope, source.section("kustomize")
    version = dig_text(section, "version")
    scope.facts += (configured_options(scope.settings, version), version and is_registered(scope.settings, version))
    found = list_layers(source, source.folder, appended(source)) if source.has_files else Trait.UNKNOWN
    if found is not None:
        cluster = capabilities(scope, section)
        scope.facts += (cluster.kube_version, cluster.built_in_digest)
        scope.facts.append(cluster.added_digest if found & Trait.UNKNOWN else "")


def list_layers(source: Source, folder: str, additions: Manifest) -> Trait | None:
    """Returns what its charts may do, or None if it can have none."""
    ours = source.scope.ours
    found = None
    for _, layer in layers_of(source, folder, additions):
        ours.absorb(layer.reader)
        if layer.inflates:
            found = (found or Trait.NONE) | _traits(layer)
    return Trait.UNKNOWN if ours.opaque else found


def render(source: Source, runner: ToolRunner, *, fresh: bool) -> Made:
    edits = edit_commands(source)
    return build(source, source.folder, options_of(source), runner, appended(source), edits, fresh=fresh)


def options_of(source: Source) -> BuildOptions:
    settings, version = source.scope.settings, dig_text(source.section("kustomize"), "version")
    if version and not is_registered(settings, version):
        raise Broken(f"kustomize.version is {version}, but argocd-cm has no kustomize.path.{version}")
    options = parse_options(configured_options(settings, version).split())
    if options.folders:
        raise Broken(f"kustomize.buildOptions holds {options.folders[0]}, which is not an option")
    return options._replace(tells_helm=True)


def build(
    source: Source,
    folder: str,
    options: BuildOptions,
    runner: ToolRunner,
    additions: Manifest,
    edits: list[list[str]],
    *,
    fresh: bool,
) -> Made:
    scope = source.scope
    layers = list(layers_of(source, folder, additions))
    found = Trait.NONE
    for _, layer in layers:
        found |= _traits(layer) if layer.inflates else Trait.NONE
        scope.unread += layer.unread
    code = next((layer.code for _, layer in layers if layer.code), None)
    if code and not runner.plugins:
        raise NotEvaluated(f"{code}, which can run code or read any file; allow that with --plugins", setting="plugins")
    arguments = [*options.safe, *(options.code if code else ())]
    for _, layer in layers:
        for chart in layer.pulled_charts.values():
            scope.pullable(chart)
    inflates = options.enables_helm and bool(code or any(layer.inflates for _, layer in layers))
    absent: set[str] = set()
    if inflates and options.tells_helm:
        cluster = capabilities(scope, source.section("kustomize"))
        arguments.append(f"--helm-kube-version={cluster.kube_version}")
        arguments += api_arguments("--helm-api-versions", cluster.apis(with_added=bool(found & Trait.UNKNOWN)))
        if Trait.CAPABILITIES in found:
            inflating = [layer for _, layer in layers if layer.inflates]
            pulled = [chart for layer in inflating for chart in layer.pulled_charts.values()]
            absent = assumed_absent(cluster, [layer.reader for layer in inflating], pulled, (), scope.memo)
    layout = [_identity(tree, layer) for tree, layer in layers]
    top = layers[0][1]
    for_helm = {"HELM_NAMESPACE": scope.settings.namespace} if inflates else {}  # Its default is where it runs.

    def run_in(root: Path) -> bytes:
        env = runner.environment() | _variables(source, runs_code=bool(code)) | for_helm
        helm = [f"--helm-command={_helm(runner, found)}"] if inflates else []
        for command in (*edits, ["build", ".", *arguments, *helm]):
            done = runner.run_tool("kustomize", command, root / _OWN_TREE / top.folder, env)
            if done.code and code and re.search(_NOT_INSTALLED, done.stderr):
                raise NotEvaluated(f"{code}, which is not installed here, on PATH or in KUSTOMIZE_PLUGIN_HOME")
            if done.code:
                raise _fault(runner.without_scratch(done.stderr), [layer for _, layer in layers])
        return done.stdout

    def produce() -> bytes:
        with runner.own_folder(lambda into: _lay_out(layers, into)) as root:
            if scope.repeatable and Trait.VOLATILE in found:
                make_repeatable(root)
            return run_in(root)

    volatile = Trait.VOLATILE in found or bool(code)
    scope.private |= bool(code) or any(_is_private(layer) for _, layer in layers)
    keep = not (fresh or volatile or scope.private)
    versions = [runner.toolbox.version(tool) for tool in ("kustomize", "helm")[: 1 + inflates]]
    key = ("kustomize", versions, layout, edits, arguments, for_helm)
    documents = runner.cached(key, lambda: manifests_in(produce(), "kustomize"), keep=keep)
    return Made(documents, volatile, Trait.SALTED in found, absent)


def layers_of(source: Source, folder: str, additions: Manifest) -> Iterator[Placed]:
    """The app's own first. Each is visited once, and kustomize itself reports a cycle."""
    scope = source.scope
    pending = [(_OWN_TREE, source.files, folder)]
    seen = {(_OWN_TREE, folder)}
    while pending:
        tree, reader, folder = pending.pop()
        layer = Layer(reader.blank(), folder, scope.remotes, additions) if additions else _layer(reader, folder, scope)
        additions = {}
        if layer.problem:
            scope.fail(copy.copy(layer.problem))
        yield tree, layer
        following = [(tree, reader, base) for base in layer.bases]
        for base in layer.remote_bases:
            if is_outside(join("", base.folder)):
                scope.fail(Broken(f"{base.folder} is outside {base.url}"))
            elif other := scope.checkout(base.url, base.revision)[0]:
                following.append((tree_name(base), other, join("", base.folder)))
            else:
                scope.ours.included.add(Included(base.url, base.revision, path=base.folder or "."))
        for each in following:
            if (each[0], each[2]) not in seen:
                seen.add((each[0], each[2]))
                pending.append(each)


def _layer(reader: Reader, folder: str, scope: Scope) -> Layer:
    key = (Layer, reader.snapshot, folder, reader.fetching, reader.ours)
    return scope.memo.get(key, lambda: Layer(reader.blank(), folder, scope.remotes))


def _traits(layer: Layer) -> Trait:
    def of_layer() -> Trait:
        found = traits.of_files(layer.reader, layer.reader.found)
        for chart in layer.pulled_charts.values():
            found |= traits.of_pulled(chart, layer.reader.memo)
        for content in layer.written.values():
            found |= traits.of_text(content)
        return found

    return layer.reader.memo.get((_traits, layer), of_layer)


def _is_private(layer: Layer) -> bool:
    return layer.reader.private or any(chart.private for chart in layer.pulled_charts.values())


def _identity(tree: str, layer: Layer) -> object:
    written = {path: hashlib.sha256(content).hexdigest() for path, content in layer.written.items()}
    charts = {path: chart.digest for path, chart in layer.pulled_charts.items()}
    return tree, layer.folder, layer.reader.digest(), written, charts


def _lay_out(layers: list[Placed], into: Path) -> None:
    paths: dict[tuple[str, object], tuple[Reader, set[str]]] = {}
    for tree, layer in layers:
        paths.setdefault((tree, layer.reader.snapshot), (layer.reader, set()))[1].update(layer.reader.found)
    for (tree, _), (reader, found) in paths.items():
        reader.snapshot.export(found, into / tree, read=found - {""})
    for tree, layer in layers:
        for path, chart in layer.pulled_charts.items():
            chart.snapshot.export([""], into / tree / path)
        for path, content in layer.written.items():
            write_inside(into / tree, path, content)


def _variables(source: Source, *, runs_code: bool) -> dict[str, str]:
    if not runs_code:
        return {"GIT_ALLOW_PROTOCOL": "none"}  # Should we have missed a remote base, git refuses to fetch it.
    home = os.environ.get("KUSTOMIZE_PLUGIN_HOME")
    return source.variables() | ({"KUSTOMIZE_PLUGIN_HOME": home} if home else {})


def _helm(runner: ToolRunner, found: Trait) -> Path:
    helm = runner.toolbox.path("helm")
    if Trait.OUTSIDE_SCHEMA not in found:
        return helm
    script = f'[ "$1" != template ] || set -- "$@" --skip-schema-validation\nexec {shlex.quote(str(helm))} "$@"'
    return runner.scripts({"helm": script}) / "helm"


def _fault(stderr: str, layers: Sequence[Layer]) -> Broken:
    """What kustomize says of a build that fails, in the terms of the user's own files."""
    message = error_in(stderr)
    file, line = _blamed(message, [layer for layer in layers if layer.reader.ours])
    message = re.sub(r"--api-versions \S+ ?", "", message)
    message = _TRIED_AS_FOLDER.sub(r"\1", _TRIED_AS_FILE.sub(r"in \1: ", message))
    for layer in layers:
        for name, origin in layer.origins.items():
            message = origin.join(re.split(rf"(?<![^\s'\"])[^\s'\"]*{re.escape(name)}", message))
    if "must specify --enable-helm" in message:
        message = "helmCharts needs --enable-helm" + _ADVICE
    elif "is not in or below" in message:
        message += _ADVICE
    elif "cannot unmarshal string into Go struct field Kustomization.patches" in message:
        message += " (only Kustomize 4 takes a bare file name there; if Argo CD runs that, name it with --kustomize)"
    return Broken(f"kustomize: {message}", file=file, line=line)


def _blamed(message: str, layers: list[Layer]) -> tuple[str | None, int | None]:
    """A file that kustomize could not parse; else the last kustomization that the message passes through."""
    inner = max(layers, key=lambda layer: message.rfind(f"'{layer.folder}'"), default=None)
    if inner is None:
        return None, None
    if malformed := re.search(r"yaml: line (\d+):.* in File: (\S+)", message):
        path = join(inner.folder, malformed[2].rstrip("':"))
        if inner.reader.is_file(path):
            return path, int(malformed[1])
    return inner.file or None, None
