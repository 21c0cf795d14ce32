"""Running a plugin's commands on a copy of the repository. Without the user's consent, none of them runs."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from argoplan.argocd.globs import has_wildcard, literal_start
from argoplan.errors import Broken, NotEvaluated, RunError
from argoplan.git.snapshot import Mode
from argoplan.model.paths import KUSTOMIZATION_NAMES, join
from argoplan.sources.capabilities import capabilities
from argoplan.sources.helm.chart import find_chart
from argoplan.sources.kustomize import build as kustomize
from argoplan.sources.literal import generate_paths
from argoplan.sources.plugins.definition import Plugin
from argoplan.sources.plugins.environment import plugin_variables, stand_in_variables, unread_files
from argoplan.sources.reader import Reader
from argoplan.sources.runner import Made, ToolRunner, manifests_in
from argoplan.sources.scope import Source
from argoplan.tools.process import CannotStart, Finished, run

_NOT_FOUND = re.compile(r"([^\s:]+): (?:command )?not found$", re.MULTILINE)


def list_inputs(source: Source, plugin: Plugin) -> None:
    source.scope.facts.append(plugin.digest)
    options = plugin.kustomize_build
    if options and not options.code:
        kustomize.list_layers(source, join(source.folder, "".join(options.folders)), {})
    else:
        list_code_inputs(source)


def list_code_inputs(source: Source) -> None:
    """Code may read anything, unless the app says what it reads."""
    scope = source.scope
    cluster = capabilities(scope, {})
    scope.facts += (cluster.kube_version, cluster.built_in_digest, cluster.added_digest)
    if source.reader is None:
        return
    patterns = generate_paths(scope.app, source.spec)
    source.files.take(source.folder)
    if not patterns:
        source.files.take("")
        _list_likely(source)
    for pattern in patterns:
        for path in source.files.glob(pattern, recursive=False) if has_wildcard(pattern) else [pattern]:
            source.files.take(path)
        if "**" in pattern:  # Argo CD reads it as `*`, but whoever wrote it meant more.
            source.files.take(literal_start(pattern))


def _list_likely(source: Source) -> None:
    """Most plugins wrap Kustomize or Helm, so a change to a base or a linked chart affects the app as well."""
    names = source.files.snapshot.children(source.folder) if source.has_files else ()
    if any(name in names for name in KUSTOMIZATION_NAMES):
        kustomize.list_layers(source, source.folder, {})
    if "Chart.yaml" in names:
        source.scope.ours.absorb(find_chart(source.files, source.folder, source.scope).reader)


def discover(source: Source, plugin: Plugin, runner: ToolRunner) -> bool:
    if not runner.plugins:
        raise NotEvaluated(
            f"the plugin {plugin.name} has a discovery command that might claim this app; run it with --plugins",
            setting="plugins",
        )
    reader = _whole_tree(source)
    key = ("discovery", reader.digest(), plugin.preserves_file_mode)
    root = runner.shared_folder(key, lambda into: _copy(reader, plugin, into))
    variables = source.variables() if source.spec.get("plugin") is None else plugin_variables(source)
    try:
        done = _run(plugin.discovery_command, source, plugin, runner, root, variables)
    except Broken:
        return False
    return bool(done.stdout.removesuffix(b"\n"))


def render(source: Source, plugin: Plugin, runner: ToolRunner, *, fresh: bool) -> Made:
    options = plugin.kustomize_build
    if not runner.plugins and (options is None or options.code):
        raise NotEvaluated(
            f"the plugin {plugin.name} runs code from the repository; allow that with --plugins", setting="plugins"
        )
    if options:
        folder = join(source.folder, "".join(options.folders))
        return kustomize.build(source, folder, options, runner, {}, [], fresh=fresh)
    if not plugin.command("generate"):
        raise Broken(f"the plugin {plugin.name} has no generate command")
    reader, variables = _whole_tree(source), plugin_variables(source)
    reader.snapshot.refuse_pointers([source.folder, *map(literal_start, generate_paths(source.scope.app, source.spec))])
    with runner.own_folder(lambda into: _copy(reader, plugin, into)) as root:
        for command in filter(None, (plugin.command("init"), plugin.command("generate"))):
            done = _run(command, source, plugin, runner, root, variables)
        paths = [path for path in unread_files(root) if reader.is_file(path)]
    source.scope.unread += [(path, reader.content_id(path)) for path in paths]
    return Made(manifests_in(done.stdout, f"the plugin {plugin.name}"), volatile=True)


def _whole_tree(source: Source) -> Reader:
    reader = source.files.blank()
    reader.take("")
    return reader


def _copy(reader: Reader, plugin: Plugin, into: Path) -> None:
    snapshot = reader.snapshot
    snapshot.export([""], into / "repo", read=())
    (into / "home").mkdir()
    for path in () if plugin.preserves_file_mode else snapshot.files():
        if (entry := snapshot.entry(path)) and entry.mode is Mode.EXECUTABLE:
            (into / "repo" / path).chmod(0o644)


def _run(
    command: list[str], source: Source, plugin: Plugin, runner: ToolRunner, root: Path, variables: dict[str, str]
) -> Finished:
    env = runner.environment() | variables | {"HOME": str(root / "home")}
    env["HELM_NAMESPACE"] = source.scope.settings.namespace  # Helm's default is the namespace that it runs in.
    tools = ("helm", "kustomize", "helmfile")[: 2 + ("helmfile" in repr(plugin.manifest))]  # A large download.
    env["PATH"] = os.pathsep.join((str(_tools(tools, runner)), env["PATH"]))
    env |= stand_in_variables(runner, root, env["PATH"])
    try:
        done = run(command, cwd=root / "repo" / source.folder, env=env, name=f"the plugin {plugin.name}")
    except CannotStart as error:
        if _is_in_repository(command[0]):
            raise Broken(f"the plugin {plugin.name}: {error.message}") from None
        _refuse_missing(command[0], f"the plugin {plugin.name}: {runner.without_scratch(error.message)}", tools, runner)
    # In a pipeline, a program that only Argo CD's sidecar has would otherwise look like an app with no resources.
    missing = _NOT_FOUND.search(done.stderr)
    if missing and not _is_in_repository(missing[1]) and (done.code == 127 or not (done.code or done.stdout.strip())):
        _refuse_missing(missing[1], f"the plugin {plugin.name} needs {missing[1]}, which is not on PATH", tools, runner)
    if done.code or missing:
        for name in tools:
            if name in done.stderr:
                runner.toolbox.path(name)  # Raises RunError if we could not provide it.
    if done.code:
        detail = runner.without_scratch(done.stderr)[-4000:]
        raise Broken(f"the plugin {plugin.name} ended with code {done.code}{': ' * bool(detail)}{detail}")
    return done


def _is_in_repository(program: str) -> bool:
    return "/" in program and not program.startswith("/")


def _refuse_missing(program: str, problem: str, tools: tuple[str, ...], runner: ToolRunner) -> NoReturn:
    if program in tools:
        runner.toolbox.path(program)  # Raises RunError if we could not provide it.
    advice = "install it, or redefine the plugin under plugin-definitions in .argoplan.yaml"
    raise NotEvaluated(f"{problem}; {advice}", setting="plugin-definitions") from None


def _tools(names: tuple[str, ...], runner: ToolRunner) -> Path:
    def fill(folder: Path) -> None:
        for name in names:
            with suppress(RunError):  # The plugin may not need it; if it does, that is raised then.
                (folder / name).symlink_to(runner.toolbox.path(name))

    return runner.shared_folder(("tools", names), fill)
