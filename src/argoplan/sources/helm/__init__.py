"""Helm charts: their files and dependencies, an app's value files, and `helm template`."""
