"""Finishing the chains that the end of an epoch left open beyond a switch (S5)."""

from amaranth import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..lib.streams import moves
from ..transaction.format import FULL_SIZE, HEADER, PACKETS, Kind


def is_own(header: data.View) -> Signal:
    """The top bit of the tag marks a closer's flush. A link's 8-bit tags never set it."""
    return header.tag[-1]


class ChainCloser(wiring.Component):
    """At the end of an epoch, offers a chained FLUSH for each of the first `sources`.

    A POSTED has no response, so only these can show that those already sent on are finished.
    """

    void: In(1)  # the epoch has ended
    flushes: Out(PACKETS)  # from its rise
    answered: In(1)  # pulse: one of them has its response
    waiting: Out(1)  # until all have

    def __init__(self, sources: int) -> None:
        self._sources = sources
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        unsent, unanswered = Signal(range(self._sources + 1)), Signal(range(self._sources + 1))
        with m.If(self.void):
            m.d.sync += [
                unsent.eq(unsent - moves(self.flushes)),
                unanswered.eq(unanswered - self.answered),
            ]
        with m.Else():
            m.d.sync += [unsent.eq(self._sources), unanswered.eq(self._sources)]

        header = HEADER(self.flushes.payload.data)
        m.d.comb += [
            self.waiting.eq(self.void & unanswered.any()),
            self.flushes.valid.eq(self.void & unsent.any()),
            self.flushes.payload.last.eq(1),
            header.kind.eq(Kind.FLUSH),
            header.chained.eq(1),
            header.size.eq(FULL_SIZE),
            header.source.eq(unsent - 1),
            is_own(header).eq(1),
        ]
        return m
