"""From responses to AXI's R and B channels."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...axi import ID_BITS, READ_BEAT, WRITE_RESPONSE
from ...dimensions import FLIT_BITS
from ...lib.interfaces import connect_common
from ...lib.ram import block_ram
from ...lib.streams import at_header
from ..format import HEADER, MAX_BEATS, PACKETS
from .slots import SLOT_BITS, SLOTS, Slots

# A request's tag names the slots that its response finishes. An atomic may have both.
TAG = data.StructLayout({"read_slot": SLOT_BITS, "reads": 1, "write_slot": SLOT_BITS, "writes": 1})
READ_NOTE = data.StructLayout({"id": ID_BITS, "beats": 4, "last": 1})


def _booking(note: object) -> wiring.Signature:
    """The members of `Slots` by which one is taken."""
    return wiring.Signature(
        {"free": In(1), "next": In(SLOT_BITS), "take": Out(1), "note": Out(note)}
    )


READ_BOOKING = _booking(READ_NOTE)
WRITE_BOOKING = _booking(ID_BITS)


class Replies(wiring.Component):
    """Puts responses in the order of their bookings. Latency to R: 5 cycles from the last flit."""

    reads: In(READ_BOOKING)  # a slot for each read request
    writes: In(WRITE_BOOKING)  # a slot for each write burst
    responses: In(PACKETS)  # always ready, since what is booked has room (V4)
    r: Out(stream.Signature(READ_BEAT))  # a failed read gives zeros
    b: Out(stream.Signature(WRITE_RESPONSE))  # one for each write burst

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.read_slots = read_slots = Slots(READ_NOTE)
        m.submodules.write_slots = write_slots = Slots(ID_BITS)
        m.submodules.read_data = read_data = block_ram(FLIT_BITS, SLOTS * MAX_BEATS)

        responses = self.responses
        first = at_header(m, responses)
        tag, status, beat = Signal(TAG), Signal(2), Signal(4)
        ended = Signal()
        header = HEADER(responses.payload.data)
        m.d.sync += ended.eq(responses.valid & responses.payload.last)
        with m.If(responses.valid & first):
            m.d.sync += [tag.eq(header.tag), status.eq(header.status), beat.eq(0)]
        with m.Elif(responses.valid):
            m.d.sync += beat.eq(beat + 1)
        write = read_data.write_port()
        m.d.comb += [
            responses.ready.eq(1),
            write.addr.eq(Cat(beat, tag.read_slot)),
            write.data.eq(responses.payload.data),
            write.en.eq(responses.valid & ~first & tag.reads),
        ]
        for slots, booking, named, slot in (
            (read_slots, self.reads, tag.reads, tag.read_slot),
            (write_slots, self.writes, tag.writes, tag.write_slot),
        ):
            connect_common(m, wiring.flipped(booking), slots)
            m.d.comb += [
                slots.finish.eq(ended & named),
                slots.finished.eq(slot),
                slots.status.eq(status),
            ]

        written = write_slots.retired
        m.d.comb += [
            self.b.valid.eq(written.valid),
            self.b.payload.id.eq(written.payload.note),
            self.b.payload.resp.eq(written.payload.status),
            written.ready.eq(self.b.ready),
        ]
        self._give_beats(m, read_slots.retired, read_data.read_port())
        return m

    def _give_beats(self, m: Module, piece: stream.Interface, read: wiring.PureInterface) -> None:
        r, note = self.r, piece.payload.note
        beat = Signal(4)
        ends_piece = beat == note.beats
        advances = r.ready | ~r.valid
        has_data = Signal()
        m.d.comb += [
            read.addr.eq(Cat(beat, piece.payload.slot)),
            read.en.eq(advances),
            piece.ready.eq(advances & ends_piece),
            r.payload.data.eq(Mux(has_data, read.data, 0)),
        ]
        with m.If(advances):
            m.d.sync += [
                r.valid.eq(piece.valid),
                r.payload.id.eq(note.id),
                r.payload.resp.eq(piece.payload.status),
                r.payload.last.eq(note.last & ends_piece),
                has_data.eq(piece.valid & ~piece.payload.status[1]),
            ]
            with m.If(piece.valid):
                m.d.sync += beat.eq(Mux(ends_piece, 0, beat + 1))
