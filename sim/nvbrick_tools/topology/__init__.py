"""Machines: which devices NVLinks join, and how packets find their way."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from .catalogue import BUILT_INS
from .devices import Device, Link
from .generations import GENERATIONS, Generation
from .loading import load
from .machine import Topology
from .pcie import PcieTree, Segment
from .routes import Hop, Path, Routes
from .toml_file import write_toml

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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
    "draw",
    "load",
    "write_toml",
]


def draw(
    topology: Topology,
    axes: "Axes",
    use: Mapping[int, float] | None = None,
    failed: Collection[int] = (),
) -> None:
    """Colours each link by its `use`, from 0 to 1 by link number, and marks those that `failed`."""
    from . import drawing  # slow to import

    drawing.draw(topology, axes, use, failed)
