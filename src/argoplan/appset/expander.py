"""Expands ApplicationSets, and repeats no work between the sides of a run."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

from argoplan.appset.generators import dispatch
from argoplan.appset.generators.context import Context, GitMemo
from argoplan.appset.given import GivenParameters
from argoplan.appset.parameters import Row, check_count
from argoplan.appset.renderer import FieldError, Syntax, syntax_of
from argoplan.appset.template import AppTemplate, Generated, Style, overridden
from argoplan.appset.validation import Targets
from argoplan.argocd import globs
from argoplan.argocd.apps import ApplicationSet
from argoplan.argocd.schema import application_set_spec
from argoplan.argocd.settings import ArgoSettings
from argoplan.argocd.versions import Feature, Version
from argoplan.errors import Broken, NotEvaluated
from argoplan.git.side import Side
from argoplan.gotemplate import shared_budget
from argoplan.manifests.values import Manifest, canonical, dig
from argoplan.model.evaluation import Expansion, Failed, Unevaluated

_NAMESPACES = "applicationsetcontroller.namespaces"


class _Generator(NamedTuple):
    position: int  # In spec.generators, where one entry may hold several.
    entry: Manifest
    kind: str
    template: AppTemplate


class _Prepared(NamedTuple):
    syntax: Syntax
    generators: list[_Generator]


class Expander:
    """Safe to share between threads: a race only repeats work, and the first result is the one that all get.

    `given_parameters` is the parsed parameters file. Raises ConfigError if that is malformed.
    """

    def __init__(self, given_parameters: Mapping[str, Any], on_private: Callable[[], None] = lambda: None) -> None:
        self._given = GivenParameters(given_parameters)
        self._git = GitMemo(on_private)
        self._prepared: dict[tuple[str, Version], _Prepared] = {}
        self._templates: dict[tuple[str, Style], AppTemplate] = {}
        self._expansions: dict[Hashable, Expansion] = {}

    @shared_budget()
    def expand(self, appset: ApplicationSet, side: Side, settings: ArgoSettings) -> Expansion:
        """The same set with the same parameters gives the same object, and so does each of its Applications."""
        targets = Targets.of(settings)
        try:
            _check_namespace(appset, settings)
            syntax, generators = self._prepare(appset, settings.version)
            context = Context(appset, syntax, side, settings, targets, self._given, self._git, dispatch.generate_child)
            rows = [_rows(generator, context) for generator in generators]
            check_count(sum(map(len, rows)), "spec.generators")
        except Broken as error:
            failed = _failed(appset, error)
            return self._expansions.setdefault(failed, Expansion(problem=failed))
        gap = context.gaps[0] if context.gaps else None
        row_keys = tuple(tuple((row.key, row.origins) for row in some) for some in rows)
        key = appset.content, settings.version, targets, gap, row_keys
        known = self._expansions.get(key)
        return known or self._expansions.setdefault(
            key, _expansion(appset, generators, rows, targets, gap, settings.version)
        )

    def _prepare(self, appset: ApplicationSet, version: Version) -> _Prepared:
        if known := self._prepared.get((appset.content, version)):
            return known
        spec = application_set_spec(appset.manifest, version)
        preserve = bool(dig(spec, "syncPolicy", "preserveResourcesOnDeletion"))
        style = Style(appset.namespace, syntax_of(spec), spec.get("templatePatch"), preserve, version)
        generators = []
        for position, entry in enumerate(spec["generators"]):
            for kind in dispatch.kinds_of(entry):
                written = overridden(spec["template"], entry[kind].get("template"))
                template = self._templates.setdefault((canonical(written), style), AppTemplate(written, style))
                generators.append(_Generator(position, entry, kind, template))
        return self._prepared.setdefault((appset.content, version), _Prepared(style.syntax, generators))


def _check_namespace(appset: ApplicationSet, settings: ArgoSettings) -> None:
    """Only a declared list counts: without one, the setting may just be out of our sight."""
    patterns = [pattern.strip() for pattern in settings.params.get(_NAMESPACES, "").split(",") if pattern.strip()]
    if not patterns or appset.namespace == settings.namespace or any(pattern[0] == "/" for pattern in patterns):
        return
    if not any(globs.matches(pattern, appset.namespace) for pattern in patterns):
        raise Broken(f"Argo CD ignores it: its namespace {appset.namespace} is not in {_NAMESPACES}")


def _rows(generator: _Generator, context: Context) -> list[Row]:
    try:
        return dispatch.generate(generator.entry, generator.kind, f"spec.generators[{generator.position}]", context)
    except NotEvaluated as error:
        context.gaps.append(Unevaluated(error.message, error.setting))
        return []


def _failed(appset: ApplicationSet, error: Broken, origins: tuple[str, ...] = ()) -> Failed:
    if not isinstance(error, FieldError):
        return Failed(error.message, error.file, error.line)
    source = f" (from {', '.join(origins)})" if origins else ""
    return Failed(f"cannot render {appset.name} at {error.message}{source}")


def _expansion(
    appset: ApplicationSet,
    generators: list[_Generator],
    rows: list[list[Row]],
    targets: Targets,
    gap: Unevaluated | None,
    version: Version,
) -> Expansion:
    by_entry: list[list[Mapping[str, Any]]] = [[] for _ in appset.generators]
    for generator, some in zip(generators, rows, strict=True):
        by_entry[generator.position] += [row.parameters for row in some]
    parameters = tuple(map(tuple, by_entry))
    made: list[tuple[Generated, Row]] = []
    for generator, some in zip(generators, rows, strict=True):
        for row in some:
            try:
                made.append((generator.template.generate(row), row))
            except FieldError as error:
                return Expansion(problem=_failed(appset, error, row.origins), parameters=parameters)
    counts = Counter(generated.name for generated, _ in made)
    rejected = _rejected([generated for generated, _ in made], counts, targets)
    unwritable: tuple[str, ...] = ()
    if rejected:
        unwritable = tuple(name for (name, _, fault), _ in made if fault and rejected[name] == fault)
        created = [] if version.has(Feature.DUPLICATES_ALL_DROPPED) else _first_namesakes(made, counts, targets)
        made = [(generated, row) for generated, row in made if generated.name not in rejected] + created
    return Expansion(
        applications=tuple(generated.application for generated, _ in made),
        problem=gap,
        rejected=tuple(rejected.items()),
        unwritable=unwritable,
        duplicates=tuple(name for name, count in counts.items() if count > 1),
        parameters=parameters,
        origins=tuple(row.origins for _, row in made),
    )


def _first_namesakes(
    made: list[tuple[Generated, Row]], counts: Counter[str], targets: Targets
) -> list[tuple[Generated, Row]]:
    firsts = {generated.name: (generated, row) for generated, row in reversed(made) if counts[generated.name] > 1}
    return [(first, row) for first, row in firsts.values() if not (first.fault or targets.fault(first.application))]


def _rejected(made: list[Generated], counts: Counter[str], targets: Targets) -> dict[str, str]:
    """By name."""
    rejected = {}
    for name, application, fault in made:
        if counts[name] > 1:
            rejected[name] = f"the set generates this name {counts[name]} times"
        elif fault := targets.fault(application) or fault:
            rejected[name] = fault
    return rejected
