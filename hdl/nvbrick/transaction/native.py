"""The native streams, made safe for a user's own requester."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .format import HEADER, Kind, in_chain
from .port import EXCHANGE
from .streams import at_header, moves


class NativeRequester(wiring.Component):
    """Fills in `chained` and `source`, so that no flush can miss a posted write."""

    user: wiring.PureInterface
    exchange: wiring.PureInterface

    def __init__(self) -> None:
        super().__init__({"user": In(EXCHANGE), "exchange": Out(EXCHANGE)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        wiring.connect(m, wiring.flipped(self.user), wiring.flipped(self.exchange))
        requests = self.exchange.requests
        given, sent = HEADER(self.user.requests.payload.data), HEADER(requests.payload.data)
        after_posted = Signal()
        with m.If(at_header(m, requests)):
            m.d.comb += [sent.source.eq(0), sent.chained.eq(after_posted & in_chain(given))]
            with m.If(moves(requests) & in_chain(given)):
                m.d.sync += after_posted.eq(given.kind == Kind.POSTED)
        return m
