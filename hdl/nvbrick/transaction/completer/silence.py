"""Noticing that a memory has stopped answering (X11)."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

PERIOD_CYCLES = 1024


class SilenceWatch(wiring.Component):
    """Is `overdue` once a channel has been `waiting` with no `answer` for 1,024 to 2,048 cycles.

    The completer then begins nothing more. Otherwise writes that go on being answered would hide a
    hung read from the requester's time-out.
    """

    waiting: Signal
    answer: Signal
    overdue: Signal

    def __init__(self, channels: int) -> None:
        super().__init__({"waiting": In(channels), "answer": In(channels), "overdue": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        elapsed, tick = Signal(range(PERIOD_CYCLES)), Signal()
        m.d.sync += Cat(elapsed, tick).eq(elapsed + 1)
        silent = self.waiting & ~self.answer
        since_a_tick, for_a_period = Signal.like(self.waiting), Signal.like(self.waiting)
        ticks = tick.replicate(len(silent))
        m.d.sync += [
            since_a_tick.eq(silent & (since_a_tick | ticks)),
            for_a_period.eq(silent & (for_a_period | (since_a_tick & ticks))),
            self.overdue.eq(for_a_period.any()),
        ]
        return m
