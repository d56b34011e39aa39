"""AXI4-Stream frames, joined from the packets of a receive buffer (section 7 of the protocol)."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..dimensions import FLIT_BITS, FLIT_BYTES
from ..lib.gates import at_least, select, wire
from ..lib.pipeline import held
from ..lib.shaping import kept, rotate_down
from .flit import ENDING, LENGTH_BITS, frame_beat
from .packet_list import payload_source

ALL_KEPT = (1 << FLIT_BYTES) - 1


class Unpacker(wiring.Component):
    """Gives a flit as narrower beats, up to its last kept byte and at least one. No latency."""

    def __init__(self, width: int) -> None:
        self._width = width
        super().__init__(
            {
                "flits": In(stream.Signature(frame_beat(FLIT_BITS, delivered=True))),  # of frames
                "beats": Out(stream.Signature(frame_beat(width, delivered=True))),  # lowest first
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        flit, beats, width = self.flits.payload, self.beats, self._width
        slots = range(FLIT_BITS // width)
        slot = Signal(slots)
        keeps = [flit.keep.word_select(at, width // 8) for at in slots]
        ends_flit = wire(
            m, "ends_flit", ~select([Cat(keeps[at + 1 :]).any() for at in slots], slot)
        )
        m.d.comb += [
            beats.valid.eq(self.flits.valid),
            beats.payload.data.eq(select([flit.data.word_select(at, width) for at in slots], slot)),
            beats.payload.keep.eq(select(keeps, slot)),
            beats.payload.last.eq(flit.last & ends_flit),
            beats.payload.new_epoch.eq(flit.new_epoch & (slot == 0)),
            beats.payload.cut_short.eq(flit.cut_short),
            self.flits.ready.eq(beats.ready & ends_flit),
        ]
        with m.If(beats.valid & beats.ready):
            m.d.sync += slot.eq(Mux(ends_flit, 0, slot + 1))
        return m


class Reassembler(wiring.Component):
    """Joins packets into frames, a beat a cycle. Latency: 2 cycles, or 4 or 5 with wider beats.

    A beat is given when it is full or ends its frame. A frame that the end of an epoch cut short is
    closed, when the next epoch's first packet comes, by a beat with `cut_short`, `last` and no
    `keep`. Its flits that had not filled a beat are dropped.
    """

    def __init__(self, width: int, row_bits: int) -> None:
        self._width = width
        self._pace = pace = max(width // FLIT_BITS, 1)
        self._slot_bits = slot_bits = exact_log2(pace)
        # The part of a packet that falls into one beat, at the places from `low` to `high`.
        self._part = data.StructLayout(
            {
                "valid": 1,
                "address": row_bits + slot_bits,  # of the flit that is, or would be, at place 0
                "low": slot_bits,
                "high": slot_bits,  # in the packet's last beat; the others are full
                "further": LENGTH_BITS - 1 - slot_bits,  # beats after this one
                "ending": ENDING,
                "new_epoch": 1,
                "closes": 1,  # a frame that was cut short has to be closed first
            }
        )
        super().__init__(
            {
                "source": In(payload_source(row_bits, pace)),  # as a `Segmenter` made them
                "beats": Out(stream.Signature(frame_beat(width, delivered=True))),  # joined
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        out = self.beats
        if self._width < FLIT_BITS:
            m.submodules.unpacker = unpacker = Unpacker(self._width)
            wiring.connect(m, unpacker.beats, wiring.flipped(self.beats))
            out = unpacker.flits
        advance = kept(m, "advance", out.ready | ~out.valid)
        # The same again, from a register of its own. Synthesis would otherwise derive the other
        # enables from `advance`, which has to reach too many places to come in time for that.
        is_free = Signal(init=1)
        moves = out.ready | is_free

        part, is_final = Signal(self._part), Signal()
        needs_packet = Signal(init=1)
        take = kept(m, "take", moves & needs_packet)
        planned = self._plan(m, take)
        # The row in which each slot has its flit of this part.
        rows = self.source.rows
        with m.If(take):
            m.d.sync += [part.valid.eq(planned.valid), part.closes.eq(0)]
            with m.If(planned.valid):
                m.d.sync += [
                    part.eq(planned),
                    is_final.eq(planned.further == 0),
                    needs_packet.eq((planned.further == 0) & ~planned.closes),
                ]
                for slot, row in enumerate(rows):
                    last_address = planned.address + (self._pace - 1 - slot)
                    m.d.sync += row.eq(last_address[self._slot_bits :])
        with m.Elif(advance & part.closes):
            m.d.sync += [part.closes.eq(0), needs_packet.eq(is_final)]
        with m.Elif(advance):
            m.d.sync += [
                *(row.eq(row + 1) for row in rows),
                part.further.eq(part.further - 1),
                Cat(is_final, needs_packet).eq(Mux(part.further == 1, -1, 0)),
                Cat(part.low, part.new_epoch).eq(0),
            ]

        m.d.comb += self.source.fetch.eq(advance)
        is_due = self._give(m, out, part, is_final, (advance, moves))
        with m.If(advance):
            m.d.sync += [out.valid.eq(is_due), is_free.eq(~is_due)]
        return m

    def _plan(self, m: Module, take: Value) -> data.View:
        """Returns the first part of the next packet. A wide one is worked out in two stages."""
        packets, slot_bits = self.source.packets, self._slot_bits
        m.d.comb += packets.ready.eq(take)

        wait = int(self._pace > 1)
        packet = held(m, "packet", packets.payload, take, wait)
        valid = held(m, "has_packet", packets.valid, take, wait, reset=True)
        # The flits of the frame that wait for their beat to fill, and whether any beat has gone.
        filled, in_frame = Signal(slot_bits), Signal()
        low = wire(m, "low", Mux(packet.new_epoch, 0, filled)[:slot_bits])
        last_place = wire(m, "last_place", low + packet.further)
        fills_beat = select([at_least(packet.further, n) for n in reversed(range(self._pace))], low)
        first = Signal(self._part)
        m.d.comb += [
            first.valid.eq(valid),
            first.address.eq(packet.start - low),
            first.low.eq(low),
            first.high.eq(last_place),
            first.further.eq(last_place[slot_bits:]),
            first.ending.eq(packet.ending),
            first.new_epoch.eq(packet.new_epoch),
            first.closes.eq(packet.new_epoch & in_frame),
        ]
        with m.If(take & valid):
            m.d.sync += [
                filled.eq(Mux(packet.ending.last, 0, first.high + 1)),
                in_frame.eq(~packet.ending.last & (fills_beat | (in_frame & ~packet.new_epoch))),
            ]
        return held(m, "planned", first, take, wait, reset=True)

    def _give(
        self,
        m: Module,
        out: stream.Interface,
        part: data.View,
        is_final: Signal,
        enables: tuple[Signal, Value],
    ) -> Value:
        """Returns whether the next beat is one to offer."""
        pace, (advance, moves) = self._pace, enables
        # All but `data`, while the RAMs are read.
        beat = Signal.like(out.payload, name="beat")
        new_epoch = Signal()
        changes, is_empty = Signal(pace), Signal(pace)
        turn = Signal(self._slot_bits)
        ends_frame = is_final & part.ending.last
        fills = ends_frame | ~is_final | at_least(part.high, pace - 1)
        is_due = part.valid & (part.closes | fills)
        with m.If(advance):
            m.d.sync += [
                turn.eq(part.address),
                beat.last.eq(part.closes | ends_frame),
                beat.cut_short.eq(part.closes),
                beat.new_epoch.eq((part.new_epoch | new_epoch) & ~part.closes),
            ]
            with m.If(part.valid & ~part.closes):
                m.d.sync += new_epoch.eq((part.new_epoch | new_epoch) & ~fills)
            for place in range(pace):
                empty = part.closes | (is_final & ~at_least(part.high, place))
                keep = Mux(is_final & (part.high == place), part.ending.keep, ALL_KEPT)
                m.d.sync += [
                    changes[place].eq(part.valid & ~at_least(part.low, place + 1)),
                    is_empty[place].eq(part.valid & empty),
                    beat.keep.word_select(place, FLIT_BYTES).eq(Mux(empty, 0, keep)),
                ]
        if pace == 1:
            m.d.comb += [out.payload.eq(beat), out.payload.data.eq(self.source.flits)]
            return is_due

        # A RAM's output comes too late to pass through a wider multiplexer.
        wait = int(pace > 2)
        flits, beat, turn, changes, is_empty = (
            held(m, "read", it, advance, wait)
            for it in (self.source.flits, beat, turn, changes, is_empty)
        )
        flits = rotate_down(m, flits, turn, FLIT_BITS)
        gathered = Signal.like(beat, name="gathered", reset_less=True)
        with m.If(advance):
            m.d.sync += [gathered[it].eq(beat[it]) for it in ("last", "new_epoch", "cut_short")]
        for place in range(pace):
            flit = gathered.data.word_select(place, FLIT_BITS)
            keep = gathered.keep.word_select(place, FLIT_BYTES)
            with m.If(kept(m, f"loads_{place}", moves & changes[place])):
                m.d.sync += [
                    flit.eq(flits.word_select(place, FLIT_BITS)),
                    keep.eq(beat.keep.word_select(place, FLIT_BYTES)),
                ]
            with m.If(kept(m, f"clears_{place}", moves & is_empty[place])):
                m.d.sync += flit.eq(0)
        m.d.comb += out.payload.eq(gathered)
        return held(m, "is_due", is_due, advance, 1 + wait, reset=True)
