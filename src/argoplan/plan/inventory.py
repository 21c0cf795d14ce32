"""What an edit to the cluster inventory foretells, besides what the merge itself does."""

from argoplan.argocd.clusters import clusters_of, identified
from argoplan.config.options import Config
from argoplan.model.facts import Facts, Need
from argoplan.model.inventory import InventoryPreview
from argoplan.plan.index import PlanIndex, key_of
from argoplan.plan.sync.sets import uses


def preview(facts: Facts, config: Config) -> InventoryPreview | Need | None:
    if (edit := facts.change.inventory) is None:
        return None
    index = PlanIndex(facts, config)
    gained: set[str] = set()
    lost: set[str] = set()
    for node in index.head.sets.values():
        if not (uses(node, "clusters") or uses(node, "clusterDecisionResource")):
            continue
        names = []
        for side, inventory in ((index.base.sets.get(node.id, node), edit.before), (node, edit.after)):
            clusters = clusters_of(identified(side.settings.cluster_secrets, inventory), inventory)
            names.append({app.name for app in index.set_on_head(node, clusters).expansion.applications})
        base, head = ({key_of(app).name for app in tree.children(node.id)} for tree in (index.base, index.head))
        gained |= names[1] - names[0] - (head - base)
        lost |= names[0] - names[1] - (base - head)
    if need := index.need():
        return need
    return InventoryPreview(edit.file, tuple(sorted(gained)), tuple(sorted(lost))) if gained or lost else None
