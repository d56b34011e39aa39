"""The deframer's output, moved from the recovered clock to the flit clock (L6, F6)."""

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..phy.crossing import Crossing
from ..phy.lanes import FLIT_BITS
from .flit import INCOMING

DEPTH = 16
# Above what the synchronisers alone keep in the FIFO.
HIGH_WATER = 8


def _contents(incoming: data.View) -> Value:
    """The labels which say that there is something to use."""
    return Cat(incoming.header, incoming.tag_idle, incoming.payload)


class ElasticBuffer(wiring.Component):
    """`i` belongs to `domain` and `o` to `sync`, where it may have gaps. Latency: about 5 cycles.

    If the far clock is the faster, marks and plain idles are dropped; the next header repeats all
    that they say. Should the FIFO overflow all the same, that becomes an `error`, and so a replay.
    `upcoming` is the deframer's.
    """

    i: data.View
    o: data.View
    upcoming: Signal

    def __init__(self, domain: str) -> None:
        self._domain = domain
        super().__init__({"i": In(INCOMING), "o": Out(INCOMING), "upcoming": Out(FLIT_BITS)})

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
            m.d.comb += [_contents(crossing.i).eq(0), crossing.i.error.eq(1)]

        m.d.comb += [self.o.eq(crossing.o), self.upcoming.eq(crossing.o_next.data)]
        with m.If(~crossing.o_valid):
            m.d.comb += [_contents(self.o).eq(0), self.o.error.eq(0)]
        return m
