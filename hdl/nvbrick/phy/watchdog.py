"""The last resort for a link that will not train."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..lib.gates import at_least
from ..lib.timer import Timer

# These are clock cycles, since a SerDes that needs a reset may give no ticks. The default is 134 ms
# at 250 MHz, which leaves a slow clock recovery the time to lock.
PATIENCE_CYCLES = 1 << 25
# Longer than any training.
LEAST_PATIENCE, MOST_PATIENCE = 1 << 16, 1 << 31
# Long enough for a reset controller on a much slower clock.
REQUEST_CYCLES = 256


class SerdesWatchdog(wiring.Component):
    """Asks for a reset of the SerDes each time that the link has stayed down for `patience`."""

    excused: In(1)  # the link is up, or is being kept down on purpose
    request: Out(1)  # lasts at least 256 cycles

    def __init__(self, patience: int = PATIENCE_CYCLES) -> None:
        self._patience = patience
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        restart = Signal()
        length = self._patience + REQUEST_CYCLES
        timer = Timer(m, "elapsed", length, restart=restart, then="run on", init=1)
        m.d.comb += [
            self.request.eq(at_least(timer.count, self._patience)),
            restart.eq(Mux(self.request, timer.expired, self.excused)),
        ]
        return m
