"""The order in which the SerDes leaves reset, and goes back into it."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from nvbrick.lib.timer import Timer

from .transceiver import CONTROL

PULSE_CYCLES = 64
# A loop that has not locked after this many times `settling` is reset again.
ATTEMPT = 16


class _Loop(wiring.Component):
    """Resets a PLL or a clock recovery, until it has stayed locked for `settling` cycles."""

    again: In(1)  # keeps it in reset
    unlocked: In(1)
    reset: Out(1, init=1)
    ready: Out(1)

    def __init__(self, settling: int) -> None:
        self._settling = settling
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        afresh = Signal()
        age = Timer(m, "age", ATTEMPT * self._settling, restart=afresh)
        locked = Timer(m, "locked", self._settling, restart=self.unlocked | self.reset)
        m.d.sync += [
            afresh.eq(self.again | (age.expired & ~self.ready) | (self.ready & self.unlocked)),
            self.reset.eq(age.count < PULSE_CYCLES),
            self.ready.eq(locked.expired & ~self.unlocked),
        ]
        return m


class ResetSequence(wiring.Component):
    """The transmitter never waits for the receiver, or two boards would wait for each other."""

    control: In(CONTROL)
    reset_receiver: In(1)  # the link's `phy_reset_request`
    tx_ready: Out(1)
    rx_ready: Out(1)

    def __init__(self, settling: int) -> None:
        self._settling = settling
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        control = self.control
        m.submodules.pll = pll = _Loop(self._settling)
        m.submodules.cdr = cdr = _Loop(self._settling)

        def any_of(name: str) -> Value:
            flags = Signal.like(getattr(control, name), name=name)
            m.submodules[name] = FFSynchronizer(getattr(control, name), flags, init=-1)
            return flags.any()

        m.d.comb += [
            pll.unlocked.eq(any_of("pll_unlocked")),
            cdr.unlocked.eq(any_of("cdr_unlocked")),
            cdr.again.eq(~pll.ready | any_of("no_signal") | self.reset_receiver),
            Cat(control.pll_reset, control.tx_reset).eq(Cat(pll.reset, ~pll.ready)),
            Cat(control.cdr_reset, control.rx_reset).eq(Cat(cdr.reset, ~cdr.ready)),
            self.tx_ready.eq(pll.ready),
            self.rx_ready.eq(cdr.ready),
        ]
        return m
