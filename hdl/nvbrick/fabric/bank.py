"""One port of a node's memory."""

from amaranth import Cat, Module, Mux
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..axi import AXI4, COMMAND, READ_BEAT, Status
from ..lib.arbiter import Arbiter
from ..lib.streams import SkidBuffer, at_header, moves
from ..transaction.completer import Completer
from ..transaction.completer.lock import LOCK_USER
from ..transaction.config import Window
from ..transaction.exchange import INBOUND
from ..transaction.format import DESTINATION_BITS, DESTINATION_WIDTH, HEADER
from .config import NodeConfig

# The reader has made room for every beat that it asks for.
READER = wiring.Signature(
    {"ar": Out(stream.Signature(COMMAND)), "r": In(stream.Signature(READ_BEAT))}
)


class Bank(wiring.Component):
    """Serves a completer on ID 0 and a copy channel's reads on ID 1, in turn."""

    inbound: In(INBOUND)  # requests from a link or the clients
    reader: In(READER)  # the copy channel's reads
    m_axi: Out(AXI4)  # to the memory, with the addresses within the node
    lock: Out(LOCK_USER)  # shared with the other banks
    node_id: In(DESTINATION_WIDTH)  # a node does not forward, so a request for another gets DECERR

    def __init__(self, config: NodeConfig, window: Window) -> None:
        self._config, self._window = config, window
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self._config
        m.submodules.completer = completer = Completer(
            self._window,
            atomics=config.atomics,
            sole_writer=config.sole_writer,
            timeout=config.timeout,
        )
        m.submodules.commands = commands = SkidBuffer(stream.Signature(COMMAND))
        own, copy, axi = completer.m_axi, self.reader, wiring.flipped(self.m_axi)
        wiring.connect(m, wiring.flipped(self.inbound), completer.inbound)
        wiring.connect(m, completer.lock, wiring.flipped(self.lock))
        wiring.connect(m, commands.o, axi.ar)
        for channel in ("aw", "w", "b"):
            wiring.connect(m, getattr(own, channel), getattr(axi, channel))

        given = HEADER(self.inbound.requests.payload.data)
        passed = HEADER(completer.inbound.requests.payload.data)
        with m.If(at_header(m, self.inbound.requests)):
            m.d.comb += passed.address[DESTINATION_BITS].eq(0)
            with m.If(given.address[DESTINATION_BITS] != self.node_id):
                m.d.comb += passed.status.eq(Status.DECERR)

        m.submodules.arbiter = arbiter = Arbiter(2)
        copies = arbiter.winner
        beat = self.m_axi.r
        m.d.comb += [
            arbiter.wants.eq(Cat(own.ar.valid, copy.ar.valid)),
            arbiter.advance.eq(moves(commands.i)),
            commands.i.valid.eq(arbiter.wants.any()),
            commands.i.payload.eq(Mux(copies, copy.ar.payload, own.ar.payload)),
            commands.i.payload.id.eq(copies),
            own.ar.ready.eq(commands.i.ready & ~copies),
            copy.ar.ready.eq(commands.i.ready & copies),
            beat.ready.eq(1),
        ]
        for id, reader in enumerate((own, copy)):
            m.d.comb += [
                reader.r.valid.eq(beat.valid & (beat.payload.id[0] == id)),
                reader.r.payload.eq(beat.payload),
            ]
        return m
