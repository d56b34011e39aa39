"""Noticing that a memory has stopped answering (X11)."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...lib.timer import Timer

PERIOD_CYCLES = 1024


class SilenceWatch(wiring.Component):
    """Watches AXI channels. The completer begins nothing more while one is `overdue`.

    Otherwise writes that go on being answered would hide a hung read from the requester's time-out.
    """

    def __init__(self, channels: int) -> None:
        super().__init__(
            {
                "waiting": In(channels),  # the channel has something in flight
                "answer": In(channels),  # pulse: the memory has moved it
                "overdue": Out(1),  # one has waited with no answer for 1,024 to 2,048 cycles
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # One timer serves all channels: each is overdue at the second tick of its silence.
        tick = Signal()
        m.d.sync += tick.eq(Timer(m, "elapsed", PERIOD_CYCLES - 1, then="repeat").expired)
        silent = self.waiting & ~self.answer
        since_a_tick, for_a_period = Signal.like(self.waiting), Signal.like(self.waiting)
        ticks = tick.replicate(len(silent))
        m.d.sync += [
            since_a_tick.eq(silent & (since_a_tick | ticks)),
            for_a_period.eq(silent & (for_a_period | (since_a_tick & ticks))),
            self.overdue.eq(for_a_period.any()),
        ]
        return m
