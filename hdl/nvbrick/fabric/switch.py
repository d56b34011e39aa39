"""A switch, in the role of NVSwitch (S1 to S5)."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from ..lib.counters import InFlight
from ..lib.queue import Queue
from ..lib.repeat import repeat
from ..lib.streams import at_header, merge, moves
from ..link.flit import BEAT
from ..link.partner import TAG_BITS, link_identity
from ..transaction.crossbar import Crossbar
from ..transaction.exchange import EXCHANGE, hold_route, routed_exchange
from ..transaction.format import DESTINATION_WIDTH, HEADER, SOURCE_BITS
from ..transaction.port import Port, service_signature
from .closer import ChainCloser, is_own
from .config import SwitchConfig
from .refuser import Refuser
from .routes import Lookup, broadcast, route_updates

ROUTE = data.StructLayout({"port": DESTINATION_WIDTH, "mapped": 1})
# More than all that one requester can have outstanding.
RESPONSE_FLITS = 1024


class SwitchPort(wiring.Component):
    """A port, with the routing table for what comes in by it.

    Responses wait in a buffer of their own, so that a requester whose link is down holds up
    nobody's responses in the crossbar.
    """

    def __init__(self, config: SwitchConfig) -> None:
        self._config = config
        super().__init__(
            {
                "link": Out(service_signature(config.link, metered=True)),  # SerDes and status
                "updates": In(route_updates(ROUTE)),  # for its table
                "ingress": Out(routed_exchange(config.ports + 1)),  # to any port, or the refuser
                "egress": In(EXCHANGE),  # the requests that leave by it
                "identity": In(TAG_BITS),  # tells this link from its twins
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, ports = self._config, self._config.ports
        m.submodules.port = port = Port(config.link, config.timeout, metered=True)
        m.submodules.responses = responses = Queue(BEAT, RESPONSE_FLITS)
        # The crossbar needs the highest bits of `source` to add its own.
        source_bits = SOURCE_BITS - ceil_log2(ports)
        m.submodules.closer = closer = ChainCloser(1 << source_bits)
        m.submodules.lookup = lookup = Lookup(
            ROUTE, source_bits, lambda node: Cat(node, node < ports)
        )
        inbound, requests = port.inbound, self.ingress.requests
        wiring.connect(m, port.link, wiring.flipped(self.link))
        wiring.connect(m, wiring.flipped(self.updates), lookup.updates)
        wiring.connect(m, wiring.flipped(self.egress), port.outbound)
        merge(m, "requests", [inbound.requests, closer.flushes], lookup.i, favour_first=True)
        wiring.connect(m, lookup.o, wiring.flipped(requests))
        wiring.connect(m, responses.head, inbound.responses)

        header = HEADER(requests.payload.data)
        closes_a_chain = is_own(header) & lookup.continues
        m.d.comb += lookup.refused.eq(
            header.source[source_bits:].any() | (inbound.void & ~closes_a_chain)
        )
        mapped = lookup.entry.mapped & (lookup.entry.port < ports)
        route = Mux(mapped & ~lookup.refused, lookup.entry.port, ports)
        first = hold_route(m, self.ingress, route)
        with m.If(first & inbound.paused & ~inbound.void):
            m.d.comb += [requests.valid.eq(0), lookup.o.ready.eq(0)]

        room = Signal()
        m.d.sync += room.eq(responses.level < RESPONSE_FLITS - InFlight.LAG)
        answers = self.ingress.responses
        for_the_closer = at_header(m, answers) & is_own(HEADER(answers.payload.data))
        m.d.comb += [
            port.identity.eq(self.identity),
            port.availability.wanted.eq(1),
            answers.ready.eq(room),
            responses.push.eq(moves(answers) & ~for_the_closer),
            responses.entry.eq(answers.payload),
            closer.void.eq(inbound.void),
            closer.answered.eq(moves(answers) & for_the_closer),
            inbound.holding.eq(closer.waiting),
            # A request here can only be waiting for another port, which has a time-out of its own.
            # So the requester is always told `busy`.
            inbound.progress.eq(1),
        ]
        return m


class Switch(wiring.Component):
    """Forwards each request by its destination, and brings its response back.

    After a reset, destination *n* is port *n*.
    """

    def __init__(self, config: SwitchConfig | None = None) -> None:
        self.config = config = config or SwitchConfig()
        services = service_signature(config.link, metered=True)
        super().__init__(
            {
                "links": Out(services).array(config.ports),  # SerDes and status
                "routes": In(route_updates(ROUTE)),  # changes one destination's entry
                "route_ingress": In(config.ports),  # the ports in whose tables it changes
                "identity": In(TAG_BITS),  # tells this chip from its twins; may be 0
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        count = self.config.ports
        ports = repeat(m, platform, "port", count, lambda: SwitchPort(self.config))
        m.submodules.crossbar = crossbar = Crossbar(count, count + 1)
        m.submodules.refuser = refuser = Refuser()
        wiring.connect(m, crossbar.targets[count], refuser.exchange)
        broadcast(m, self.routes, [port.updates for port in ports])
        for n, port in enumerate(ports):
            wiring.connect(m, port.link, wiring.flipped(self.links[n]))
            wiring.connect(m, port.ingress, crossbar.sources[n])
            wiring.connect(m, crossbar.targets[n], port.egress)
            m.d.comb += port.identity.eq(link_identity(self.identity, n))
            with m.If(~self.route_ingress[n]):
                m.d.comb += port.updates.valid.eq(0)
        return m
