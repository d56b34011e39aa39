"""A node, as in a GPU: clients, a copy engine and banked memory, around a crossbar."""

from amaranth import Cat, Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..axi import AXI4, AXI4_WITH_ATOMICS
from ..lib.interfaces import connect_common
from ..lib.repeat import repeat
from ..link.partner import TAG_BITS, link_identity
from ..transaction.completer import Lock
from ..transaction.crossbar import Crossbar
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
    """Address bits 47:41 name a node. After a reset, no link leads to any other."""

    def __init__(self, config: NodeConfig) -> None:
        self.config, links = config, config.links
        services = service_signature(config.link, metered=True)
        super().__init__(
            {
                "node_id": In(DESTINATION_WIDTH),  # this node's
                "identity": In(TAG_BITS),  # tells this chip from its twins; may be 0
                "routes": In(route_updates(links)),  # the links that lead to a node, as a mask
                "copies": In(stream.Signature(COPY)),  # from local memory to another node's
                "done": Out(stream.Signature(OUTCOME)),  # one for each copy, in order
                "s_axi": In(AXI4_WITH_ATOMICS).array(config.clients),  # the local clients
                "m_axi": Out(AXI4).array(links + 1),  # local memory: for each link, and the clients
                "links": Out(services).array(links),  # SerDes and status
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
        connect_common(m, crossbar.targets[links], banks[links].inbound)
        wiring.connect(m, crossbar.targets[links + 1], refuser.exchange)

        for n, (port, channel) in enumerate(zip(ports, channels, strict=True)):
            source = crossbar.sources[config.clients + n]
            wiring.connect(m, port.link, wiring.flipped(self.links[n]))
            wiring.connect(m, crossbar.targets[n], port.outbound)
            wiring.connect(m, port.inbound, banks[n].inbound)
            wiring.connect(m, dispatcher.blocks[n], channel.blocks)
            wiring.connect(m, channel.outcomes, dispatcher.outcomes[n])
            wiring.connect(m, channel.memory, banks[n].reader)
            connect_common(m, channel.exchange, source)
            m.d.comb += [
                source.route.eq(n),
                port.availability.wanted.eq(1),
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
                router.usable.eq(Cat(port.availability.usable for port in ports)),
                router.dead.eq(Cat(port.availability.dead for port in ports)),
            ]
        addressed: list[wiring.Component] = [*banks, *routers]
        m.d.comb += [part.node_id.eq(self.node_id) for part in addressed]
        return m
