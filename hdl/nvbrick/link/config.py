"""The options of a link."""

from dataclasses import dataclass

from ..dimensions import FLIT_BITS, STANDARD, Dimensions
from ..phy.gearing import LANE_BITS
from ..phy.lanes import Lanes
from ..phy.watchdog import LEAST_PATIENCE, MOST_PATIENCE, PATIENCE_CYCLES

DATA_WIDTHS = (32, 64, FLIT_BITS, 2 * FLIT_BITS, 4 * FLIT_BITS)
USUAL_DEPTH = 512
# Seven words of 32 bits, which covers the transmitters' and the receive buffers' skew together.
USUAL_SKEW = 224
# Beyond the cable both ways, a window has to cover the pipelines, with gearing, and a few packets.
WINDOW_MARGIN = 160


class _Derived(int):
    """A default that follows other options, and does so again after `dataclasses.replace`."""


DERIVED = _Derived(-1)


@dataclass(frozen=True)
class LinkConfig:
    """Raises `ValueError` for a link that cannot be built.

    The two ends of a cable must agree on `lanes` and `frames`.
    """

    lanes: int = 8
    buffer_depth: int = DERIVED
    """Flits in each of the two buffers: 512 times the pace, or enough for `max_cable`."""
    max_skew: int = DERIVED
    """Bit times between the earliest and the latest lane: 224, or the most that the lanes allow."""
    rx_clock: bool = False
    """`phy_rx` belongs to a clock of its own, `rx_clk`."""
    registers: bool = False
    """Adds the bring-up tools, on AXI4-Lite."""
    frames: bool = False
    """The streams carry frames of any length with `keep`, rather than packets."""
    lane_bits: int = DERIVED
    """A lane's bits in one SerDes word. Without `tx_clock`, the lanes make 1, 2 or 4 flits."""
    tx_clock: bool = False
    """The SerDes ports belong to `tx_clk` and `rx_clk`, and `sync` is the user's own clock."""
    data_width: int = DERIVED
    """Of the streams: 128 with `tx_clock`, or else that of `phy_tx`. Any but 128 sets `frames`."""
    max_cable: int = STANDARD.longest_cable
    """In flit times one way, with the SerDes's latencies."""
    watchdog: int = PATIENCE_CYCLES
    """Cycles with the link down, after which it asks for a reset of the SerDes."""

    def __post_init__(self) -> None:
        lanes = Lanes(self.lanes)
        self._derive("max_skew", min(USUAL_SKEW, lanes.most_skew))
        lanes.skew_flits(self.max_skew)
        self._settle_widths()
        self._derive("buffer_depth", self._depth_for_cable())
        self.dimensions.address_bits(self.buffer_depth)
        if not LEAST_PATIENCE <= self.watchdog <= MOST_PATIENCE:
            raise ValueError(
                f"the watchdog waits {LEAST_PATIENCE:,} to {MOST_PATIENCE:,} cycles,"
                f" not {self.watchdog:,}"
            )

    def _settle_widths(self) -> None:
        """Either of `lane_bits` and `data_width` follows from the other, if the clock is shared."""
        given = FLIT_BITS if isinstance(self.data_width, _Derived) else self.data_width
        if given not in DATA_WIDTHS:
            raise ValueError(f"the data width is {_either(DATA_WIDTHS)}, not {given}")
        word_bits = FLIT_BITS if self.tx_clock else max(given, FLIT_BITS)
        self._derive("lane_bits", min(word_bits // self.lanes, LANE_BITS[-1]))
        if self.lane_bits not in LANE_BITS:
            raise ValueError(f"a lane's word has {_either(LANE_BITS)} bits, not {self.lane_bits}")
        shares_clock = not self.tx_clock and self.port_bits in DATA_WIDTHS
        self._derive("data_width", max(self.port_bits if shares_clock else 0, FLIT_BITS))
        if self.port_bits != self.pace * FLIT_BITS and not self.tx_clock:
            raise ValueError(
                f"{self.lanes} x {self.lane_bits} bits are not the {self.pace * FLIT_BITS} that"
                f" the link moves in a clock at a data width of {self.data_width}, so the SerDes"
                " needs clocks of its own: add --tx-clock, or tx_clock=True"
            )
        object.__setattr__(self, "frames", self.frames or self.data_width != FLIT_BITS)

    def _derive(self, name: str, value: int) -> None:
        if isinstance(getattr(self, name), _Derived):
            object.__setattr__(self, name, _Derived(value))

    def _depth_for_cable(self) -> int:
        limits = self.dimensions
        depth = USUAL_DEPTH * self.pace
        needed = 2 * self.max_cable + WINDOW_MARGIN * self.pace if limits.reach > 1 else 0
        while limits.window(depth) < needed and depth < limits.largest_buffer:
            depth *= 2
        return depth

    @property
    def dimensions(self) -> Dimensions:
        """The sizes and timers that follow from the options."""
        limits = STANDARD.for_cable(self.max_cable)
        return limits.for_frames(self.pace, geared=self.tx_clock) if self.frames else limits

    @property
    def striping(self) -> Lanes:
        """How a clock's flits lie on the lanes."""
        return Lanes(self.lanes, self.pace)

    @property
    def pace(self) -> int:
        """Flits a clock (L8)."""
        return max(self.data_width // FLIT_BITS, 1)

    @property
    def port_bits(self) -> int:
        """Of `phy_tx`, and of `phy_rx`."""
        return self.lanes * self.lane_bits

    @property
    def has_rx_clk(self) -> bool:
        return self.rx_clock or self.tx_clock

    @property
    def rx_domain(self) -> str:
        """Where the brick receives."""
        return "rx" if self.rx_clock and not self.tx_clock else "sync"


def _either(values: tuple[int, ...]) -> str:
    return f"{', '.join(map(str, values[:-1]))} or {values[-1]}"
