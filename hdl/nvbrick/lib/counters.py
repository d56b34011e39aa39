"""Counters of events, and of what is in flight."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .gates import wire
from .shaping import kept

COUNTER_BITS = 16


class SaturatingCounter(wiring.Component):
    """Counts events, and stays at its largest value. Latency: 2 cycles."""

    def __init__(self, width: int = COUNTER_BITS) -> None:
        super().__init__(
            {
                "event": In(1),  # counts once for each cycle that it is set
                "count": Out(width),  # the events since the reset
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        event = Signal()
        nearly_full = Signal()
        # The upper bits' carry says that they are all ones, at no cost in gates.
        odd, upper = self.count[0], wire(m, "upper", self.count[1:] + 1)
        m.d.sync += [event.eq(self.event), nearly_full.eq(upper[-1])]
        with m.If(event):
            m.d.sync += odd.eq(~odd | nearly_full)
            with m.If(odd & ~nearly_full):
                m.d.sync += self.count[1:].eq(upper)
        return m


class InFlight(wiring.Component):
    """Counts what has begun and not ended. The count lags, so both outputs err on the safe side.

    It stays under `limit` if `up` waits for `room`, or for a register that follows `room`.
    """

    # How many more may begin before `room` has fallen and been obeyed.
    LAG = 4

    up: In(1)  # one begins
    down: In(1)  # one ends
    empty: Out(1, init=1)  # none is in flight; falls in the cycle after `up`
    room: Out(1, init=1)  # another may begin

    def __init__(self, limit: int) -> None:
        self._limit = limit
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        count = Signal(range(self._limit))
        up, down = Signal(), Signal()
        m.d.sync += [
            up.eq(self.up),
            down.eq(self.down),
            count.eq(count + up - down),
            self.empty.eq(kept(m, "drained", (count == 0) & ~up) & ~self.up),
            self.room.eq(count < self._limit - self.LAG),
        ]
        return m
