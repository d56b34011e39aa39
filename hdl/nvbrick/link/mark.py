"""The resynchronisation mark, and how much a flit resembles it (F4, F5, F9)."""

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..phy.lanes import FLIT_BITS

MARK = 0xCB97F28ED8A3E9C69DB4
MARK_BYTES = 10
RUN_MARKS = 22

# Six bytes apart, so that five bit errors cannot turn what a transmitter lets through into a mark.
SUSPECT_LIKENESS = 4
MARK_LIKENESS = 9


def _tally(flags: Value) -> list[Value]:
    """Entry n is set if at least n of `flags` are. Plain gates are faster here than an adder."""
    if len(flags) == 1:
        return [Const(1), flags]
    low, high = _tally(flags[: len(flags) // 2]), _tally(flags[len(flags) // 2 :])
    return [
        Cat(low[part] & high[n - part] for part in range(len(low)) if 0 <= n - part < len(high)).any()
        for n in range(len(flags) + 1)
    ]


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
            self.alike.eq(_tally(equal)[self._likeness]),
        ]
        return m
