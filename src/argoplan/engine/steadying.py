"""Takes chance out of the head's renders, so that children, deletions and findings see only what the change does."""

from collections.abc import Iterator
from typing import NamedTuple

from argoplan.argocd.apps import Destination
from argoplan.argocd.settings import ArgoSettings
from argoplan.engine.machinery import Machinery
from argoplan.engine.rooting import Rooted
from argoplan.manifests.values import Document
from argoplan.model.evaluation import Output, Rendered
from argoplan.model.tree import Change
from argoplan.plan.diff.delta import differing
from argoplan.resolve.nondeterminism import Renders, without_random_fields


class _Render(NamedTuple):
    fingerprint: str
    namespace: str  # For the resources that name none.


class Steadier:
    def __init__(self, machinery: Machinery, rooted: Rooted) -> None:
        self.random_fields = 0
        self._machinery = machinery
        self._rooted = rooted
        self._seen: set[tuple[_Render, _Render]] = set()

    def steady(self, change: Change) -> bool:
        """Renders again each volatile app and root that differs. True if the head must now be walked again."""
        evaluations, count = self._machinery.evaluations, self.random_fields
        doubtful = {pair: firsts for pair in self._pairs(change) if (firsts := self._if_doubtful(*pair))}
        seconds = evaluations.outputs_again([render.fingerprint for pair in doubtful for render in pair])
        for (base, head), (old, new) in doubtful.items():
            old_again, new_again = seconds[base.fingerprint], seconds[head.fingerprint]
            if isinstance(old_again, Output) and isinstance(new_again, Output):
                steady, random = without_random_fields(
                    Renders(old, self._admitted(old_again, base), old),
                    Renders(new, self._admitted(new_again, head), old),
                )
                if random:
                    resources = (*steady.resources.values(), *steady.excluded)
                    evaluations.amend(head.fingerprint, [Document(r.manifest, r.file, r.line) for r in resources])
                    self.random_fields += random
        return self.random_fields > count

    def _pairs(self, change: Change) -> Iterator[tuple[_Render, _Render]]:
        walker, sides, roots = self._machinery.walker, self._machinery.sides, self._rooted
        old, new = walker.fingerprints(roots.base, sides.base), walker.fingerprints(roots.head, sides.head)
        yield from ((_Render(old[path], ""), _Render(new[path], "")) for path in new if path in old)
        for key, head in change.head.apps.items():
            if (base := change.base.apps.get(key)) and base.inputs is not head.inputs:
                yield (
                    _Render(base.inputs.fingerprint, base.app.destination.namespace),
                    _Render(head.inputs.fingerprint, head.app.destination.namespace),
                )

    def _if_doubtful(self, base: _Render, head: _Render) -> tuple[Rendered, Rendered] | None:
        before, after = (self._machinery.evaluations.output(render.fingerprint) for render in (base, head))
        if not (before and after and (before.volatile or after.volatile)) or (base, head) in self._seen:
            return None
        self._seen.add((base, head))
        old, new = self._admitted(before, base), self._admitted(after, head)
        return (old, new) if before is not after and all(differing(old.resources, new.resources)) else None

    def _admitted(self, output: Output, render: _Render) -> Rendered:
        controller = self._machinery.evaluations.controller
        return controller.admit(output, Destination("", "", render.namespace), ArgoSettings())
