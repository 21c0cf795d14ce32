"""What Argo CD deletes after the merge. docs/deletions.md has the same rules as tables.

The rules are pure: `prune` for what leaves an app, `cascade` for a deleted app, `sets` for generated apps, `apply` and
`immutable` for what fails or is recreated, `projects` for what is permitted. `sync` plays one sync with them, and
`merged` plays the whole merge, from the roots down.
"""
