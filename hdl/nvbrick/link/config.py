"""The options of a link."""

from dataclasses import dataclass

from ..phy.lanes import Lanes
from .depth import address_bits


@dataclass(frozen=True)
class LinkConfig:
    """Raises `ValueError` for a link that cannot be built. Ends may differ in all but `lanes`."""

    lanes: int = 8
    buffer_depth: int = 512
    """Flits in the replay buffer, and in the receive buffer."""
    max_skew: int = 64
    """Bit times between the earliest and the latest lane."""

    def __post_init__(self) -> None:
        address_bits(self.buffer_depth)
        Lanes(self.lanes).skew_cycles(self.max_skew)
