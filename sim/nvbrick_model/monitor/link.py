"""The monitor of a whole link."""

from collections.abc import Callable

from ..bits import FLIT_BITS, check_width
from ..packet import Packet
from .deadlines import Deadlines
from .end import EndWatcher
from .report import Event, ProtocolError, Report, Violation


class Monitor:
    """Watches the ports of ends "a" and "b" from their reset on. For loopback, pass one end twice.

    `on_packet(end, packet)` is called for each packet's first whole transmission, and
    `on_event(event)` for everything that a log of the link would show. Each end's `deadlines`
    follow the pace that it announces (L8).
    """

    def __init__(
        self,
        lanes: int = 8,
        deadlines: Deadlines | None = None,
        on_packet: Callable[[str, Packet], None] | None = None,
        on_event: Callable[[Event], None] | None = None,
        first_cycle: int = 0,
    ) -> None:
        self.violations: list[Violation] = []
        """In order, and only the first ten for each end and rule."""
        self.deadlines = deadlines = deadlines or Deadlines()
        report_a, report_b = (
            Report(end, deadlines, self.violations, on_event, first_cycle) for end in "ab"
        )
        self.reports = (report_a, report_b)
        """Where a checker of the layer above attaches."""
        self.a = report_a.statistics
        self.b = report_b.statistics
        self._a = EndWatcher(lanes, report_a, on_packet)
        self._b = EndWatcher(lanes, report_b, on_packet)
        self._a.face(self._b)
        self._b.face(self._a)

    def step(self, a_tx: int, a_rx: int, b_tx: int, b_rx: int) -> None:
        """Take one cycle's words. The `rx` words are as they leave the cable."""
        if (a_tx | a_rx | b_tx | b_rx) >> FLIT_BITS:
            raise ValueError(f"each word must fit in {FLIT_BITS} unsigned bits")
        # A cable may have no delay, but an end always has some, so sending comes first.
        self._a.sends(a_tx)
        self._b.sends(b_tx)
        self._a.receives(a_rx)
        self._b.receives(b_rx)

    def a_to_b(self, a_tx: int, b_rx: int) -> None:
        """Half of `step`, on the clock of end a, for when the ends have different clocks."""
        _carry(self._a, a_tx, self._b, b_rx)

    def b_to_a(self, b_tx: int, a_rx: int) -> None:
        """The other half, on the clock of end b."""
        _carry(self._b, b_tx, self._a, a_rx)

    def check(self) -> None:
        """Raise ProtocolError if there has been any violation."""
        if self.violations:
            raise ProtocolError("\n".join(map(str, self.violations)))


def _carry(sender: EndWatcher, tx: int, receiver: EndWatcher, rx: int) -> None:
    check_width("each word", tx | rx, FLIT_BITS)
    sender.sends(tx)
    receiver.receives(rx)
