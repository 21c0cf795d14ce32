"""Reads a live cluster, never writing to it, and puts its objects in the terms that git uses."""
