"""AXI4-Stream frames of any length, carried as a series of packets (section 7 of the protocol)."""

from amaranth import Module, Mux, ResetInserter, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from ..dimensions import FLIT_BITS
from ..lib.gates import only_bytes
from .flit import BEAT, DELIVERED_BEAT

KEEP_BITS = FLIT_BITS // 8
ALL_KEPT = (1 << KEEP_BITS) - 1
SEGMENT_BEATS = 16

FRAME_BEAT = data.StructLayout({"data": FLIT_BITS, "keep": KEEP_BITS, "last": 1})
DELIVERED_FRAME_BEAT = data.StructLayout({**FRAME_BEAT.members, "new_epoch": 1, "cut_short": 1})

# A packet's transaction field: `keep` and `last` of its final beat. The others are whole.
ENDING = data.StructLayout({"keep": KEEP_BITS, "last": 1})
SEGMENT = data.StructLayout({"ending": ENDING, "beats": range(SEGMENT_BEATS + 1)})


class Segmenter(wiring.Component):
    """Cuts frames into packets, at 16 beats, at a beat with any `keep` bit low, and at a pause."""

    frames: In(stream.Signature(FRAME_BEAT))  # bytes that are not kept are sent as 0
    packets: Out(stream.Signature(BEAT))  # each has a header, and 1 to 16 beats of one frame
    link_epoch_ended: In(1)  # pulse: drops what is queued, and the rest of the current frame
    epoch_ended: Out(1)  # pulses when that is done, between frames

    def elaborate(self, platform: object) -> Module:
        m = Module()
        frames, packets = self.frames, self.packets
        ending = Signal()
        flush = self.link_epoch_ended | ending
        # One segment fills while the one before it leaves.
        beats = SyncFIFO(width=FLIT_BITS, depth=2 * SEGMENT_BEATS)
        segments = SyncFIFO(width=SEGMENT.size, depth=4)
        m.submodules.beats = ResetInserter(flush)(beats)
        m.submodules.segments = ResetInserter(flush)(segments)

        in_frame = Signal()
        gathered = Signal(range(SEGMENT_BEATS))
        segment = SEGMENT(segments.w_data)
        taken = frames.valid & frames.ready
        m.d.comb += [
            frames.ready.eq(Mux(ending, in_frame, beats.w_rdy & segments.w_rdy)),
            beats.w_data.eq(only_bytes(frames.payload.data, frames.payload.keep)),
            beats.w_en.eq(taken),
            segment.beats.eq(gathered + frames.valid),
        ]
        with m.If(frames.valid):
            partial = frames.payload.keep != ALL_KEPT
            full = gathered == SEGMENT_BEATS - 1
            m.d.comb += [
                segment.ending.keep.eq(frames.payload.keep),
                segment.ending.last.eq(frames.payload.last),
                segments.w_en.eq(frames.ready & (frames.payload.last | partial | full)),
            ]
        with m.Else():
            # A source that pauses must not leave its data waiting here while the link is free.
            m.d.comb += [
                segment.ending.keep.eq(ALL_KEPT),
                segments.w_en.eq(gathered.any() & ~segments.r_rdy),
            ]
        with m.If(taken):
            m.d.sync += [in_frame.eq(~frames.payload.last), gathered.eq(gathered + 1)]
        with m.If(segments.w_en | flush):
            m.d.sync += gathered.eq(0)

        m.d.comb += self.epoch_ended.eq(ending & ~in_frame)
        m.d.sync += ending.eq(self.link_epoch_ended | (ending & in_frame))

        sent = Signal(range(SEGMENT_BEATS + 1))
        leaving = SEGMENT(segments.r_data)
        handed_over = packets.valid & packets.ready
        m.d.comb += [
            packets.valid.eq(segments.r_rdy),
            packets.payload.data.eq(Mux(sent == 0, leaving.ending, beats.r_data)),
            packets.payload.last.eq(sent == leaving.beats),
            beats.r_en.eq(handed_over & (sent != 0)),
            segments.r_en.eq(handed_over & packets.payload.last),
        ]
        with m.If(segments.r_en):
            m.d.sync += sent.eq(0)
        with m.Elif(handed_over):
            m.d.sync += sent.eq(sent + 1)
        return m


class Reassembler(wiring.Component):
    """Joins packets into frames, with no latency. Each packet's header costs a cycle.

    A frame that the end of an epoch cut short is closed, when the next epoch's first packet comes,
    by a beat with `cut_short`, `last` and no `keep`.
    """

    packets: In(stream.Signature(DELIVERED_BEAT))  # as a `Segmenter` made them
    frames: Out(stream.Signature(DELIVERED_FRAME_BEAT))  # as that was given them

    def elaborate(self, platform: object) -> Module:
        m = Module()
        packets, frames = self.packets, self.frames
        ending = Signal(ENDING)
        in_payload = Signal()
        in_frame = Signal()
        new_epoch = Signal()

        m.d.comb += frames.payload.data.eq(packets.payload.data)
        with m.If(in_payload):
            m.d.comb += [
                frames.valid.eq(packets.valid),
                packets.ready.eq(frames.ready),
                frames.payload.keep.eq(Mux(packets.payload.last, ending.keep, ALL_KEPT)),
                frames.payload.last.eq(packets.payload.last & ending.last),
                frames.payload.new_epoch.eq(new_epoch),
            ]
            with m.If(packets.valid & frames.ready):
                m.d.sync += new_epoch.eq(0)
        with m.Elif(packets.valid & packets.payload.new_epoch & in_frame):
            closing = frames.valid, frames.payload.last, frames.payload.cut_short
            m.d.comb += [signal.eq(1) for signal in closing]
        with m.Elif(packets.valid):
            m.d.comb += packets.ready.eq(1)
            m.d.sync += [
                ending.eq(packets.payload.data),
                new_epoch.eq(new_epoch | packets.payload.new_epoch),
            ]

        with m.If(packets.valid & packets.ready):
            m.d.sync += in_payload.eq(~packets.payload.last)
        with m.If(frames.valid & frames.ready):
            m.d.sync += in_frame.eq(~frames.payload.last)
        return m
