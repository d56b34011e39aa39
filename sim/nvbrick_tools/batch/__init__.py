"""The batch engine: generated Verilog as Verilator libraries, with no Python in the cycle loop."""

from .agents import Burst, BurstKind, Copier, Manager, Store
from .bench import Bench, Cable, End, Pair
from .endpoints import EndpointPair
from .library import Instance, Library
from .machine import Machine
from .runner import ScoreboardError
from .shared import Fill, Recovery
from .trace import Trace, replay, replay_end

__all__ = [
    "Bench",
    "Burst",
    "BurstKind",
    "Cable",
    "Copier",
    "End",
    "EndpointPair",
    "Fill",
    "Instance",
    "Library",
    "Machine",
    "Manager",
    "Pair",
    "Recovery",
    "ScoreboardError",
    "Store",
    "Trace",
    "replay",
    "replay_end",
]
