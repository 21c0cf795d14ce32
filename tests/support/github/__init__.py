"""The GitHub double, and a repository on it."""
