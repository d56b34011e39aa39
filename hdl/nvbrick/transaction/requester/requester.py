"""From an AXI4 manager's bursts to requests, and from their responses back."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...axi import AXI4_WITH_ATOMICS, ID_BITS, Burst, Status
from ...lib.gates import wire
from ...lib.shaping import are_equal
from ...lib.streams import merge, moves
from ..exchange import EXCHANGE
from ..format import HEADER, PACKETS, PAGE_BITS, Kind, Operation
from .packer import WRITE_CONTEXT, Packer
from .replies import TAG, Replies
from .splitter import Splitter

# AXI5's AWATOP. The little-endian AtomicStore and AtomicLoad end in the operation's own code.
ARITHMETIC = ("010---", "100---")
SWAP = 0b110000
COMPARE = 0b110001


class Requester(wiring.Component):
    """Keeps 30 write bursts and 30 read requests in flight, and answers them in order.

    A read adds 2 cycles on the way out, and 5 on the way back. A read that is accepted after a
    burst's last beat is sent after it. A write is sent after the accepted reads of its 4 KiB,
    unless they are waiting for room that the manager's own RREADY denies them.
    """

    s_axi: In(AXI4_WITH_ATOMICS)  # the manager's bursts
    exchange: Out(EXCHANGE)  # their requests, for a port

    def elaborate(self, platform: object) -> Module:
        m = Module()
        axi = self.s_axi
        m.submodules.reads = reads = Splitter(ID_BITS)
        m.submodules.writes = writes = Splitter(WRITE_CONTEXT)
        m.submodules.packer = packer = Packer()
        m.submodules.replies = replies = Replies()

        wiring.connect(m, writes.pieces, packer.pieces)
        wiring.connect(m, wiring.flipped(axi.w), packer.w)
        read_requests = PACKETS.create()
        requests = [read_requests, packer.requests]
        merge(m, "requests", requests, self.exchange.requests, favour_first=True)
        wiring.connect(m, wiring.flipped(self.exchange.responses), replies.responses)
        wiring.connect(m, replies.r, wiring.flipped(axi.r))
        wiring.connect(m, replies.b, wiring.flipped(axi.b))

        for command, splitter in ((axi.ar.payload, reads), (axi.aw.payload, writes)):
            for name in ("addr", "len", "size", "burst"):
                m.d.comb += splitter.bursts.payload[name].eq(command[name])
        self._decode_atomic(m, writes.bursts.payload)
        reads_idle = wire(m, "reads_idle", reads.bursts.ready & ~reads.pieces.valid)
        burst_ends = moves(axi.w) & axi.w.payload.last
        m.d.sync += axi.ar.ready.eq(reads_idle & ~moves(axi.ar) & ~packer.burst_waits & ~burst_ends)
        m.d.comb += [
            reads.bursts.valid.eq(moves(axi.ar)),
            reads.bursts.payload.context.eq(axi.ar.payload.id),
            axi.aw.ready.eq(writes.bursts.ready & replies.writes.free),
            writes.bursts.valid.eq(axi.aw.valid & replies.writes.free),
            writes.bursts.payload.context.id.eq(axi.aw.payload.id),
            writes.bursts.payload.context.slot.eq(replies.writes.next),
            replies.writes.take.eq(moves(axi.aw)),
            replies.writes.note.eq(axi.aw.payload.id),
        ]

        # An atomic's beat on R goes between two bursts. No new one is accepted while it waits.
        granted = Signal()
        m.d.sync += granted.eq(packer.wants_slot & reads_idle & replies.reads.free & ~granted)
        m.d.comb += [packer.slot_granted.eq(granted), packer.read_slot.eq(replies.reads.next)]
        self._send_reads(m, reads.pieces, replies.reads, read_requests)
        with m.If(granted):
            m.d.comb += [
                replies.reads.take.eq(1),
                replies.reads.note.id.eq(packer.id),
                replies.reads.note.beats.eq(0),
                replies.reads.note.last.eq(1),
            ]

        # A write waits behind a read of its page, and gives way to a read that it has kept waiting.
        behind_a_read, read_kept_waiting, reader_stalls = Signal(), Signal(), Signal()
        m.d.sync += [
            reader_stalls.eq(axi.r.valid & ~axi.r.ready & ~replies.reads.free),
            read_kept_waiting.eq(axi.ar.valid & reads_idle & packer.burst_waits),
        ]
        page_differs = Signal(3)
        with m.If(writes.bursts.ready):
            pages = axi.aw.payload.addr[PAGE_BITS:], reads.page
            for third, differs in enumerate(page_differs):
                parts = (page.word_select(third, len(page) // 3) for page in pages)
                m.d.sync += differs.eq(~are_equal(m, "page", *parts))
        with m.If(reads_idle | reader_stalls):
            m.d.sync += behind_a_read.eq(0)
        with m.Elif(writes.loads):
            m.d.sync += behind_a_read.eq(~page_differs.any())
        m.d.comb += packer.hold.eq(behind_a_read | read_kept_waiting)
        return m

    def _decode_atomic(self, m: Module, burst: data.View) -> None:
        """One that cannot be run goes as a void write, and so gets its SLVERR in order."""
        command = self.s_axi.aw.payload
        atop = command.atop
        # The size of a comparison is that of both its values.
        wide = Mux(atop == COMPARE, command.size == 4, command.size == 3)
        narrow = Mux(atop == COMPARE, command.size == 3, command.size == 2)
        aligned = (command.addr[:2] == 0) & (narrow | (wide & ~command.addr[2]))
        runs = wire(
            m, "runs", atop.matches(*ARITHMETIC, SWAP, COMPARE) & (command.len == 0) & aligned
        )
        exchange = Mux(atop[0], Operation.COMPARE_SWAP, Operation.EXCHANGE)
        m.d.comb += [
            burst.refused.eq(atop.any() & ~runs),
            burst.context.atomic.eq(runs),
            burst.context.operation.eq(Mux(atop[4:].all(), exchange, atop[:3])),
            burst.context.returns_data.eq(atop[5]),
        ]
        with m.If(atop[4:].all() & atop[0]):
            m.d.comb += [burst.size.eq(Mux(command.size[2], 3, 2)), burst.burst.eq(Burst.INCR)]

    def _send_reads(
        self,
        m: Module,
        pieces: stream.Interface,
        slots: wiring.PureInterface,
        out: stream.Interface,
    ) -> None:
        piece = pieces.payload
        header, tag = Signal(HEADER), Signal(TAG)
        m.d.comb += [
            tag.reads.eq(1),
            tag.read_slot.eq(slots.next),
            header.kind.eq(Kind.READ),
            header.tag.eq(tag),
            header.address.eq(piece.address),
            header.size.eq(piece.size),
            header.beats.eq(piece.beats),
            header.status.eq(Mux(piece.refused, Status.SLVERR, Status.OKAY)),
            out.valid.eq(pieces.valid & slots.free),
            out.payload.data.eq(header),
            out.payload.last.eq(1),
            pieces.ready.eq(out.ready & slots.free),
            slots.take.eq(moves(out)),
            slots.note.id.eq(piece.context),
            slots.note.beats.eq(piece.beats),
            slots.note.last.eq(piece.last),
        ]
