"""Finishing the chains that the end of an epoch left open beyond a switch (S5)."""

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..transaction.format import FULL_SIZE, HEADER, PACKETS, Kind
from ..transaction.streams import moves


def is_own(header: data.View) -> Signal:
    """Of a closer's flush, or its response. The tags that come by a link have only 8 bits."""
    return header.tag[-1]


class ChainCloser(wiring.Component):
    """When `void` rises, offers a chained FLUSH for each of the first `sources`.

    A POSTED has no response, so only these can show that those already sent on are finished. It is
    `waiting` until each has been `answered`.
    """

    void: Signal
    flushes: stream.Interface
    answered: Signal
    waiting: Signal

    def __init__(self, sources: int) -> None:
        self._sources = sources
        super().__init__(
            {"void": In(1), "flushes": Out(PACKETS), "answered": In(1), "waiting": Out(1)}
        )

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
