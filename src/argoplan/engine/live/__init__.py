"""`diff --live`: the same plan, with a cluster for its base."""

from argoplan.engine.live.change import live_change

__all__ = ["live_change"]
