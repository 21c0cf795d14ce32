"""Finds the roots: the entry points that no other entry point produces. docs/discovery.md has the rule."""
