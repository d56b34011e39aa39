"""The resynchronisation mark, and how much a flit resembles it (F4, F5, F9)."""

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import FLIT_BITS
from ..lib.shaping import tally

MARK = 0xCB97F28ED8A3E9C69DB4
MARK_BYTES = 10

# A transmitter breaks up flits with this many of the mark's bytes, and a receiver needs that many.
# Five bit errors thus cannot turn a flit that passed unsuspected into a mark.
SUSPECT_LIKENESS = 4
MARK_LIKENESS = 9


class MarkMatcher(wiring.Component):
    """Compares each flit with the mark. Latency: 2 cycles."""

    flit: In(FLIT_BITS)  # one in every cycle
    alike: Out(1)  # it had at least `likeness` bytes of the mark

    def __init__(self, likeness: int) -> None:
        if not 1 <= likeness <= MARK_BYTES:
            raise ValueError(f"the likeness must be 1 to {MARK_BYTES} bytes, not {likeness}")
        self._likeness = likeness
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        equal = Signal(MARK_BYTES)
        mark_bytes = enumerate(MARK.to_bytes(MARK_BYTES, "little"))
        m.d.sync += [
            equal.eq(Cat(self.flit.word_select(place, 8) == byte for place, byte in mark_bytes)),
            self.alike.eq(tally(m, equal)[self._likeness - 1]),
        ]
        return m
