"""The batch engine: generated Verilog as Verilator libraries, with no Python in the cycle loop."""

from .bench import Bench, Cable, End, Pair, ScoreboardError
from .library import Instance, Library
from .shared import Fill, Recovery

__all__ = [
    "Bench",
    "Cable",
    "End",
    "Fill",
    "Instance",
    "Library",
    "Pair",
    "Recovery",
    "ScoreboardError",
]
