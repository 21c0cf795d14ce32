"""Runs the walks, in parallel, and whatever `plan/` asks for."""
