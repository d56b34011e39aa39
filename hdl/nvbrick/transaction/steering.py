"""The choice of a link for one sender in a gang (G2)."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..lib.counters import InFlight
from ..lib.gates import lowest
from ..lib.interfaces import connect_common
from ..lib.streams import SkidBuffer, at_header, moves
from .exchange import EXCHANGE, routed_exchange
from .format import HEADER, PACKETS, Kind, in_chain

# More than the tags of a link and the buffers on the way.
MAX_OUTSTANDING = 1 << 13


class Turnstile(wiring.Component):
    """Holds new requests back, so that their route can change. It adds no latency."""

    i: In(EXCHANGE)  # from the sender
    o: Out(EXCHANGE)  # towards the link
    open: In(1)  # without it, only the rest of a packet or a chain passes
    quiet: Out(1)  # it is shut and nothing is outstanding, so the route may change

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.outstanding = outstanding = InFlight(MAX_OUTSTANDING)
        wiring.connect(m, wiring.flipped(self.i), wiring.flipped(self.o))
        requests, responses = self.o.requests, self.o.responses

        # `committed` lasts from a header's offer to its packet's end.
        committed, in_a_chain = Signal(), Signal()
        passes = self.open | committed | in_a_chain
        header = HEADER(requests.payload.data)
        begins = moves(requests) & at_header(m, requests)
        with m.If(~passes):
            m.d.comb += [
                requests.valid.eq(0),
                self.i.requests.ready.eq(0),
                self.quiet.eq(outstanding.empty),
            ]
        m.d.comb += [
            outstanding.up.eq(begins & (header.kind != Kind.POSTED)),
            outstanding.down.eq(moves(responses) & responses.payload.last),
        ]
        with m.If(requests.valid):
            m.d.sync += committed.eq(~(requests.ready & requests.payload.last))
        with m.If(begins & in_chain(header)):
            m.d.sync += in_a_chain.eq(header.kind == Kind.POSTED)
        return m


class Steering(wiring.Component):
    """Keeps a sender on the lowest of its `choices` that is `usable`. Latency: 1 cycle.

    It changes link only when nothing is outstanding and no chain is unfinished, and holds new
    requests back until then. With no usable link it stays, and requests wait until theirs is
    `dead`.
    """

    def __init__(self, choices: int) -> None:
        super().__init__(
            {
                "sender": In(EXCHANGE),  # from a requester
                "routed": Out(routed_exchange(choices)),  # the same, with the choice
                "usable": In(choices),  # of each link's `AVAILABILITY`
                "dead": In(choices),  # the same
                "waiting": Out(1),  # a request is here
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.skid = skid = SkidBuffer(PACKETS)
        m.submodules.turnstile = turnstile = Turnstile()
        wiring.connect(m, wiring.flipped(self.sender.requests), skid.i)
        wiring.connect(m, skid.o, turnstile.i.requests)
        wiring.connect(m, turnstile.i.responses, wiring.flipped(self.sender.responses))
        connect_common(m, turnstile.o, wiring.flipped(self.routed))

        route = self.routed.route
        best = Signal.like(route)
        m.d.comb += self.waiting.eq(skid.o.valid)
        m.d.sync += [
            best.eq(Mux(self.usable.any(), lowest(m, self.usable), route)),
            turnstile.open.eq((route == best) & (self.usable | self.dead).bit_select(route, 1)),
        ]
        with m.If(turnstile.quiet & (route != best)):
            m.d.sync += route.eq(best)
        return m
