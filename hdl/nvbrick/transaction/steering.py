"""The choice of a link for one sender in a gang (G2)."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .choice import lowest
from .crossbar import connect_exchange, routed_exchange
from .format import HEADER, Kind, in_chain
from .port import EXCHANGE
from .streams import Gauge, Skid, at_header, moves

# More than the tags of a link and the buffers on the way.
MAX_OUTSTANDING = 1 << 13


class Turnstile(wiring.Component):
    """Lets requests through while `open`, and the rest of a packet or a chain at any time.

    When it is shut and nothing is outstanding it is `quiet`, and their route may change. It adds no
    latency.
    """

    i: wiring.PureInterface
    o: wiring.PureInterface
    open: Signal
    quiet: Signal

    def __init__(self) -> None:
        super().__init__({"i": In(EXCHANGE), "o": Out(EXCHANGE), "open": In(1), "quiet": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.outstanding = outstanding = Gauge(MAX_OUTSTANDING)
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

    sender: wiring.PureInterface
    routed: wiring.PureInterface
    usable: Signal
    dead: Signal
    waiting: Signal

    def __init__(self, choices: int) -> None:
        super().__init__(
            {
                "sender": In(EXCHANGE),
                "routed": Out(routed_exchange(choices)),
                "usable": In(choices),
                "dead": In(choices),
                "waiting": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.skid = skid = Skid()
        m.submodules.turnstile = turnstile = Turnstile()
        wiring.connect(m, wiring.flipped(self.sender.requests), skid.i)
        wiring.connect(m, skid.o, turnstile.i.requests)
        wiring.connect(m, turnstile.i.responses, wiring.flipped(self.sender.responses))
        connect_exchange(m, turnstile.o, wiring.flipped(self.routed))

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
