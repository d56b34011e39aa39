"""Long runs of a pair of links on the batch engine, split by seed."""

from .shard import Point, Shard, Tally
from .sweep import Sweep, run_sweep

__all__ = ["Point", "Shard", "Sweep", "Tally", "run_sweep"]
