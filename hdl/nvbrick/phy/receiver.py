"""The receiving half of the brick: from raw lanes to messages and descrambled flits."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import FLIT_BITS
from ..lib.gates import wire
from ..lib.pipeline import any_of, delayed
from ..lib.shaping import is_zero, kept
from .aligner import Aligner
from .deskew import Deskew
from .keystream import Keystream, first_bits
from .lanes import Lanes
from .message_reader import MessageReader
from .training import MESSAGE, VERSION

# This many descrambled zeros in one flit show the start. Any flit of the first frame will do.
START_BITS = 32
# From a word until `started` shows that it was the start.
START_CYCLES = 2


class Receiver(wiring.Component):
    """Finds the lanes by itself, hears frames (T3), and then finds the far end's start (T9).

    Latency of the slowest lane: 2 cycles after the `Aligner`, or 4 if a frame has under 4 words.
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
                "flit": Out(lanes.word_bits),  # a clock's flits, descrambled, during `started`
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

        m.d.comb += [
            aligner.phy_rx.eq(self.phy_rx),
            aligner.frozen.eq(self.started),
            aligner.steady.eq(self.armed),
            deskew.words.eq(aligner.words),
            deskew.sync.eq(aligner.sync),
            deskew.offsets.eq(aligner.offsets),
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

        words = list(deskew.deskewed)
        ordered = wire(m, "ordered", Mux(lanes_reversed, Cat(words[::-1]), Cat(words)))
        inverted = Mux(lanes_reversed, aligner.inverted[::-1], aligner.inverted)
        polarity = delayed(m, "inverted", inverted).replicate(lanes.width)
        self._descramble(m, lanes.unstripe(ordered), polarity)
        return m

    def _descramble(self, m: Module, scrambled: Value, polarity: Value) -> None:
        lanes = self._lanes
        m.submodules.keystream = keystream = Keystream(lanes.pace)
        if lanes.frame_cycles > START_CYCLES:
            # Until the start, every frame is descrambled as if it were the start.
            may_start, is_start = (
                self._deskew.frame_end,
                is_zero(m, "start", self.flit[:START_BITS]),
            )
            plain = scrambled ^ kept(m, "mask", keystream.key ^ polarity)
        else:
            # The next frame would begin before that was known, so the words wait for the answer.
            early = delayed(m, "early", scrambled ^ polarity)
            clear = wire(m, "clear", early ^ first_bits(len(early)))
            may_start = Const(1)
            is_start = any_of(is_zero(m, "start", clear[at:][:START_BITS]) for at in (0, FLIT_BITS))
            plain = delayed(m, "late", early, START_CYCLES - 1) ^ keystream.key
        m.d.comb += [
            keystream.restart.eq(may_start & ~self.started),
            keystream.advance.eq(1),
            self.flit.eq(delayed(m, "flit", plain)),
        ]
        m.d.sync += self.started.eq(self.armed & (self.started | is_start))
