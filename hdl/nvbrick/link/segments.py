"""AXI4-Stream frames of any length, carried as a series of packets (section 7 of the protocol)."""

from amaranth import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import FLIT_BITS
from ..lib.gates import at_least, select
from ..lib.queue import Queue
from ..lib.timer import Timer
from .flit import BEAT, DELIVERED_BEAT, TRANSACTION_BITS

KEEP_BITS = FLIT_BITS // 8
ALL_KEPT = (1 << KEEP_BITS) - 1
SEGMENT_BEATS = 16
# One segment fills while the one before it leaves. Some more come before `ready` has fallen.
QUEUED_BEATS, QUEUED_SEGMENTS = 28, 4
# A narrow source that pauses for this many cycles has part of a flit sent.
PATIENCE_CYCLES = 32

# A packet's transaction field: `keep` and `last` of its final beat. The others are whole.
ENDING = data.StructLayout({"keep": KEEP_BITS, "last": 1})
SEGMENT = data.StructLayout({"ending": ENDING, "further_beats": range(SEGMENT_BEATS)})


def frame_beat(width: int, *, delivered: bool = False) -> data.StructLayout:
    marks = {"new_epoch": 1, "cut_short": 1} if delivered else {}
    return data.StructLayout({"data": width, "keep": width // 8, "last": 1, **marks})


class Packer(wiring.Component):
    """Gathers beats into flits, with 0 in each byte that is not kept. Latency: 1 cycle."""

    def __init__(self, width: int) -> None:
        self._width = width
        super().__init__(
            {
                "beat": In(frame_beat(width)),  # the first of a flit goes lowest
                "taken": In(1),  # `beat` counts
                "flit": Out(frame_beat(FLIT_BITS)),  # ends at `last`, or at a long pause
                "done": Out(1),  # pulse: `flit` is new
                "whole": Out(1),  # with `done`: every byte is kept, and the frame goes on
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        beat, slots = self.beat, FLIT_BITS // self._width
        slot = Signal(range(slots))
        overdue = Signal()
        if slots > 1:
            pause = Timer(m, "pause", PATIENCE_CYCLES, restart=self.taken | (slot == 0))
            m.d.sync += overdue.eq(pause.expired & ~self.taken & ~overdue & (slot != 0))

        ends = Mux(self.taken, beat.last | (slot == slots - 1), overdue)
        m.d.sync += self.done.eq(ends)
        with m.If(ends):
            m.d.sync += slot.eq(0)
        with m.Elif(self.taken):
            m.d.sync += slot.eq(slot + 1)
        whole_so_far = (slot == 0) | self.whole
        with m.If(self.taken | overdue):
            m.d.sync += self.whole.eq(self.taken & whole_so_far & beat.keep.all() & ~beat.last)

        # Slots that have yet to be filled are cleared in every cycle.
        contents = Signal(frame_beat(FLIT_BITS), reset_less=True)
        m.d.sync += contents.last.eq(self.taken & beat.last)
        for byte in range(KEEP_BITS):
            own_slot, place = divmod(byte, len(beat.keep))
            kept = beat.keep[place] & (slot == own_slot) & (self.taken if slots > 1 else 1)
            with m.If(~at_least(slot, own_slot + 1)):
                m.d.sync += [
                    contents.keep[byte].eq(kept),
                    contents.data.word_select(byte, 8).eq(
                        Mux(kept, beat.data.word_select(place, 8), 0)
                    ),
                ]
        m.d.comb += self.flit.eq(contents)
        return m


class Segmenter(wiring.Component):
    """Cuts frames into packets: at 16 flits, at one with any `keep` bit low, and at a pause."""

    def __init__(self, width: int = FLIT_BITS) -> None:
        self._width = width
        super().__init__(
            {
                "frames": In(stream.Signature(frame_beat(width))),  # `ready` is a register
                "packets": Out(stream.Signature(BEAT)),  # a header, and 1 to 16 flits of one frame
                "link_epoch_ended": In(1),  # pulse: drops what is queued, and the current frame
                "epoch_ended": Out(1),  # pulses when that is done, between frames
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        frames = self.frames
        ending, in_frame, room = Signal(), Signal(), Signal()
        flush = self.link_epoch_ended | ending
        taken = frames.valid & frames.ready
        stays_in_frame = Mux(taken, ~frames.payload.last, in_frame)
        m.d.comb += self.epoch_ended.eq(ending & ~in_frame)
        m.d.sync += [
            in_frame.eq(stays_in_frame),
            ending.eq(self.link_epoch_ended | (ending & in_frame)),
            frames.ready.eq(Mux(flush, stays_in_frame, room)),
        ]

        m.submodules.packer = packer = ResetInserter(flush)(Packer(self._width))
        m.submodules.beats = beats = ResetInserter(flush)(Queue(FLIT_BITS, 4 * SEGMENT_BEATS))
        m.submodules.segments = segments = ResetInserter(flush)(Queue(SEGMENT, 16))
        m.d.comb += [
            packer.beat.eq(frames.payload),
            packer.taken.eq(taken),
            beats.push.eq(packer.done),
            beats.entry.eq(packer.flit.data),
            room.eq(
                ~at_least(beats.level, QUEUED_BEATS) & ~at_least(segments.level, QUEUED_SEGMENTS)
            ),
        ]
        self._cut(m, packer, segments, flush)
        self._send(m, beats, segments, flush)
        return m

    def _cut(self, m: Module, packer: Packer, segments: Queue, flush: Signal) -> None:
        gathered = Signal(range(SEGMENT_BEATS))
        has_some, lacks_one, paused = Signal(), Signal(), Signal()
        segment = segments.entry
        m.d.sync += paused.eq(~self.frames.valid)
        with m.If(packer.done):
            m.d.comb += [
                segments.push.eq(~packer.whole | lacks_one),
                segment.ending.keep.eq(packer.flit.keep),
                segment.ending.last.eq(packer.flit.last),
                segment.further_beats.eq(gathered),
            ]
            m.d.sync += [
                gathered.eq(gathered + 1),
                has_some.eq(1),
                lacks_one.eq(gathered == SEGMENT_BEATS - 2),
            ]
        with m.Else():
            # A source that pauses must not leave its data waiting here while the link is free.
            m.d.comb += [
                segments.push.eq(has_some & paused & segments.empty),
                segment.ending.keep.eq(ALL_KEPT),
                segment.further_beats.eq(gathered - 1),
            ]
        with m.If(segments.push | flush):
            m.d.sync += [gathered.eq(0), has_some.eq(0), lacks_one.eq(0)]

    def _send(self, m: Module, beats: Queue, segments: Queue, flush: Signal) -> None:
        packets, leaving = self.packets, segments.head.payload
        in_payload = Signal()
        left = Signal.like(leaving.further_beats, name="left")
        m.d.comb += [
            packets.valid.eq(segments.head.valid),
            packets.payload.data.eq(beats.head.payload),
            beats.head.ready.eq(packets.ready & in_payload),
            segments.head.ready.eq(packets.ready & packets.payload.last),
        ]
        with m.If(~in_payload):
            m.d.comb += packets.payload.data[:TRANSACTION_BITS].eq(leaving.ending)
        with m.If(flush):
            m.d.sync += [in_payload.eq(0), packets.payload.last.eq(0)]
        with m.Elif(packets.valid & packets.ready):
            is_last = Mux(
                in_payload, (left == 1) & ~packets.payload.last, leaving.further_beats == 0
            )
            m.d.sync += [
                in_payload.eq(~packets.payload.last),
                left.eq(Mux(in_payload, left - 1, leaving.further_beats)),
                packets.payload.last.eq(is_last),
            ]


class Reassembler(wiring.Component):
    """Joins packets into frames, with no latency. Each packet's header costs a cycle.

    A flit gives beats of `width` bits up to its last kept byte, and at least one. A frame that the
    end of an epoch cut short is closed, when the next epoch's first packet comes, by a beat with
    `cut_short`, `last` and no `keep`.
    """

    def __init__(self, width: int = FLIT_BITS) -> None:
        self._width = width
        super().__init__(
            {
                "packets": In(stream.Signature(DELIVERED_BEAT)),  # as a `Segmenter` made them
                "frames": Out(stream.Signature(frame_beat(width, delivered=True))),  # joined
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        packets, frames, width = self.packets, self.frames, self._width
        slots = range(FLIT_BITS // width)
        slot, final_slot = Signal(slots), Signal(slots)
        ending, header = Signal(ENDING), ENDING(packets.payload.data[: ENDING.size])
        in_payload, closing, in_frame, new_epoch = Signal(), Signal(), Signal(), Signal()

        ends_packet = packets.payload.last & (slot == final_slot)
        ends_flit = ends_packet | (slot == slots[-1])
        keep = select([ending.keep.word_select(at, width // 8) for at in slots], slot)
        flit = packets.payload.data
        m.d.comb += [
            frames.payload.data.eq(select([flit.word_select(at, width) for at in slots], slot)),
            packets.ready.eq(Mux(in_payload, frames.ready & ~closing & ends_flit, 1)),
            frames.valid.eq(in_payload & packets.valid),
        ]
        with m.If(closing):
            m.d.comb += Cat(frames.payload.last, frames.payload.cut_short).eq(-1)
        with m.Elif(in_payload):
            m.d.comb += [
                frames.payload.keep.eq(Mux(packets.payload.last, keep, ALL_KEPT)),
                frames.payload.last.eq(ends_packet & ending.last),
                frames.payload.new_epoch.eq(new_epoch),
            ]

        with m.If(~in_payload):
            m.d.sync += [
                in_payload.eq(packets.valid & ~packets.payload.last),
                ending.eq(header),
                final_slot.eq(0),
            ]
            for at in slots[1:]:
                with m.If(header.keep.word_select(at, width // 8).any()):
                    m.d.sync += final_slot.eq(at)
            with m.If(packets.valid & packets.payload.new_epoch):
                m.d.sync += [new_epoch.eq(1), closing.eq(in_frame)]
        with m.Elif(packets.valid & frames.ready):
            m.d.sync += [closing.eq(0), in_frame.eq(~frames.payload.last)]
            with m.If(~closing):
                m.d.sync += [
                    new_epoch.eq(0),
                    in_payload.eq(~ends_packet),
                    slot.eq(Mux(ends_flit, 0, slot + 1)),
                ]
        return m
