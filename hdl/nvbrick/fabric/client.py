"""A node's local client: AXI4 in, and each request on its way to the right node."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..transaction.axi import AXI4_WITH_ATOMICS
from ..transaction.choice import lowest
from ..transaction.crossbar import connect_exchange, routed_exchange
from ..transaction.format import DESTINATION_WIDTH
from ..transaction.requester import Requester
from ..transaction.steering import Turnstile
from .routes import Lookup, hold_route, route_updates


class Client(wiring.Component):
    """Routes to one of the `links`, or after them to local memory, or after that to a refuser.

    It takes the lowest usable link of those in the table. So that accesses keep their order, it
    takes note of a link's coming or going only when nothing is outstanding (G2).
    """

    s_axi: wiring.PureInterface
    routed: wiring.PureInterface
    updates: stream.Interface
    node_id: Signal
    usable: Signal
    dead: Signal

    def __init__(self, links: int) -> None:
        super().__init__(
            {
                "s_axi": In(AXI4_WITH_ATOMICS),
                "routed": Out(routed_exchange(links + 2)),
                "updates": In(route_updates(links)),
                "node_id": In(DESTINATION_WIDTH),
                "usable": In(links),
                "dead": In(links),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        links = len(self.usable)
        m.submodules.requester = requester = Requester()
        m.submodules.lookup = lookup = Lookup(links, source_bits=1)
        m.submodules.turnstile = turnstile = Turnstile()
        wiring.connect(m, wiring.flipped(self.s_axi), requester.s_axi)
        wiring.connect(m, wiring.flipped(self.updates), lookup.updates)
        wiring.connect(m, requester.exchange.requests, lookup.i)
        wiring.connect(m, lookup.o, turnstile.i.requests)
        wiring.connect(m, turnstile.i.responses, requester.exchange.responses)
        connect_exchange(m, turnstile.o, wiring.flipped(self.routed))

        standing = Cat(self.usable, self.dead)
        noted = Signal(len(standing))
        with m.If(turnstile.quiet):
            m.d.sync += noted.eq(standing)
        is_local, mapped = lookup.destination == self.node_id, lookup.entry.any()
        live, dead = lookup.entry & noted[:links], lookup.entry & noted[links:]
        link = lowest(m, Mux(live.any(), live, Mux(dead.any(), dead, lookup.entry)))
        hold_route(m, self.routed, Mux(is_local, links, Mux(mapped, link, links + 1)))
        has_a_way = is_local | ~mapped | (live | dead).any()
        m.d.comb += turnstile.open.eq((noted == standing) & has_a_way)
        return m
