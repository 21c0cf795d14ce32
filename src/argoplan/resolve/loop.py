"""Rules ask; this loop answers. It asks again until no need is left."""

from collections.abc import Callable, Hashable
from typing import Protocol, TypeVar

from msgspec.structs import replace

from argoplan.argocd.apps import Application, ApplicationSet
from argoplan.argocd.settings import ArgoSettings
from argoplan.errors import RunError
from argoplan.git.side import Side
from argoplan.model.facts import Facts, Need, Variant
from argoplan.model.tree import Change, Node
from argoplan.resolve.chart_values import ChartValues
from argoplan.resolve.dry_runs import DryRuns
from argoplan.resolve.store import Store

Answer = TypeVar("Answer")


class Provider(Protocol):
    """Where the base comes from: git, a live cluster, or the head itself."""

    def change(self) -> Change | Need:
        """Both trees, with all that the store has rendered by now; or what it takes to make them."""


def resolve(
    provider: Provider,
    store: Store,
    head: Side,
    rule: Callable[[Facts], Answer | Need],
    dry_runs: DryRuns | None = None,
) -> Answer:
    variants: dict[Hashable, Variant] = {}
    values = ChartValues(store, head)
    while True:
        change = provider.change()
        if isinstance(change, Need):
            need = change
        else:
            nodes = _evaluated(variants, change, store, head)
            facts = Facts(change, nodes, store.summaries, values=values.answers)
            answer = rule(replace(facts, dry_runs=dry_runs.facts) if dry_runs else facts)
            if not isinstance(answer, Need):
                return answer
            need = answer
        known = store.size + len(variants) + len(values.answers)
        if dry_runs:
            dry_runs.recall(need.renders)
            dry_runs.start_early(need.renders, store)
        store.render(need.renders)
        store.repeat(need.repeats)
        values.ask(need.values)
        store.summarise(need.summaries)
        variants |= {variant.key: variant for variant in need.variants}
        has_answered = dry_runs is not None and dry_runs.meet(need)
        if not has_answered and store.size + len(variants) + len(values.answers) == known:
            raise RunError(f"argoplan cannot settle {need.why}. This is a bug: please report it.")


def _evaluated(variants: dict[Hashable, Variant], change: Change, store: Store, side: Side) -> dict[Hashable, Node]:
    if not variants:
        return {}
    # Those of its installation at head; where the whole of that is gone, those that it had.
    installations = {node.place.installation: node.settings for node in (*change.base.nodes(), *change.head.nodes())}
    found: dict[Hashable, Node] = {}
    for key, variant in variants.items():
        item, place = variant.item, variant.place
        near = change.head.node(place.id) or change.head.node(place.parent)
        settings = near.settings if near else installations.get(place.installation, ArgoSettings())
        if isinstance(item, ApplicationSet):
            settings = settings if variant.clusters is None else replace(settings, clusters=variant.clusters)
            found[key] = store.set_node(item, place, side, settings)
        elif isinstance(item, Application):
            node, twin = store.app_node(item, place, side, settings), change.head.apps.get(place.id)
            alike = twin and (twin.inputs.fingerprint, twin.app.destination) == (
                node.inputs.fingerprint,
                item.destination,
            )
            # The head's own has its random fields left out.
            found[key] = replace(node, resources=twin.resources) if twin and alike else node
    return found
