"""The monitor of one end, for when nothing but its own ports can be seen."""

from collections.abc import Callable

from ..bits import FLIT_BITS, check_width, repeat
from ..lanes import lane_width, stripe
from ..serdes.gearbox import check_lane_bits
from ..training import FILL, SYNC, is_well_coded
from .arrivals import Arrivals
from .deadlines import Deadlines
from .end import EndWatcher
from .pacing import Pacer
from .report import Event, Report, Violation


class EndMonitor:
    """Watches one end from its reset on, and judges only what it sends.

    It assumes nothing about the cable or the far end, and the two ports may have different clocks.
    With `lane_bits`, both carry SerDes words of that width, and `deadlines` gain L7's slack.
    """

    def __init__(
        self,
        lanes: int = 8,
        deadlines: Deadlines | None = None,
        on_event: Callable[[Event], None] | None = None,
        name: str = "a",
        first_cycle: int = 0,
        *,
        lane_bits: int | None = None,
    ) -> None:
        self.violations: list[Violation] = []
        """In order, and only the first ten for each rule."""
        self.deadlines = deadlines or Deadlines()
        self._port_bits = FLIT_BITS
        if lane_bits is not None:
            lane_width(lanes)
            check_lane_bits("lane_bits", lane_bits)
            self._port_bits = lanes * lane_bits
            self.deadlines = self.deadlines.with_slack(self._port_bits)
        report = Report(name, self.deadlines, self.violations, on_event, first_cycle)
        self.reports = (report,)
        """Where a checker of the layer above attaches."""
        end = EndWatcher(lanes, report, None, _LoneArrivals)
        self._end = end if lane_bits is None else Pacer(lanes, lane_bits, end)

    @property
    def cycle(self) -> int:
        """The latest that it has taken. With `lane_bits`, that lags by `WordFinder.LATENCY`."""
        return self.reports[0].cycle

    def sends(self, word: int) -> None:
        """Take the word on `phy_tx`, whose clock keeps the time."""
        check_width("a word", word, self._port_bits)
        self._end.sends(word)

    def receives(self, word: int) -> None:
        """Take a word on `phy_rx`."""
        check_width("a word", word, self._port_bits)
        self._end.receives(word)


class _LoneArrivals(Arrivals):
    """Cannot tell a damaged start from other damage, so takes anything but a frame for one."""

    def _may_be_start(self) -> bool:
        if self._finder.alignment is None:
            return True
        lanes = self._lanes
        word = stripe(self._finder.flit(self._finder.alignment), lanes)
        without_sync = word ^ repeat(SYNC ^ FILL, lanes, lane_width(lanes))
        return not (is_well_coded(word, FLIT_BITS) or is_well_coded(without_sync, FLIT_BITS))
