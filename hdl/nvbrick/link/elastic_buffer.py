"""The deframer's output, moved from the recovered clock to the flit clock (L6, F6)."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import FLIT_BITS
from ..phy.crossing import Crossing
from .flit import INCOMING, labels

DEPTH = 16
# Idles are dropped from this level, which is above what the synchronisers' delay alone causes.
HIGH_WATER = 8


class ElasticBuffer(wiring.Component):
    """Takes up the difference between two clocks. Latency: about 5 cycles.

    If the far clock is the faster, marks and plain idles are dropped; the next header repeats all
    that they say. Should the FIFO overflow all the same, that becomes an `error`, and so a replay.
    """

    i: In(INCOMING)  # from the deframer, in `domain`
    o: Out(INCOMING)  # in `sync`, with no label in the gaps
    upcoming: Out(FLIT_BITS)  # the flit of `o`, a cycle early

    def __init__(self, domain: str) -> None:
        self._domain = domain
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.crossing = crossing = Crossing(INCOMING, self._domain, DEPTH)

        filling = Signal()
        overflowed = Signal()
        spare = filling & self.i.empty
        needed = self.i.payload | self.i.error | self.i.tag_idle | (self.i.header & ~spare)
        m.d[self._domain] += [
            filling.eq(crossing.i_level >= HIGH_WATER),
            overflowed.eq(crossing.i_valid & ~crossing.i_ready),
        ]
        m.d.comb += [crossing.i.eq(self.i), crossing.i_valid.eq(needed | overflowed)]
        with m.If(overflowed):
            m.d.comb += [labels(crossing.i).eq(0), crossing.i.error.eq(1)]

        m.d.comb += [self.o.eq(crossing.o), self.upcoming.eq(crossing.o_next.data)]
        with m.If(~crossing.o_valid):
            m.d.comb += labels(self.o).eq(0)
        return m
