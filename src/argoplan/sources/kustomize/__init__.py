"""Kustomize: what a kustomization names, the remote parts that we fetch for it, an app's edits, and the build."""
