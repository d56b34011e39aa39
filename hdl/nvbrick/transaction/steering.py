"""The choice of a link for one sender in a gang (G2)."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from .crossbar import routed_exchange
from .format import HEADER, Kind, in_chain
from .port import EXCHANGE
from .streams import Gauge, Skid, at_header, moves

# More than the tags of a link and the buffers on the way.
MAX_OUTSTANDING = 1 << 13


class Steering(wiring.Component):
    """Keeps a sender on the lowest of its `choices` that is `usable`. Latency: 1 cycle.

    It changes link only when nothing is outstanding and no chain is unfinished, and holds new
    requests back until then. With no usable link it stays, and requests wait until theirs is
    `dead`. `route` gives the place of the choice, and `choices` is how many there are.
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
        m.submodules.outstanding = outstanding = Gauge(MAX_OUTSTANDING)
        wiring.connect(m, wiring.flipped(self.sender.requests), skid.i)
        wiring.connect(
            m, wiring.flipped(self.routed.responses), wiring.flipped(self.sender.responses)
        )
        requests, responses, route = self.routed.requests, self.routed.responses, self.routed.route

        best = Signal.like(route)
        m.d.sync += best.eq(route)
        for choice in reversed(range(len(self.usable))):
            with m.If(self.usable[choice]):
                m.d.sync += best.eq(choice)

        # `committed` lasts from a header's offer to its packet's end.
        may_begin, committed, in_a_chain = Signal(), Signal(), Signal()
        passes = may_begin | committed | in_a_chain
        header = HEADER(requests.payload.data)
        begins = moves(requests) & at_header(m, requests)
        m.d.comb += [
            requests.valid.eq(skid.o.valid & passes),
            requests.payload.eq(skid.o.payload),
            skid.o.ready.eq(requests.ready & passes),
            outstanding.up.eq(begins & (header.kind != Kind.POSTED)),
            outstanding.down.eq(moves(responses) & responses.payload.last),
            self.waiting.eq(skid.o.valid),
        ]
        with m.If(requests.valid):
            m.d.sync += committed.eq(~(requests.ready & requests.payload.last))
        with m.If(begins & in_chain(header)):
            m.d.sync += in_a_chain.eq(header.kind == Kind.POSTED)
        m.d.sync += may_begin.eq((route == best) & (self.usable | self.dead).bit_select(route, 1))
        with m.If(~passes & outstanding.empty & (route != best)):
            m.d.sync += route.eq(best)
        return m
