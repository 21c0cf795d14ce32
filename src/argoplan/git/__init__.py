"""Snapshots with content ids, of this repository and of others. Nothing here writes to the user's checkout."""
