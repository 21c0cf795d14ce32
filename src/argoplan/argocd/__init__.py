"""Argo CD's vocabulary, typed and parsed once: apps, sets, projects, sync options and settings."""
