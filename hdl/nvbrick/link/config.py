"""The options of a link."""

from dataclasses import dataclass

from ..dimensions import STANDARD, Dimensions
from ..phy.lanes import Lanes


@dataclass(frozen=True)
class LinkConfig:
    """Raises `ValueError` for a link that cannot be built.

    The two ends of a cable must agree on `lanes` and `frames`.
    """

    lanes: int = 8
    buffer_depth: int = 512
    """Flits in the replay buffer, and in the receive buffer."""
    max_skew: int = 64
    """Bit times between the earliest and the latest lane."""
    rx_clock: bool = False
    """`phy_rx` belongs to a clock of its own, `rx_clk`."""
    registers: bool = False
    """Adds the bring-up tools, on AXI4-Lite."""
    frames: bool = False
    """The streams carry frames of any length with `keep`, rather than packets."""

    def __post_init__(self) -> None:
        self.dimensions.address_bits(self.buffer_depth)
        Lanes(self.lanes).skew_cycles(self.max_skew)

    @property
    def dimensions(self) -> Dimensions:
        """The sizes and timers that follow from the options."""
        return STANDARD

    @property
    def rx_domain(self) -> str:
        return "rx" if self.rx_clock else "sync"
