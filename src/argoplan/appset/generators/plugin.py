"""The plugin generator, on the plugin's answer as the parameters file has it."""

from argoplan.appset.generators.context import Context, Values
from argoplan.appset.parameters import Row, decoded, flattened, row_of
from argoplan.manifests.values import Manifest, dig_map


def generate(spec: Manifest, where: str, context: Context) -> list[Row]:
    values = Values(spec, where, context.syntax)
    rows = []
    for entry in context.given.entries(context.appset.name, "plugin", spec):
        parameters = decoded(entry) if context.syntax.go else flattened(decoded(entry))
        parameters["generator"] = {"input": {"parameters": decoded(dig_map(spec, "input", "parameters"))}}
        rows.append(row_of(values.added_to(parameters)))
    return rows
