"""The last resort for a link that will not train."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

PATIENCE_CYCLES = 1 << 18
# Long enough for a reset controller on a much slower clock.
REQUEST_CYCLES = 256


class SerdesWatchdog(wiring.Component):
    """Raises `request` for 256 cycles each time that `excused` has stayed low for 262,144."""

    excused: Signal
    request: Signal

    def __init__(self) -> None:
        super().__init__({"excused": In(1), "request": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        elapsed = Signal(range(PATIENCE_CYCLES + REQUEST_CYCLES), init=1)
        m.d.comb += self.request.eq(elapsed[-1])
        m.d.sync += elapsed.eq(elapsed + 1)
        with m.If(self.request):
            with m.If((elapsed & REQUEST_CYCLES).any()):
                m.d.sync += elapsed.eq(0)
        with m.Elif(self.excused):
            m.d.sync += elapsed.eq(0)
        return m
