"""The last resort for a link that will not train."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..lib.gates import at_least
from ..lib.timer import Timer

# These are clock cycles, since a SerDes that needs a reset may give no ticks.
PATIENCE_CYCLES = 1 << 18
# Long enough for a reset controller on a much slower clock.
REQUEST_CYCLES = 256


class SerdesWatchdog(wiring.Component):
    """Asks for a reset of the SerDes each time that the link has stayed down for 262,144 cycles."""

    excused: In(1)  # the link is up, or is being kept down on purpose
    request: Out(1)  # lasts at least 256 cycles

    def elaborate(self, platform: object) -> Module:
        m = Module()
        restart = Signal()
        length = PATIENCE_CYCLES + REQUEST_CYCLES
        timer = Timer(m, "elapsed", length, restart=restart, then="run on", init=1)
        m.d.comb += [
            self.request.eq(at_least(timer.count, PATIENCE_CYCLES)),
            restart.eq(Mux(self.request, timer.expired, self.excused)),
        ]
        return m
