"""What Argo CD deletes after the merge. docs/deletions.md has the same rules as a table.

One module for each event of that table: `prune` for what leaves an app, `cascade` for a deleted app, `sets` for
generated apps, `removals` for what goes with a Namespace or a CRD and for root objects, `crds` for a CRD with another
app's mark, and `apply` for what fails or is recreated. Each gives a `Disposition`. `simulate` puts one sync together
from them, and `merged` the whole merge, from the roots down.
`projects`, `cluster` and `owners` answer what is permitted, what exists, and who else holds a resource.
"""
