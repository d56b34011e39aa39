"""AXI4-Stream frames of any length, cut into packets (section 7 of the protocol)."""

from amaranth import Cat, Const, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import FLIT_BITS, FLIT_BYTES
from ..lib.gates import at_least, select, wire
from ..lib.pipeline import count_ones, pick_last
from ..lib.shaping import kept, rotate_down
from ..lib.timer import Timer
from .flit import frame_beat
from .replay_buffer import packet_writer

SEGMENT_FLITS = 16
# A narrow source that pauses for this many cycles has part of a flit sent.
PATIENCE_CYCLES = 32


def _flit_keeps(keep: Value) -> list[Value]:
    return [keep[at : at + FLIT_BYTES] for at in range(0, len(keep), FLIT_BYTES)]


class Packer(wiring.Component):
    """Gathers beats into words of flits, with 0 in each byte that is not kept. Latency: 1 cycle."""

    def __init__(self, width: int) -> None:
        self._width = width
        super().__init__(
            {
                "beat": In(frame_beat(width)),  # the first of a flit goes lowest
                "taken": In(1),  # `beat` counts
                "hold": In(1),  # keeps `word` as it is
                "word": Out(frame_beat(max(width, FLIT_BITS))),  # ends at `last`, or a long pause
                "ends": Out(1),  # `word` will be new in the next cycle
                "whole": Out(1),  # every byte of `word` is kept, and the frame goes on
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        beat, slots = self.beat, len(self.word.data) // self._width
        slot = Signal(range(slots))
        overdue = Signal()
        if slots > 1:
            pause = Timer(m, "pause", PATIENCE_CYCLES, restart=self.taken | (slot == 0))
            m.d.sync += overdue.eq(pause.expired & ~self.taken & ~overdue & (slot != 0))

        m.d.comb += self.ends.eq(Mux(self.taken, beat.last | (slot == slots - 1), overdue))
        with m.If(self.ends):
            m.d.sync += slot.eq(0)
        with m.Elif(self.taken):
            m.d.sync += slot.eq(slot + 1)
        whole_so_far = (slot == 0) | self.whole
        with m.If(self.taken | overdue):
            m.d.sync += self.whole.eq(self.taken & whole_so_far & beat.keep.all() & ~beat.last)

        # Slots that have yet to be filled are cleared in every cycle.
        contents = Signal.like(self.word, name="contents", reset_less=True)
        with m.If(~self.hold):
            m.d.sync += contents.last.eq(self.taken & beat.last)
        for byte in range(len(contents.keep)):
            own_slot, place = divmod(byte, len(beat.keep))
            is_kept = beat.keep[place] & (slot == own_slot) & (self.taken if slots > 1 else 1)
            with m.If(~at_least(slot, own_slot + 1) & ~self.hold):
                m.d.sync += [
                    contents.keep[byte].eq(is_kept),
                    contents.data.word_select(byte, 8).eq(
                        Mux(is_kept, beat.data.word_select(place, 8), 0)
                    ),
                ]
        m.d.comb += self.word.eq(contents)
        return m


class Cutter(wiring.Component):
    """Lays each word's flits into their slots, and says where packets end. Latency: 1 cycle.

    The latest flits are written again and again, since they may yet have to end a packet.
    """

    def __init__(self, pace: int) -> None:
        self._pace = pace
        super().__init__(
            {
                "word": In(frame_beat(FLIT_BITS * pace)),  # from the `Packer`
                "whole": In(1),  # the same
                "moving": In(pace),  # the flits of `word` to take now: all of them, or one
                "moves": In(1),  # there is one
                "finishes": In(1),  # none is left after them
                "hungry": In(1),  # ends the packet with what there is
                "writer": Out(packet_writer(pace, frames=True)),  # to the replay buffer
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pace, word, writer = self._pace, self.word, self.writer
        waiting, cuts, tail = Signal(), Signal(), Signal(pace)
        m.d.comb += [
            writer.advance.eq(waiting & (cuts | self.moves)),
            writer.commit.eq(waiting & cuts),
            writer.last.eq(Mux(cuts, tail, 0)),
        ]

        # Every 16th flit of a frame ends a packet, however the packets before it were cut (A1).
        words = Signal(range(SEGMENT_FLITS // pace))
        # The slot for a word's first flit, negated.
        turn = Signal(range(pace), init=pace - 1)
        flits = Signal.like(writer.data, reset_less=True)
        m.d.comb += writer.data.eq(flits)
        with m.If(self.moves):
            ends = wire(m, "ends", self.hungry | ~self.whole | words.all())
            count = wire(m, "count", count_ones(self.moving))
            final = self.moving & ~(self.moving >> 1)
            passed = pick_last(self.moving, [Const(slot + 1) for slot in range(pace)])
            m.d.sync += [
                flits.eq(rotate_down(m, word.data, turn, FLIT_BITS)),
                writer.store.eq(rotate_down(m, self.moving, turn, 1)),
                tail.eq(rotate_down(m, final, turn, 1)),
                waiting.eq(1),
                cuts.eq(ends),
                writer.flits.eq(count),
                writer.step.eq(_one_more_if(ends, count)),
                writer.length.eq(Mux(waiting & ~cuts, writer.length, 1) + count),
                writer.ending.keep.eq(pick_last(self.moving, _flit_keeps(word.keep))),
                writer.ending.last.eq(word.last & self.finishes),
                turn.eq(turn - Mux(self.finishes, passed, 0) - ends),
            ]
            with m.If(self.finishes):
                m.d.sync += words.eq(Mux(word.last, 0, words + 1))
        with m.Elif(cuts):
            m.d.sync += [waiting.eq(0), writer.store.eq(0)]
        with m.Elif(waiting & self.hungry):
            m.d.sync += [cuts.eq(1), writer.step.eq(pace + 1), turn.eq(turn - 1)]
        return m


def _one_more_if(more: Value, count: Value) -> Value:
    """As a table, since a carry chain is slower."""
    return Mux(more, select([Const(n + 1) for n in range(1 << len(count))], count), count)


class Segmenter(wiring.Component):
    """Writes frames into the replay buffer as packets. Latency: 2 cycles.

    A packet ends with its frame, at 16 flits, at a flit with any `keep` bit low, and whenever the
    link is about to run dry. So a first beat leaves at once, and packets grow under load.
    """

    def __init__(self, width: int = FLIT_BITS) -> None:
        self._width, self._pace = width, max(width // FLIT_BITS, 1)
        super().__init__(
            {
                "beats": In(stream.Signature(frame_beat(width))),  # `ready` is a register
                "writer": Out(packet_writer(self._pace, frames=True)),  # to the replay buffer
                "end_epoch": In(1),  # pulse: drops what is here, and the rest of the current frame
                "epoch_ended": Out(1),  # pulses when that is done, between frames
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        beats = self.beats
        ending, in_frame = Signal(), Signal()
        flush = self.end_epoch | ending
        taken = beats.valid & beats.ready
        stays_in_frame = Mux(taken, ~beats.payload.last, in_frame)
        m.d.comb += self.epoch_ended.eq(ending & ~in_frame)

        m.submodules.packer = packer = ResetInserter(flush)(Packer(self._width))
        m.submodules.cutter = cutter = ResetInserter(flush)(Cutter(self._pace))
        wiring.connect(m, cutter.writer, wiring.flipped(self.writer))
        m.d.comb += [
            packer.beat.eq(beats.payload),
            packer.taken.eq(taken),
            cutter.word.eq(packer.word),
            cutter.whole.eq(packer.whole),
        ]
        holes, goes_on = self._hand_over(m, packer, cutter, flush)
        may_take = Mux(flush, stays_in_frame, self.writer.room & ~goes_on)
        m.d.sync += [
            in_frame.eq(stays_in_frame),
            ending.eq(self.end_epoch | (ending & in_frame)),
            beats.ready.eq(kept(m, "may_take", may_take) & ~holes),
        ]

        # A link that waits for its window would gain nothing by short packets, and they would stay
        # short. So a source that has been held back fills its packets, until it pauses.
        congested = Signal()
        m.d.sync += [
            congested.eq(beats.valid & ~self.writer.drained & (congested | ~self.writer.room)),
            cutter.hungry.eq(self.writer.dry & ~congested),
        ]
        return m

    def _hand_over(
        self, m: Module, packer: Packer, cutter: Cutter, flush: Value
    ) -> tuple[Value, Value]:
        """Returns whether the packer has to hold the beat that is being taken, or the one it has.

        Only a packet's last flit can lack bytes. A word with another such flit goes flit by flit.
        """
        is_taken = wire(m, "is_taken", packer.ends & ~flush)
        if self._pace == 1:
            m.d.sync += cutter.moves.eq(is_taken)
            m.d.comb += [cutter.moving.eq(1), cutter.finishes.eq(1)]
            return Const(0), Const(0)

        beat = self.beats.payload
        keeps = _flit_keeps(beat.keep)
        full = kept(m, "full", Cat(keep.all() for keep in keeps[:-1]))
        used = kept(m, "used", Cat(keep.any() for keep in keeps[1:]))
        present = Cat(1, (~beat.last | used[at:].any() for at in range(len(used))))
        holes = kept(m, "holes", Mux(is_taken, ~full & Mux(beat.last, used, -1), 0)[: len(used)])

        left, holds, waits = Signal(self._pace), Signal(), Signal()
        goes_on = wire(m, "goes_on", holds & (waits | (left & cutter.moving << 2).any()) & ~flush)
        m.d.comb += [packer.hold.eq(holds), cutter.finishes.eq(~holds)]
        m.d.sync += [
            waits.eq(holes.any()),
            holds.eq(holes.any() | goes_on),
            cutter.moves.eq(kept(m, "may_move", is_taken | (holds & ~flush)) & ~holes.any()),
        ]
        with m.If(holds):
            m.d.sync += cutter.moving.eq(Mux(waits, 1, cutter.moving << 1))
        with m.Else():
            m.d.sync += [cutter.moving.eq(present), left.eq(present)]
        return holes.any(), goes_on
