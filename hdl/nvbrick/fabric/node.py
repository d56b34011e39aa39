"""A node, as in a GPU: clients, a copy engine and banked memory, around a crossbar."""

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..link.partner import TAG_BITS, link_identity
from ..repeat import repeat
from ..transaction.axi import AXI4, AXI4_WITH_ATOMICS
from ..transaction.completer import Lock
from ..transaction.crossbar import Crossbar, connect_exchange
from ..transaction.format import DESTINATION_WIDTH
from ..transaction.port import Port, service_signature
from .bank import Bank
from .client import Client
from .config import NodeConfig
from .copy_channel import CopyChannel
from .copy_engine import COPY, OUTCOME, Dispatcher
from .refuser import Refuser
from .routes import broadcast, route_updates


class Node(wiring.Component):
    """Address bits 47:41 name a node, and this one is `node_id`.

    An update on `routes` gives the links that lead to a node, as a mask; after a reset none do.
    `m_axi` has a port of the local memory for each link, and a last one for the clients on `s_axi`.
    """

    node_id: Signal
    identity: Signal
    routes: stream.Interface
    copies: stream.Interface
    done: stream.Interface
    s_axi: list[wiring.PureInterface]
    m_axi: list[wiring.PureInterface]
    links: list[wiring.PureInterface]

    def __init__(self, config: NodeConfig) -> None:
        self.config = config
        super().__init__(
            {
                "node_id": In(DESTINATION_WIDTH),
                "identity": In(TAG_BITS),
                "routes": In(route_updates(config.links)),
                "copies": In(stream.Signature(COPY)),
                "done": Out(stream.Signature(OUTCOME)),
                "s_axi": In(AXI4_WITH_ATOMICS).array(config.clients),
                "m_axi": Out(AXI4).array(config.links + 1),
                "links": Out(service_signature(config.link, metered=True)).array(config.links),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, links = self.config, self.config.links
        ports = repeat(
            m, platform, "port", links, lambda: Port(config.link, config.timeout, metered=True)
        )
        # The window does not bind the node's own clients. Equal banks can share one module.
        alike = links + (config.window == "all")
        banks = repeat(m, platform, "bank", alike, lambda: Bank(config, config.window))
        banks += repeat(m, platform, "own_bank", links + 1 - alike, lambda: Bank(config, "all"))
        channels = repeat(m, platform, "channel", links, CopyChannel)
        clients = repeat(m, platform, "client", config.clients, lambda: Client(links))
        m.submodules.dispatcher = dispatcher = Dispatcher(links)
        m.submodules.refuser = refuser = Refuser()
        m.submodules.lock = lock = Lock(len(banks))

        # The sources are the clients and then the channels, of which each reaches only its own
        # link. The targets are the links, the clients' bank and the refuser.
        local = list(range(config.clients))
        reach = [*([*local, config.clients + n] for n in range(links)), local, local]
        m.submodules.crossbar = crossbar = Crossbar(config.clients + links, links + 2, reach)
        connect_exchange(m, crossbar.targets[links], banks[links].inbound)
        wiring.connect(m, crossbar.targets[links + 1], refuser.exchange)

        for n, (port, channel) in enumerate(zip(ports, channels, strict=True)):
            source = crossbar.sources[config.clients + n]
            wiring.connect(m, port.link, wiring.flipped(self.links[n]))
            wiring.connect(m, crossbar.targets[n], port.outbound)
            wiring.connect(m, port.inbound, banks[n].inbound)
            wiring.connect(m, dispatcher.blocks[n], channel.blocks)
            wiring.connect(m, channel.outcomes, dispatcher.outcomes[n])
            wiring.connect(m, channel.memory, banks[n].reader)
            connect_exchange(m, channel.exchange, source)
            m.d.comb += [
                source.route.eq(n),
                port.standing.wanted.eq(1),
                port.identity.eq(link_identity(self.identity, n)),
            ]
        for n, bank in enumerate(banks):
            wiring.connect(m, bank.m_axi, wiring.flipped(self.m_axi[n]))
            wiring.connect(m, bank.lock, lock.users[n])
        for n, client in enumerate(clients):
            wiring.connect(m, wiring.flipped(self.s_axi[n]), client.s_axi)
            wiring.connect(m, client.routed, crossbar.sources[n])

        wiring.connect(m, wiring.flipped(self.copies), dispatcher.copies)
        wiring.connect(m, dispatcher.done, wiring.flipped(self.done))
        routers: list[wiring.Component] = [dispatcher, *clients]
        broadcast(m, self.routes, [router.updates for router in routers])
        for router in routers:
            m.d.comb += [
                router.usable.eq(Cat(port.standing.usable for port in ports)),
                router.dead.eq(Cat(port.standing.dead for port in ports)),
            ]
        addressed: list[wiring.Component] = [*banks, *routers]
        m.d.comb += [part.node_id.eq(self.node_id) for part in addressed]
        return m
