"""Machines: which devices NVLinks join, and how packets find their way."""

from .catalogue import BUILT_INS
from .devices import Device, Link
from .generations import GENERATIONS, Generation
from .loading import load
from .machine import Topology
from .pcie import PcieTree, Segment
from .routes import Hop, Path, Routes

__all__ = [
    "BUILT_INS",
    "GENERATIONS",
    "Device",
    "Generation",
    "Hop",
    "Link",
    "Path",
    "PcieTree",
    "Routes",
    "Segment",
    "Topology",
    "load",
]
