"""The matrix generator: every row of its first child with every row that the second gives for it."""

from argoplan.appset.generators.context import Context, children_of
from argoplan.appset.parameters import Parameters, Row, check_count, copy_maps, merge_into
from argoplan.appset.renderer import Renderer
from argoplan.argocd.schema import GENERATOR
from argoplan.errors import Broken
from argoplan.gotemplate import format_value
from argoplan.manifests.values import Manifest


def generate(spec: Manifest, where: str, context: Context) -> list[Row]:
    children = children_of(spec, where)
    if len(children) != 2:
        raise Broken(f"{where} needs exactly two generators, and has {len(children)}")
    firsts = context.generate_child(*children[0], context)
    if not firsts:
        return []
    seconds = _rows_for_each(firsts, *children[1], where, context)
    combine = _merged if context.syntax.go else _joined
    return [
        Row(
            combine(first.parameters, second.parameters, where), (first.key, second.key), first.origins + second.origins
        )
        for first, rows in zip(firsts, seconds, strict=True)
        for second in rows
    ]


def _rows_for_each(firsts: list[Row], child: Manifest, place: str, where: str, context: Context) -> list[list[Row]]:
    """The second child is a template over the first's parameters, all but its post selector."""
    renderer = Renderer(child, GENERATOR, place, context.syntax, context.settings.version)
    by_text: dict[str, list[Row]] = {}
    seconds = []
    total = 0
    for first in firsts:
        rendered = renderer.render(first.parameters) if first.parameters else child
        text = "" if renderer.is_constant and first.parameters else repr(rendered)
        if text not in by_text:
            by_text[text] = context.generate_child(rendered | {"selector": child.get("selector")}, place, context)
        seconds.append(by_text[text])
        total += len(by_text[text])
        check_count(total, where)
    return seconds


def _merged(first: Parameters, second: Parameters, where: str) -> Parameters:
    merged = copy_maps(second, {})
    merge_into(merged, first, where)
    return merged


def _joined(first: Parameters, second: Parameters, where: str) -> Parameters:
    joined = {key: format_value(value) for key, value in first.items()}
    for key, value in second.items():
        text = format_value(value)
        if joined.setdefault(key, text) != text:
            advice = "; set pathParamPrefix on one" if key.startswith("path") else ""
            raise Broken(f"{where}: both generators have the parameter {key}, with different values{advice}")
    return joined
