"""The native streams, made safe for a user's own requester."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .format import DESTINATION_BITS, DESTINATION_WIDTH, HEADER, Kind, in_chain, is_write
from .port import EXCHANGE
from .streams import at_header, moves


class NativeRequester(wiring.Component):
    """Fills in `chained` and `source`, so that no flush can miss a posted write.

    A chain has one destination (X3). A flush goes there whatever its address, and a write to
    another is made void, so that the chain ends in an error. It adds no latency.
    """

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
        destination = Signal(DESTINATION_WIDTH)
        with m.If(at_header(m, requests)):
            m.d.comb += [sent.source.eq(0), sent.chained.eq(after_posted & in_chain(given))]
            with m.If(after_posted & in_chain(given)):
                m.d.comb += sent.address[DESTINATION_BITS].eq(destination)
                with m.If(is_write(given) & (given.address[DESTINATION_BITS] != destination)):
                    m.d.comb += sent.status[1].eq(1)
            with m.If(moves(requests) & in_chain(given)):
                m.d.sync += [
                    after_posted.eq(given.kind == Kind.POSTED),
                    destination.eq(sent.address[DESTINATION_BITS]),
                ]
        return m
