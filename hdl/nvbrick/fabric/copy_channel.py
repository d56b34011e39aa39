"""The part of the copy engine that feeds one link."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..axi import Burst, as_status
from ..lib.gates import smaller, wire
from ..lib.streams import SkidBuffer, moves
from ..transaction.exchange import EXCHANGE
from ..transaction.format import ADDRESS_BITS, DESTINATION_BITS, FULL_SIZE, HEADER, PAGE_BITS, Kind
from ..transaction.read_buffer import ReadBuffer
from ..transaction.requester.slots import SLOT_BITS, Slots
from .bank import READER

# Copies count in lines of 16 bytes.
LOCAL_LINE_BITS = DESTINATION_BITS.start - FULL_SIZE
GLOBAL_LINE_BITS = ADDRESS_BITS - FULL_SIZE
PAGE_LINE_BITS = PAGE_BITS - FULL_SIZE

# A part of a copy that lies within one 4 KiB at its destination. `lines` is less one.
BLOCK = data.StructLayout(
    {"source": LOCAL_LINE_BITS, "destination": GLOBAL_LINE_BITS, "lines": PAGE_LINE_BITS}
)
PIECE = data.StructLayout(
    {"destination": GLOBAL_LINE_BITS, "beats": 4, "chained": 1, "last": 1, "slot": SLOT_BITS}
)


def _write_header(m: Module, piece: data.View, status: Value) -> Value:
    """A piece that could not be read goes void, and so fails its block."""
    header = Signal(HEADER)
    m.d.comb += [
        header.kind.eq(Mux(piece.last, Kind.WRITE, Kind.POSTED)),
        header.address.eq(piece.destination << FULL_SIZE),
        header.size.eq(FULL_SIZE),
        header.beats.eq(piece.beats),
        header.chained.eq(piece.chained),
        header.tag.eq(piece.slot),
        header.status.eq(status),
    ]
    return header.as_value()


class CopyChannel(wiring.Component):
    """Reads each block from local memory, and writes it as one chain.

    It reads some 440 lines ahead, which hides that many cycles of the memory's latency.
    """

    blocks: In(stream.Signature(BLOCK))  # from the dispatcher
    outcomes: Out(stream.Signature(2))  # the status of each, in order
    memory: Out(READER)  # to a bank
    exchange: Out(EXCHANGE)  # towards the link

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.waiting = waiting = SkidBuffer(stream.Signature(BLOCK))
        m.submodules.buffer = buffer = ReadBuffer(PIECE, _write_header)
        m.submodules.slots = slots = Slots(1)
        wiring.connect(m, wiring.flipped(self.blocks), waiting.i)
        wiring.connect(m, buffer.packets, wiring.flipped(self.exchange.requests))

        block, slot = Signal(BLOCK), Signal(SLOT_BITS)
        busy, chained = Signal(), Signal()
        ar, r = self.memory.ar, self.memory.r
        to_boundary = smaller(m, ~block.destination[:4], ~block.source[:PAGE_LINE_BITS])
        beats = smaller(m, block.lines, to_boundary)[:4]
        last = block.lines == beats
        issues = wire(m, "issues", busy & buffer.room & ~ar.valid)
        with m.If(moves(waiting.o)):
            m.d.sync += [
                block.eq(waiting.o.payload),
                slot.eq(slots.next),
                busy.eq(1),
                chained.eq(0),
            ]
        with m.If(issues):
            m.d.sync += [
                ar.valid.eq(1),
                ar.payload.addr.eq(block.source << FULL_SIZE),
                ar.payload.len.eq(beats),
                ar.payload.size.eq(FULL_SIZE),
                ar.payload.burst.eq(Burst.INCR),
                block.source.eq(block.source + beats + 1),
                block.destination.eq(block.destination + beats + 1),
                block.lines.eq(block.lines - beats - 1),
                busy.eq(~last),
                chained.eq(1),
            ]
        with m.Elif(ar.ready):
            m.d.sync += ar.valid.eq(0)

        worst = Signal(2)
        with m.If(r.valid):
            m.d.sync += worst.eq(Mux(r.payload.last, 0, buffer.status))
        responses = self.exchange.responses
        response = HEADER(responses.payload.data)
        m.d.comb += [
            waiting.o.ready.eq(~busy & slots.free),
            slots.take.eq(moves(waiting.o)),
            buffer.book.eq(issues),
            buffer.beats.eq(beats),
            buffer.note.destination.eq(block.destination),
            buffer.note.beats.eq(beats),
            buffer.note.chained.eq(chained),
            buffer.note.last.eq(last),
            buffer.note.slot.eq(slot),
            r.ready.eq(1),
            buffer.beat.eq(r.valid),
            buffer.flit.eq(r.payload.data),
            buffer.outcome.eq(r.valid & r.payload.last),
            buffer.status.eq(worst | as_status(r.payload.resp)),
            responses.ready.eq(1),
            slots.finish.eq(responses.valid),
            slots.finished.eq(response.tag),
            slots.status.eq(response.status),
            self.outcomes.valid.eq(slots.retired.valid),
            self.outcomes.payload.eq(slots.retired.payload.status),
            slots.retired.ready.eq(self.outcomes.ready),
        ]
        return m
