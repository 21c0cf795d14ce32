"""What the merge deletes under the versions of Argo CD that may be running, and that render it otherwise."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from argoplan.commands.roots import Roots
from argoplan.commands.services import Services
from argoplan.model.risks import Deletion
from argoplan.model.tree import Change
from argoplan.plan.risks import deletions_under
from argoplan.plan.sync.versions import other_readings
from argoplan.resolve.dry_runs import DryRuns
from argoplan.resolve.git_base import GitBase
from argoplan.resolve.loop import resolve


def other_deletions(services: Services, found: Roots, change: Change, dry_runs: DryRuns) -> Iterator[Deletion]:
    """Most changes use nothing that versions render differently, and then this renders nothing."""
    for reading in other_readings(change, services.argocd):
        base = replace(found.base, builder=services.builder_for(found.store, reading.base), tree=None)
        head = replace(found.head, builder=services.builder_for(found.store, reading.head), tree=None)
        provider = GitBase(
            found.store,
            base,
            head,
            everything=False,
            settings_files=services.loaded.files,
            inactive=found.inactive,
            with_baselines=False,  # A base that this version cannot render is a sign that it does not run.
        )
        rule = partial(deletions_under, reading, services.config)
        yield from resolve(provider, found.store, services.head, rule, dry_runs)
