"""Argo CD's own settings, clusters, projects and plugins, from wherever the repository declares them."""
