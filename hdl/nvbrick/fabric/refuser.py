"""Where requests go that have no route (S2)."""

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from ..axi import Status
from ..lib.streams import at_header, moves
from ..transaction.exchange import EXCHANGE
from ..transaction.format import HEADER, Kind, response_header, return_path


class Refuser(wiring.Component):
    """Drops every request, and answers DECERR a cycle later to those that want an answer."""

    exchange: In(EXCHANGE)  # from the crossbar

    def elaborate(self, platform: object) -> Module:
        m = Module()
        requests, responses = self.exchange.requests, self.exchange.responses
        header = HEADER(requests.payload.data)
        answer = response_header(m, return_path(m, header), Status.DECERR)
        m.d.comb += [requests.ready.eq(~responses.valid), responses.payload.last.eq(1)]
        with m.If(moves(requests) & at_header(m, requests)):
            m.d.sync += [
                responses.valid.eq(header.kind != Kind.POSTED),
                responses.payload.data.eq(answer),
            ]
        with m.Elif(responses.ready):
            m.d.sync += responses.valid.eq(0)
        return m
