"""The cluster decision resource generator, on the decisions of the parameters file."""

from argoplan.appset.generators.context import Context, as_parameters
from argoplan.appset.parameters import Row, row_of
from argoplan.argocd.apps import Destination
from argoplan.errors import Broken, NotEvaluated
from argoplan.gotemplate import format_value
from argoplan.manifests.values import Manifest


def generate(spec: Manifest, where: str, context: Context) -> list[Row]:
    if bool(spec.get("name")) == bool(spec.get("labelSelector")):
        raise Broken(f"{where} needs either a name or a labelSelector")
    rows = []
    for entry in context.given.entries(context.appset.name, "clusterDecisionResource", spec):
        cluster = context.settings.cluster_of(Destination(server="", name=entry["name"], namespace=""))
        parameters = {"server": cluster.server} if cluster else {}
        parameters |= {key: format_value(value) for key, value in entry.items()}
        if "server" in parameters:
            # Alone among the generators, this one does not template its values.
            rows.append(row_of(parameters | as_parameters(spec.get("values", {}), context.syntax)))
        elif not context.settings.clusters_complete:
            message = f"the cluster {entry['name']} is not declared: give its `server` in the parameters file"
            raise NotEvaluated(message, setting="parameters-file")
    return rows
