"""An event counter."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

COUNTER_BITS = 16


class SaturatingCounter(wiring.Component):
    """Counts the cycles with `event`, 2 cycles later, and stays at its largest value."""

    event: Signal
    count: Signal

    def __init__(self, width: int = COUNTER_BITS) -> None:
        super().__init__({"event": In(1), "count": Out(width)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        event = Signal()
        nearly_full = Signal()
        m.d.sync += [event.eq(self.event), nearly_full.eq(self.count[1:].all())]
        with m.If(event & ~(nearly_full & self.count[0])):
            m.d.sync += self.count.eq(self.count + 1)
        return m
