"""From AXI's write beats to write and atomic requests (P5, X3)."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...axi import ID_BITS, WRITE_BEAT, Status
from ...dimensions import FLIT_BITS, FLIT_BYTES
from ...lib.gates import only_bytes, wire
from ...lib.queue import Queue
from ...lib.shaping import kept
from ...lib.states import States
from ...lib.streams import moves
from ..format import ALL_BYTES, FULL_SIZE, HEADER, MAX_BEATS, MAX_BEATS_WITH_ENABLES, PACKETS, Kind
from .replies import TAG
from .slots import SLOT_BITS
from .splitter import piece_layout

WRITE_CONTEXT = data.StructLayout(
    {"id": ID_BITS, "slot": SLOT_BITS, "atomic": 1, "operation": 4, "returns_data": 1}
)
PIECE = piece_layout(WRITE_CONTEXT)


class Packer(wiring.Component):
    """Makes each burst a chain. A packet is offered once all its beats are here, and has no gap.

    So a manager that pauses holds up no link, and a packet has a BE flit only if it needs one. A
    piece is cut again where that flit could not cover it.
    """

    pieces: In(stream.Signature(PIECE))  # from the `Splitter` of AW
    w: In(stream.Signature(WRITE_BEAT))  # their beats
    hold: In(1)  # no beat is taken
    requests: Out(PACKETS)  # writes and atomics
    burst_waits: Out(1)  # from a burst's last beat until its last header has gone
    wants_slot: Out(1)  # an atomic that returns data waits for a read slot
    id: Out(ID_BITS)  # that atomic's
    slot_granted: In(1)  # pulse: it has one
    read_slot: In(SLOT_BITS)  # that slot

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # One packet is collected while another is sent.
        m.submodules.beats = beats = Queue(FLIT_BITS, 4 * MAX_BEATS)

        # The beat last taken, described as a piece of its own. `cover` holds its strobes.
        beat = Signal(PIECE)
        beat_valid, partial, ends_piece = Signal(), Signal(), Signal()
        # The packet so far.
        packet = Signal(PIECE)
        enables = Signal(data.ArrayLayout(FLIT_BYTES, MAX_BEATS_WITH_ENABLES))
        count = Signal(4)
        closed, has_enables = Signal(), Signal()

        too_late_for_enables = count[-1] & partial
        absorbs = wire(m, "absorbs", beat_valid & ~closed & ~too_late_for_enables)
        stuck = kept(m, "stuck", beat_valid & (closed | too_late_for_enables))
        m.d.comb += self.w.ready.eq(self.pieces.valid & ~self.hold & ~stuck)
        with m.If(~stuck):
            m.d.sync += beat_valid.eq(moves(self.w))
        self._take_beat(m, beats, beat, partial, ends_piece)

        with m.If(absorbs):
            enables_full = (has_enables | partial) & (count == MAX_BEATS_WITH_ENABLES - 1)
            with m.If(count == 0):
                m.d.sync += [packet.eq(beat), enables.eq(0)]
            for place, strobes in enumerate(enables):
                with m.If(count == place):
                    m.d.sync += strobes.eq(beat.cover)
            m.d.sync += [
                packet.beats.eq(count),
                packet.last.eq(beat.last),
                count.eq(count + 1),
                has_enables.eq(has_enables | partial),
                closed.eq(ends_piece | enables_full),
                self.wants_slot.eq(beat.last & beat.context.returns_data),
            ]
        with m.Elif(beat_valid & ~closed):
            m.d.sync += closed.eq(1)
        with m.If(self.slot_granted):
            m.d.sync += self.wants_slot.eq(0)

        with m.If(self._send(m, beats.head, packet, enables, closed, has_enables)):
            m.d.sync += [closed.eq(0), count.eq(0), has_enables.eq(0)]
        m.d.comb += [
            self.burst_waits.eq((beat_valid & beat.last) | (closed & packet.last)),
            self.id.eq(packet.context.id),
        ]
        return m

    def _take_beat(
        self, m: Module, beats: Queue, beat: data.View, partial: Signal, ends_piece: Signal
    ) -> None:
        piece, w = self.pieces.payload, self.w.payload
        index = Signal(4)
        first = Signal(init=1)
        cover = wire(m, "cover", Mux(first, piece.cover, ALL_BYTES))
        ends = kept(m, "ends", index == piece.beats)
        m.d.comb += [
            self.pieces.ready.eq(moves(self.w) & ends),
            beats.push.eq(moves(self.w)),
            beats.entry.eq(only_bytes(w.data, wire(m, "sent", Mux(piece.refused, 0, w.strb)))),
        ]
        with m.If(moves(self.w)):
            m.d.sync += [
                beat.eq(piece),
                beat.address[:FULL_SIZE].eq(Mux(first, piece.address, 0)),
                beat.address[FULL_SIZE:8].eq(piece.address[FULL_SIZE:8] + index),
                beat.cover.eq(w.strb & cover),
                beat.last.eq(piece.last & ends),
                partial.eq((cover & ~w.strb).any() & ~piece.context.atomic),
                ends_piece.eq(ends),
                index.eq(Mux(ends, 0, index + 1)),
                first.eq(ends),
            ]

    def _send(
        self,
        m: Module,
        beats: stream.Interface,
        packet: data.View,
        enables: data.View,
        closed: Signal,
        has_enables: Signal,
    ) -> Value:
        """Returns when the packet's description is no longer needed."""
        out, context = self.requests, packet.context
        header, tag = Signal(HEADER), Signal(TAG)
        chained = Signal()
        with m.If(self.slot_granted):
            m.d.sync += tag.read_slot.eq(self.read_slot)
        m.d.comb += [
            tag.reads.eq(context.returns_data),
            tag.write_slot.eq(context.slot),
            tag.writes.eq(1),
            header.tag.eq(tag),
            header.address.eq(packet.address),
            header.size.eq(packet.size),
            header.beats.eq(packet.beats),
            header.be.eq(has_enables),
            header.chained.eq(chained),
            header.status.eq(Mux(packet.refused, Status.SLVERR, Status.OKAY)),
        ]
        with m.If(context.atomic):
            m.d.comb += [header.kind.eq(Kind.ATOMIC), header.operation.eq(context.operation)]
        with m.Else():
            m.d.comb += header.kind.eq(Mux(packet.last, Kind.WRITE, Kind.POSTED))

        state = States(m, "HEADER", "ENABLES", "DATA")
        in_enables, in_data = state["ENABLES"], state["DATA"]
        beats_left, last = Signal(4), Signal()
        offers_header = closed & ~self.wants_slot & ~in_data
        data_is_next = offers_header & ~(has_enables & ~in_enables)
        done = out.ready & kept(m, "data_is_next", data_is_next)
        m.d.comb += [
            # A packet's beats are in the queue before its header is offered.
            out.valid.eq(in_data | offers_header),
            out.payload.data.eq(Mux(in_data, beats.payload, Mux(in_enables, enables, header))),
            out.payload.last.eq(last),
            beats.ready.eq(out.ready & in_data),
        ]
        with state.during("HEADER"), m.If(moves(out) & has_enables):
            state.go("ENABLES")
        with m.If(done):
            state.go("DATA")
            m.d.sync += [
                beats_left.eq(packet.beats),
                last.eq(packet.beats == 0),
                chained.eq(~packet.last),
            ]
        with state.during("DATA"), m.If(out.ready):
            m.d.sync += [beats_left.eq(beats_left - 1), last.eq(beats_left == 1)]
            with m.If(last):
                state.go("HEADER")
        return done
