"""Keeps credentials out of every output. Start at `redactor.py`."""
