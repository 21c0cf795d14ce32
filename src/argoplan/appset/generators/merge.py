"""The merge generator: the rows of its first child, overridden by those of the others that have the same keys."""

import hashlib

from argoplan.appset.generators.context import Context, children_of
from argoplan.appset.parameters import Parameters, Row, copy_maps, describe, merge_into
from argoplan.errors import Broken
from argoplan.manifests.values import Manifest, canonical


def generate(spec: Manifest, where: str, context: Context) -> list[Row]:
    children = children_of(spec, where)
    if len(children) < 2:
        raise Broken(f"{where} needs at least two generators")
    if not spec.get("mergeKeys"):
        raise Broken(f"{where} needs mergeKeys")
    (merged, base_complete), *overrides = (_keyed(*child, spec["mergeKeys"], context) for child in children)
    for rows, complete in overrides:
        if base_complete and not complete:
            # A cluster that we do not know of may override the others, so what they make is not known either.
            merged = {key: row for key, row in merged.items() if key in rows}
        for key, row in merged.items():
            if key in rows:
                if context.syntax.go:
                    merge_into(row.parameters, rows[key].parameters, where)
                else:
                    row.parameters.update(rows[key].parameters)
                merged[key] = row._replace(origins=row.origins + rows[key].origins)
    return [row._replace(key=hashlib.sha256(repr(row.parameters).encode()).digest()) for row in merged.values()]


def _keyed(child: Manifest, where: str, merge_keys: list[str], context: Context) -> tuple[dict[str, Row], bool]:
    """Copies of a child's rows, and whether those are all that it has.

    Rows of a matrix share the maps of its first child, and the copies do too: in Argo CD, an override of such a map
    shows in all of them.
    """
    gaps = len(context.gaps)
    copies: dict[int, Parameters] = {}
    rows = context.generate_child(child, where, context)
    keyed = {}
    for row in rows:
        identity = {name: row.parameters.get(name) for name in merge_keys}
        key = canonical(identity)
        if key in keyed:
            raise Broken(f"{where} gives two sets of parameters with the same mergeKeys: {describe(identity)}")
        keyed[key] = row._replace(parameters=copy_maps(row.parameters, copies))
    return keyed, len(context.gaps) == gaps
