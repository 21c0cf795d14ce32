"""`unused-value`: a Helm value that the change adds, or leaves behind, and that does nothing.

It takes two proofs. No branch of the chart's templates reads the key, which a render cannot show of a switch that is
off. And a render without the key is the same, which catches whatever the reading of the templates missed.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from argoplan.manifests.values import canonical, dig, same
from argoplan.model.chart_values import (
    Key,
    Layer,
    Origin,
    Reads,
    ReadsOf,
    Release,
    ReleasesOf,
    SameWithout,
    TextOf,
    ValuesAnswer,
    ValuesQuestion,
    mentioned_keys,
)
from argoplan.model.evaluation import Rendered
from argoplan.model.facts import Facts, Need
from argoplan.model.notes import Code, note
from argoplan.model.paths import upwards
from argoplan.model.risks import Finding, Rule
from argoplan.model.tree import AppNode, AppTree
from argoplan.plan.findings.value_keys import ReadKeys, is_set, leaves, line_in_spec, written_lines
from argoplan.plan.index import grouped

_NAMED = 3  # Keys in one finding.


class _Use(NamedTuple):
    """One chart of one app, on one side."""

    app: AppNode
    release: Release


class _Unread(NamedTuple):
    use: _Use
    layer: Layer
    key: Key
    part: Key  # The start of the key that nothing reads.
    was_read: bool


def find(facts: Facts) -> tuple[Finding, ...] | Need:
    search = _Search(facts)
    unread = [item for use, old in search.edited() for item in search.newly_unread(use, old)]
    unread = [] if search.questions else [item for item in unread if not search.is_read_elsewhere(item)]
    found = () if search.questions else tuple(search.findings(unread))
    return Need("which values are unused", values=tuple(search.questions)) if search.questions else found


class _Search:
    """As in PlanIndex, what is not known yet is noted in `questions`, and the pass is then thrown away."""

    def __init__(self, facts: Facts) -> None:
        self.questions: dict[ValuesQuestion, None] = {}
        self._change, self._answers = facts.change, facts.values
        self._reads: dict[str, ReadKeys | None] = {}
        self._lines: dict[bytes, dict[Key, int]] = {}
        self._mentions: dict[bytes, set[Key]] = {}
        self._sharers: dict[tuple[object, bool], list[tuple[_Use, Layer]] | None] = {}
        self._elsewhere: dict[tuple[object, Key], bool] = {}

    def edited(self) -> Iterator[tuple[_Use, _Use | None]]:
        """Each chart of an app whose inputs differ, and the same at the base."""
        change = self._change
        for node in change.head.apps.values() if change.files else ():
            base = change.base.apps.get(node.id)
            if not _may_be_helm(node) or (base and base.inputs.fingerprint == node.inputs.fingerprint):
                continue
            uses, before = self._uses(node), self._uses(base) if base else []
            if uses is not None and before is not None:
                for use in uses:
                    alike = (old for old in before if old.release.chart == use.release.chart)
                    placed = (old for old in before if old.release.source == use.release.source)
                    yield use, next(placed if len(before) == len(uses) else alike, None)

    def newly_unread(self, use: _Use, old: _Use | None) -> Iterator[_Unread]:
        layers, has_new_chart = use.release.layers, old is None or old.release.chart != use.release.chart
        for place, layer in enumerate(layers):
            if layer.origin is Origin.ELSEWHERE:
                continue
            twins = [each for each in old.release.layers if _is_twin(each, layer)] if old else []
            for key, value in leaves(layer.values):
                is_old = any(is_set(each.values, key) for each in twins)
                if (is_old and not has_new_chart) or not (part := self._unread_part(use, key)):
                    continue
                if any(is_set(each.values, key) for each in layers[place + 1 :]) or _is_default(use, layer, key, value):
                    continue
                was_set = bool(old and any(is_set(each.values, key) for each in old.release.layers))
                was_read = bool(old and was_set and self._keys(old) and not self._unread_part(old, key))
                is_new = was_read if was_set else not self._was_written(use, layer, key)
                if is_new and self._is_ones_own(use, old, layer, key):
                    yield _Unread(use, layer, key, part, was_read)

    def is_read_elsewhere(self, item: _Unread) -> bool:
        """By another chart that gets it from the same place, or by what is no chart and may read it."""
        asked = (_place(item.use.app, item.layer), item.key)
        if asked not in self._elsewhere:
            sharers = self._sharing(item.use, item.layer, at_head=True)
            takers = [use for use, layer in sharers or () if is_set(layer.values, item.key)]
            readers = [use for use in takers if not self._unread_part(use, item.key)]
            self._elsewhere[asked] = sharers is None or bool(readers) or self._is_parameter(item)
        return self._elsewhere[asked]

    def findings(self, unread: Iterable[_Unread]) -> Iterator[Finding]:
        """The first app that has a key answers for all that have it with the same chart."""
        first: dict[tuple[str, Key], _Unread] = {}
        groups = grouped(((it.use.app.id, it.use.release.source, it.layer.file, it.part), it) for it in unread)
        for item in (item for group in groups.values() for item in group):
            first.setdefault((item.use.release.chart, item.key), item)
        proved: set[tuple[str, Key]] = set()
        for (fingerprint, source), items in grouped((_source(it.use), it) for it in first.values()).items():
            answer = self._ask(SameWithout(fingerprint, source, tuple(sorted(it.key for it in items))))
            proved.update(
                (items[0].use.release.chart, key) for key in (answer if isinstance(answer, frozenset) else ())
            )
        for group in groups.values():
            location = self._location(group[0])
            if items := [item for item in group if (item.use.release.chart, item.key) in proved]:
                yield self._finding(items, *location)

    def _finding(self, items: list[_Unread], file: str | None, line: int | None) -> Finding:
        item, keys = items[0], self._keys(items[0].use)
        code = Code.VALUE_NO_LONGER_READ if any(each.was_read for each in items) else Code.VALUE_NOT_READ
        names = [".".join(each.key) for each in items] if len(items) <= _NAMED else [".".join((*item.part, "*"))]
        what = [note(code, *names)]
        if keys and (nearest := keys.nearest(item.key if len(items) == 1 else item.part, item.part)):
            what.append(note(Code.NEAREST_VALUE, ".".join(nearest)))
        return Finding(Rule.UNUSED_VALUE.value, item.use.app.app.name, tuple(what), file, line, item.use.app.id)

    def _location(self, item: _Unread) -> tuple[str | None, int | None]:
        layer, place = item.layer, item.use.app.place
        if layer.file:
            return layer.file, self._written(layer).get(item.key)
        text = self._ask(TextOf(place.file)) if place.file else None
        if not isinstance(text, bytes):
            return place.file, place.line
        line = line_in_spec(text, place.line or 1, item.key, is_parameter=layer.origin is Origin.PARAMETERS)
        return place.file, line or place.line

    def _is_ones_own(self, use: _Use, old: _Use | None, layer: Layer, key: Key) -> bool:
        """Not what an anchor holds or an alias brings, nor the defaults that come with a chart's new templates."""
        if layer.origin is not Origin.PARAMETERS and key not in self._written(layer):
            return False
        if layer.origin is not Origin.CHART or not use.release.templates:
            return True
        if old and old.release.templates == use.release.templates:
            return True
        return any(keys and key[:1] in keys.subcharts for keys in (self._keys(use), old and self._keys(old)))

    def _was_written(self, use: _Use, layer: Layer, key: Key) -> bool:
        """Whether a key that is new to this app stood there already, or in an app that it takes the place of."""
        if layer.file and layer.file not in self._change.files:
            return True
        earlier = list(self._sharing(use, layer, at_head=False) or ())
        if use.app.id not in self._change.base.apps:
            earlier += [(it, each) for it in self._removed.get(use.release.chart, ()) for each in it.release.layers]
        return any(is_set(each.values, key) for _, each in earlier)

    def _is_parameter(self, item: _Unread) -> bool:
        """A set's git generator may read a values file too."""
        return any(
            item.key[0] in node.appset.content
            for node in self._change.head.sets.values()
            if any(item.layer.file in files for files in node.expansion.origins)
        )

    def _sharing(self, use: _Use, layer: Layer, *, at_head: bool) -> list[tuple[_Use, Layer]] | None:
        """The charts that get values from the same file, or the same template of an app. None if some are unknown."""
        asked = (_place(use.app, layer), at_head)
        if asked not in self._sharers:
            tree = self._change.head if at_head else self._change.base
            apps = _readers(tree, layer) if layer.file else self._siblings[at_head].get(_template(use.app), [])
            found = [(app, self._uses(app)) for app in apps]
            shared = [(it, each) for _, uses in found for it in uses or () for each in it.release.layers]
            shared = [(it, each) for it, each in shared if _is_twin(each, layer)]
            takers = {it.app.id for it, _ in shared}
            is_unknown = any(
                uses is None or (layer.file in app.inputs.paths and layer.file and app.id not in takers)
                for app, uses in found
            )
            is_unknown |= layer.origin is Origin.FILE and any(layer.file in it.paths for it in tree.roots.values())
            self._sharers[asked] = None if is_unknown and at_head else shared
        return self._sharers[asked]

    @cached_property
    def _siblings(self) -> dict[bool, Mapping[object, list[AppNode]]]:
        trees = {False: self._change.base, True: self._change.head}
        return {side: grouped((_template(app), app) for app in tree.apps.values()) for side, tree in trees.items()}

    @cached_property
    def _removed(self) -> Mapping[str, list[_Use]]:
        gone = (app for app in self._change.base.apps.values() if app.id not in self._change.head.apps)
        return grouped((use.release.chart, use) for app in gone for use in self._uses(app) or ())

    def _unread_part(self, use: _Use, key: Key) -> Key | None:
        keys = self._keys(use)
        if not (keys and keys.unread_part(key)):
            return None
        for layer in use.release.layers:
            if layer.text not in self._mentions:
                self._mentions[layer.text] = mentioned_keys(layer.text)
        return keys.unread_part(key, [each for layer in use.release.layers for each in self._mentions[layer.text]])

    def _written(self, layer: Layer) -> dict[Key, int]:
        if layer.text not in self._lines:
            self._lines[layer.text] = written_lines(layer.text)
        return self._lines[layer.text]

    def _uses(self, app: AppNode) -> list[_Use] | None:
        answer = self._ask(ReleasesOf(app.inputs.fingerprint))
        return [_Use(app, release) for release in answer] if isinstance(answer, tuple) else None

    def _keys(self, use: _Use) -> ReadKeys | None:
        chart = use.release.chart
        if chart not in self._reads:
            answer = self._ask(ReadsOf(*_source(use)))
            self._reads[chart] = ReadKeys(answer) if isinstance(answer, Reads) else None
        return self._reads[chart]

    def _ask(self, question: ValuesQuestion) -> ValuesAnswer:
        if question not in self._answers:
            self.questions[question] = None
        return self._answers.get(question)


