"""The shell commands that render an app by hand."""

import posixpath
import shlex
from collections.abc import Callable, Iterator

from argoplan.errors import Broken, NotEvaluated
from argoplan.manifests.values import Manifest, dig_text
from argoplan.model.paths import child
from argoplan.sources.capabilities import api_arguments, capabilities
from argoplan.sources.directory import manifest_files
from argoplan.sources.helm.chart import find_chart
from argoplan.sources.helm.template import inline_values, plain_arguments
from argoplan.sources.helm.traits import Trait
from argoplan.sources.helm.values import ValueFile, file_parameters, value_files
from argoplan.sources.jsonnet import Program
from argoplan.sources.kustomize.build import layers_of, options_of
from argoplan.sources.kustomize.options import appended, edit_commands
from argoplan.sources.overrides import PATCH_TARGET_FIELDS
from argoplan.sources.plugins.definition import Plugin
from argoplan.sources.plugins.environment import plugin_variables
from argoplan.sources.scope import Scope, Source


def commands_of(scope: Scope, choose: Callable[[Source], str | Plugin]) -> list[str]:
    script = _Script(scope)
    try:
        for spec in scope.specs():
            source = scope.source(spec)
            script.add(source, choose(source))
    except (Broken, NotEvaluated) as error:
        script.lines.append(_comment(error.message))
    return script.lines


class _Script:
    """What is not in this repository is first fetched into a folder named `source-N`."""

    def __init__(self, scope: Scope) -> None:
        self.lines: list[str] = []
        self._scope = scope
        self._roots: dict[tuple[str, ...], str] = {}

    def add(self, source: Source, tool: str | Plugin) -> None:
        root = self._root(source.spec)
        folder = _path(root, source.folder)
        if isinstance(tool, Plugin):
            self.lines.append(_plugin(source, tool, folder))
        elif tool == "helm":
            self._helm(source, root, folder)
        elif tool == "kustomize":
            self.lines.append(_kustomize(source, root, folder))
        else:
            self.lines += _directory(source, root)

    def _root(self, spec: Manifest) -> str:
        url, chart, revision = key = tuple(dig_text(spec, field) for field in ("repoURL", "chart", "targetRevision"))
        if not chart and self._scope.side.follows(url, revision):
            return ""
        if key not in self._roots:
            into = f"source-{len(self._roots) + 1}"
            pull = ["helm", "pull", f"--version={revision}", "--untar", f"--untardir={into}"]
            if url.startswith("oci://"):
                self.lines.append(_comment(f"Unpack the layer of {url} at {revision} into {into}."))
            elif chart:
                where = [f"--repo={url}", "--", chart] if "://" in url else [f"oci://{url}/{chart}"]
                self.lines.append(shlex.join([*pull, *where]))
                into = child(into, posixpath.basename(chart))
            else:
                commit = self._scope.side.checkout(url, revision).revision
                self.lines.append(shlex.join(["git", "clone", "--quiet", "--", url, into]))
                self.lines.append(shlex.join(["git", "-C", into, "checkout", "--quiet", commit]))
            self._roots[key] = into
        return self._roots[key]

    def _helm(self, source: Source, root: str, folder: str) -> None:
        def place(file: ValueFile) -> str:
            path = _path(self._root(file.origin) if file.origin else root, file.path) if file.reader else file.path
            return f"secrets://{path}" if file.encrypted and file.reader else path

        chart = find_chart(source.files, source.folder, source.scope)
        words = ["helm", "template", folder, *plain_arguments(source)]
        words += [f"--values={place(file)}" for file in value_files(source)]
        words += [f"--set-file={name}={place(file)}" for name, file in file_parameters(source).items()]
        if chart.pulled or chart.traits & Trait.UNKNOWN:
            words += api_arguments("--api-versions", capabilities(source.scope, source.section("helm")).apis())
        if chart.linked or chart.pulled:
            self.lines.append(shlex.join(["helm", "dependency", "build", folder]) + " >&2")
        inline = inline_values(source)
        feed = f"printf %s {shlex.quote(inline)} | " if inline else ""
        self.lines.append(feed + shlex.join([*words, *(["--values=-"] if inline else [])]))


def _kustomize(source: Source, root: str, folder: str) -> str:
    options = options_of(source)
    additions = appended(source)
    layers = [layer for _, layer in layers_of(source, source.folder, additions)]
    arguments = [*options.safe, *(options.code if any(layer.code or layer.unread for layer in layers) else ())]
    if options.enables_helm and any(layer.inflates for layer in layers):
        cluster = capabilities(source.scope, source.section("kustomize"))
        arguments += [
            f"--helm-kube-version={cluster.kube_version}",
            *api_arguments("--helm-api-versions", cluster.apis()),
        ]
    edits = edit_commands(source) + [_patch_edit(patch) for patch in additions.get("patches", ())]
    edits += [["edit", "add", "component", "--", component] for component in additions.get("components", ())]
    if not edits:
        return shlex.join(["kustomize", "build", folder, *arguments])
    steps = [shlex.join(["kustomize", *words]) for words in (*edits, ["build", ".", *arguments])]
    copy = f'copy=$(mktemp -d) && cp -R {shlex.quote(_path(root, ""))}/. "$copy"'  # The edits rewrite a file.
    return f'({copy} && cd "$copy"/{shlex.quote(source.folder)} && {" && ".join(steps)})'


def _patch_edit(patch: Manifest) -> list[str]:
    words = [f"--{field}={patch[field]}" for field in ("path", "patch") if patch.get(field)]
    for field in PATCH_TARGET_FIELDS:
        if value := dig_text(patch, "target", field):
            words.append(f"--{field.replace('Selector', '-selector')}={value}")
    return ["edit", "add", "patch", *words]


def _directory(source: Source, root: str) -> Iterator[str]:
    plain = []
    for path, _ in manifest_files(source):
        if not path.endswith(".jsonnet"):
            plain.append(_path(root, path))
            continue
        program = Program(source, path)
        words = [word for lib in reversed(program.search_path()) for word in ("--jpath", _path(root, lib))]
        for field, prefix in (("extVars", "--ext"), ("tlas", "--tla")):
            for code, suffix in ((False, "str"), (True, "code")):
                for name, value in program.variables(field, code=code).items():
                    words += [f"{prefix}-{suffix}", f"{name}={value}"]
        yield shlex.join(["jsonnet", *words, _path(root, path)])
    if plain:
        yield f"""for file in {shlex.join(plain)}; do printf '\\n---\\n'; cat "$file"; done"""


def _plugin(source: Source, plugin: Plugin, folder: str) -> str:
    variables = shlex.join(f"{name}={value}" for name, value in plugin_variables(source).items())
    init = f"{shlex.join(plugin.command('init'))} >&2 && " if plugin.command("init") else ""
    steps = init + shlex.join(plugin.command("generate"))
    return f"(cd {shlex.quote(folder)} && env {variables} sh -c {shlex.quote(steps)})"


def _path(root: str, path: str) -> str:
    """It starts with a dot, so that no program takes it for an option, or helm for a repository's chart."""
    return "/".join(filter(None, (".", root, path)))


def _comment(text: str) -> str:
    return "# " + " ".join(text.split())
