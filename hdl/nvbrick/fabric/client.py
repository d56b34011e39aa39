"""A node's local client: AXI4 in, and each request on its way to the right node."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..axi import AXI4_WITH_ATOMICS
from ..lib.gates import lowest
from ..lib.interfaces import connect_common
from ..transaction.exchange import hold_route, routed_exchange
from ..transaction.format import DESTINATION_WIDTH
from ..transaction.requester import Requester
from ..transaction.steering import Turnstile
from .routes import Lookup, route_updates


class Client(wiring.Component):
    """Sends each request on the lowest usable link of those that the table gives for its node.

    So that accesses keep their order, it takes note of a link's coming or going only when nothing
    is outavailability (G2).
    """

    def __init__(self, links: int) -> None:
        super().__init__(
            {
                "s_axi": In(AXI4_WITH_ATOMICS),  # the client's bursts
                "routed": Out(routed_exchange(links + 2)),  # the links, local memory, a refuser
                "updates": In(route_updates(links)),  # the links that lead to a node, as a mask
                "node_id": In(DESTINATION_WIDTH),  # this node's
                "usable": In(links),  # of each link's `AVAILABILITY`
                "dead": In(links),  # the same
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
        connect_common(m, turnstile.o, wiring.flipped(self.routed))

        availability = Cat(self.usable, self.dead)
        noted = Signal(len(availability))
        with m.If(turnstile.quiet):
            m.d.sync += noted.eq(availability)
        is_local, mapped = lookup.destination == self.node_id, lookup.entry.any()
        live, dead = lookup.entry & noted[:links], lookup.entry & noted[links:]
        link = lowest(m, Mux(live.any(), live, Mux(dead.any(), dead, lookup.entry)))
        hold_route(m, self.routed, Mux(is_local, links, Mux(mapped, link, links + 1)))
        has_a_way = is_local | ~mapped | (live | dead).any()
        m.d.comb += turnstile.open.eq((noted == availability) & has_a_way)
        return m
