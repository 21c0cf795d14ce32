"""One machine's part of a large change, rendered into the cache for an ordinary `diff` to find."""

from argoplan.config.checks import parse_shard
from argoplan.engine import rooting
from argoplan.engine.comparing import to_open, walk_both
from argoplan.engine.given import read_given
from argoplan.engine.machinery import start
from argoplan.engine.request import Request
from argoplan.errors import ConfigError


def render_shard(request: Request) -> int:
    """How many apps this shard rendered. One that fails is not this run's failure: the plan will say so."""
    index, count = parse_shard(request.flags["shard"])
    with start(request, compare=True) as machinery:
        config = machinery.config
        if config.no_cache:
            raise ConfigError("--shard renders into the cache, so it cannot go with --no-cache")
        rooted = rooting.find(machinery)
        change = walk_both(machinery, rooted, read_given(request.files), rooted.base_walk)
        wanted = to_open(change, config)
        # Every shard sees the same list. Dealing it out in order gives each an equal share of every chart's apps.
        own = set(sorted({node.place.id for node in wanted})[index - 1 :: count])
        machinery.evaluations.open([node for node in wanted if node.place.id in own])
        return len(own)
