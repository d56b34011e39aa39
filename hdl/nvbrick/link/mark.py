"""The resynchronisation mark, and how much a flit resembles it (F4, F5, F9)."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..phy.lanes import FLIT_BITS
from ..wire import wire

MARK = 0xCB97F28ED8A3E9C69DB4
MARK_BYTES = 10
RUN_MARKS = 22

# Six bytes apart, so that five bit errors cannot turn what a transmitter lets through into a mark.
SUSPECT_LIKENESS = 4
MARK_LIKENESS = 9


def _tally(m: Module, flags: Value) -> Value:
    """Bit n is set if more than n of `flags` are. Plain gates are faster here than an adder."""
    if len(flags) == 1:
        return flags
    low, high = _tally(m, flags[: len(flags) // 2]), _tally(m, flags[len(flags) // 2 :])
    total = low
    for count, reached in enumerate(high, start=1):
        total |= Mux(reached, Cat(Const(-1, count), low), 0)
    return wire(m, f"tally_of_{len(flags)}", total)


class MarkMatcher(wiring.Component):
    """`alike` says, 2 cycles after a flit, that it had at least `likeness` bytes of the mark."""

    flit: Signal
    alike: Signal

    def __init__(self, likeness: int) -> None:
        if not 1 <= likeness <= MARK_BYTES:
            raise ValueError(f"the likeness must be 1 to {MARK_BYTES} bytes, not {likeness}")
        self._likeness = likeness
        super().__init__({"flit": In(FLIT_BITS), "alike": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        equal = Signal(MARK_BYTES)
        mark_bytes = enumerate(MARK.to_bytes(MARK_BYTES, "little"))
        m.d.sync += [
            equal.eq(Cat(self.flit.word_select(place, 8) == byte for place, byte in mark_bytes)),
            self.alike.eq(_tally(m, equal)[self._likeness - 1]),
        ]
        return m
