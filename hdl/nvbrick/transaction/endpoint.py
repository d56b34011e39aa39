"""Remote memory over one link or a gang."""

from amaranth import Array, Cat, Const, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..axi import AXI4, AXI4_WITH_ATOMICS
from ..lib.interfaces import connect_common
from ..lib.repeat import repeat
from ..link.partner import TAG_BITS, link_identity
from .completer import Completer, Lock
from .config import EndpointConfig
from .crossbar import Crossbar
from .exchange import EXCHANGE
from .native import NativeRequester
from .port import Port, service_signature
from .requester import Requester
from .steering import Steering


class Endpoint(wiring.Component):
    """Bursts on `s_axi` come out of the far end's `m_axi`: that of the link which carried them.

    With `config.native`, the member `native` takes the place of `s_axi`.
    """

    def __init__(self, config: EndpointConfig) -> None:
        self.config, count = config, config.links
        name, local = ("native", EXCHANGE) if config.native else ("s_axi", AXI4_WITH_ATOMICS)
        super().__init__(
            {
                name: In(local).array(count),  # this end's requests
                "m_axi": Out(AXI4).array(count),  # the far end's, from each link
                "links": Out(service_signature(config.link)).array(count),  # SerDes and status
                "identity": In(TAG_BITS),  # tells this chip from its twins; may be 0
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, count = self.config, self.config.links
        ports = repeat(m, platform, "port", count, lambda: Port(config.link, config.timeout))
        completers = repeat(
            m,
            platform,
            "completer",
            count,
            lambda: Completer(
                config.window,
                atomics=config.atomics,
                sole_writer=config.sole_writer,
                timeout=config.timeout,
            ),
        )
        requesters: list[wiring.Component] = repeat(
            m, platform, "requester", count, NativeRequester if config.native else Requester
        )
        m.submodules.lock = lock = Lock(count)

        for n, (port, completer, requester) in enumerate(
            zip(ports, completers, requesters, strict=True)
        ):
            m.d.comb += port.identity.eq(link_identity(self.identity, n))
            wiring.connect(m, port.link, wiring.flipped(self.links[n]))
            wiring.connect(m, port.inbound, completer.inbound)
            wiring.connect(m, completer.m_axi, wiring.flipped(self.m_axi[n]))
            wiring.connect(m, completer.lock, lock.users[n])
            if config.native:
                wiring.connect(m, wiring.flipped(self.native[n]), requester.user)
            else:
                wiring.connect(m, wiring.flipped(self.s_axi[n]), requester.s_axi)

        if count == 1:
            wiring.connect(m, requesters[0].exchange, ports[0].outbound)
            m.d.comb += ports[0].availability.wanted.eq(requesters[0].exchange.requests.valid)
        else:
            self._gang(m, platform, [requester.exchange for requester in requesters], ports)
        return m

    def _gang(
        self, m: Module, platform: object, senders: list[wiring.PureInterface], ports: list[Port]
    ) -> None:
        count = len(ports)
        m.submodules.crossbar = crossbar = Crossbar(count, count)
        steerings = repeat(m, platform, "steering", count, lambda: Steering(count))
        for n, steering in enumerate(steerings):
            # A sender's own link comes first, and then those after it.
            choices = [(n + step) % count for step in range(count)]
            source, routed = crossbar.sources[n], steering.routed
            wiring.connect(m, senders[n], steering.sender)
            connect_common(m, routed, source, but=["route"])
            wiring.connect(m, crossbar.targets[n], ports[n].outbound)
            m.d.comb += [
                source.route.eq(Array(map(Const, choices))[routed.route]),
                steering.usable.eq(Cat(ports[link].availability.usable for link in choices)),
                steering.dead.eq(Cat(ports[link].availability.dead for link in choices)),
                ports[n].availability.wanted.eq(steering.waiting & (routed.route == 0)),
            ]
