"""The receiving half of the brick: from raw lanes to messages and descrambled flits."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import FLIT_BITS
from ..lib.gates import wire
from .aligner import Aligner
from .deskew import Deskew
from .keystream import Keystream
from .lanes import Lanes
from .message_reader import MessageReader
from .training import MESSAGE, VERSION

# This many descrambled zeros in one flit show the start. Any flit of the first frame will do.
START_BITS = 32


class Receiver(wiring.Component):
    """Finds the lanes by itself, hears frames (T3), and then finds the far end's start (T9).

    Latency of the slowest lane: 3 cycles.
    """

    def __init__(self, lanes: Lanes, max_skew: int) -> None:
        self._lanes = lanes
        self._deskew = Deskew(lanes, max_skew)
        super().__init__(
            {
                "phy_rx": In(lanes.word_bits),  # a raw word for each lane
                "armed": In(1),  # looks for the start; when it falls, so does `started`
                "heard": Out(1),  # pulses for each good frame, until `started`
                "message": Out(MESSAGE),  # of the latest frame
                "started": Out(1),  # the far end sends flits
                "flit": Out(FLIT_BITS),  # descrambled; valid during `started`
                "status": Out(lanes.status_layout),  # what has been found on the lanes
                "lead": Out(lanes.lead_layout),  # the bit times by which each lane is delayed
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes = self._lanes
        m.submodules.aligner = aligner = Aligner(lanes)
        m.submodules.deskew = deskew = self._deskew
        m.submodules.reader = reader = MessageReader(lanes)
        m.submodules.keystream = keystream = Keystream()

        m.d.comb += [
            aligner.phy_rx.eq(self.phy_rx),
            aligner.frozen.eq(self.started),
            aligner.steady.eq(self.armed),
            deskew.words.eq(aligner.words),
            deskew.sync.eq(aligner.sync),
            reader.word.eq(aligner.words[0]),
            reader.sync.eq(aligner.sync[0]),
            reader.inverted.eq(aligner.inverted[0]),
            self.message.eq(reader.message),
        ]
        for lane, lead in enumerate(self.lead):
            m.d.comb += lead.eq(Cat(~aligner.offsets[lane], deskew.delays[lane]))

        lanes_reversed = Signal()
        all_lanes_seen = Signal()
        m.d.sync += all_lanes_seen.eq(deskew.complete | (all_lanes_seen & ~reader.done))
        message = reader.message
        compatible = (message.version == VERSION) & (message.lanes == lanes.count)
        outer_lane = (message.lane == 0) | (message.lane == lanes.count - 1)
        m.d.sync += self.heard.eq(
            reader.valid & all_lanes_seen & compatible & outer_lane & ~self.started
        )
        with m.If(self.heard):
            m.d.sync += lanes_reversed.eq(message.lane != 0)

        # Only lane 0 is needed to see a mismatch, since with another lane count some may be dead.
        other_version, other_lanes = Signal(), Signal()
        with m.If(~aligner.locked[0]):
            m.d.sync += [other_version.eq(0), other_lanes.eq(0)]
        with m.Elif(reader.valid):
            m.d.sync += [
                other_version.eq(message.version != VERSION),
                other_lanes.eq(message.lanes != lanes.count),
            ]
        m.d.comb += [
            self.status.reversed.eq(lanes_reversed),
            self.status.polarity.eq(aligner.inverted),
            self.status.locked.eq(aligner.locked),
            self.status.offsets.eq(aligner.offsets),
            self.status.version_mismatch.eq(other_version),
            self.status.lanes_mismatch.eq(other_lanes),
            self.status.far_version.eq(message.version),
            self.status.far_lanes.eq(message.lanes),
        ]

        # Until the start, every frame is descrambled as if it were the start.
        frame_end = deskew.position == lanes.frame_cycles - 1
        m.d.comb += [keystream.restart.eq(frame_end & ~self.started), keystream.advance.eq(1)]
        m.d.sync += self.started.eq(self.armed & (self.started | (self.flit[:START_BITS] == 0)))

        words = list(deskew.deskewed)
        ordered = wire(m, "ordered", Mux(lanes_reversed, Cat(words[::-1]), Cat(words)))
        inverted = Signal(lanes.count, reset_less=True)
        flit = Signal(FLIT_BITS, reset_less=True)
        m.d.sync += [
            inverted.eq(Mux(lanes_reversed, aligner.inverted[::-1], aligner.inverted)),
            flit.eq(lanes.unstripe(ordered) ^ (keystream.key ^ inverted.replicate(lanes.width))),
        ]
        m.d.comb += self.flit.eq(flit)
        return m