def _may_be_helm(app: AppNode) -> bool:
    """Only the resources of plain manifests know their lines."""
    if not isinstance(app.resources, Rendered):
        return False
    return not app.resources.resources or any(item.line is None for item in app.resources.resources.values())


def _source(use: _Use) -> tuple[str, int]:
    return use.app.inputs.fingerprint, use.release.source


def _is_twin(one: Layer, other: Layer) -> bool:
    return one.origin is not Origin.ELSEWHERE and (one.file or one.origin) == (other.file or other.origin)


def _is_default(use: _Use, layer: Layer, key: Key, value: object) -> bool:
    default = dig(use.release.layers[0].values, *key)
    is_spelt_so = layer.origin is Origin.PARAMETERS and canonical(default) == value
    return layer.origin is not Origin.CHART and (same(default, value) or is_spelt_so)


def _place(app: AppNode, layer: Layer) -> object:
    return layer.file or (_template(app), layer.origin)


def _template(app: AppNode) -> object:
    """Equal for the apps that one set, or one template of a parent's chart, makes."""
    return app.place.parent, app.place.file, app.place.line


def _readers(tree: AppTree, layer: Layer) -> list[AppNode]:
    paths = set(upwards(layer.file)) - {""} if layer.origin is Origin.CHART else {layer.file}
    return [app for app in tree.apps.values() if not paths.isdisjoint(app.inputs.paths)]
