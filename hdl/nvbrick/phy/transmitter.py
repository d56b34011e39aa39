"""The sending half of the brick: training frames, then scrambled and striped flits."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..lib.gates import wire
from .keystream import Keystream
from .lanes import QUARTER_BITS, Lanes
from .training import FILL, GREETING, MESSAGE, SYMBOL_BITS, SYNC, VERSION, Phase, encode

# Where a lane's number is, in each quarter of a frame.
NUMBER_BIT = SYMBOL_BITS + 2 * MESSAGE["lane"].offset


class Transmitter(wiring.Component):
    """Sends training frames until `start`, and then flits (T1, T9). Latency: 1 cycle.

    The frame or the start that is chosen at `frame_end` reaches the lanes 3 cycles later.
    """

    def __init__(self, lanes: Lanes, *, ticks: bool = False) -> None:
        self._lanes, self._ticks = lanes, ticks
        super().__init__(
            {
                "phase": In(Phase),  # for the next frame
                "greeting": In(GREETING),  # the same
                "start": In(1),  # when it falls, one more word goes, and then frames
                "flit": In(lanes.word_bits),  # the flits of a clock; must be 0 without `started`
                "frame_end": Out(1),  # pulse: `phase`, `greeting` and `start` are sampled
                "started": Out(1),  # `flit` is being sent
                "phy_tx": Out(lanes.word_bits),  # a word for each lane
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes = self._lanes
        m.submodules.keystream = keystream = Keystream(lanes.pace)

        # Words are composed a cycle ahead of the lanes. `chosen` is set by a reset too, so that a
        # frame begins at once.
        position = Signal(range(lanes.frame_cycles))
        chosen = Signal(init=1)
        scrambling, interrupted = chosen & self.start, chosen & ~self.start
        last_but_one = (lanes.frame_cycles - 2) % lanes.frame_cycles
        m.d.sync += [
            position.eq(Mux(interrupted, 1, position + 1)),
            self.frame_end.eq(Mux(interrupted, last_but_one == 0, position == last_but_one)),
            chosen.eq(self.start & (chosen | self.frame_end)),
            self.started.eq(scrambling),
        ]
        latest = Signal(MESSAGE, init={"version": VERSION, "lanes": lanes.count})
        message = Signal.like(latest)
        m.d.comb += [latest.phase.eq(self.phase), latest.greeting.eq(self.greeting)]
        with m.If(self.frame_end | chosen):
            m.d.sync += message.eq(latest)

        common = Signal(lanes.width, reset_less=True)
        at_number = Signal(reset_less=True)
        with m.If(scrambling):
            m.d.sync += [common.eq(0), at_number.eq(0)]
        with m.Elif(chosen):
            self._compose(m, common, at_number, latest, Const(0, len(position)))
        with m.Else():
            self._compose(m, common, at_number, message, position)
        frame_word = common.replicate(lanes.count) ^ Mux(at_number, self._numbering(), 0)

        # At most one of the key and the frame is not zero, so one LUT a bit serves both.
        m.d.comb += [
            keystream.restart.eq(~self.started),
            keystream.advance.eq(scrambling),
        ]
        scrambled = wire(m, "scrambled", self.flit ^ keystream.key)
        awake = Signal()
        # A reset is too slow to reach a wide word, which can get its zeros a cycle later. With
        # `ticks` it cannot, since the next tick would send the old word after the reset's zeros.
        sent = Signal(lanes.word_bits, reset_less=lanes.pace > 1 and not self._ticks)
        m.d.sync += [awake.eq(1), sent.eq(Mux(awake, lanes.stripe(scrambled) ^ frame_word, 0))]
        m.d.comb += self.phy_tx.eq(sent)
        return m

    def _compose(
        self, m: Module, common: Signal, at_number: Signal, message: data.View, position: Value
    ) -> None:
        """A frame's word as lane 0 has it, and whether that is where the lanes differ."""
        width = self._lanes.width
        index, quarter_number = position[:-2], position[-2:]
        fill = Const(FILL, SYMBOL_BITS)
        first = Mux(quarter_number == 0, Const(SYNC, SYMBOL_BITS), fill)
        rest = Cat(encode(message.as_value()), fill.replicate(3))
        further = Cat(fill, rest).replicate(max(width // QUARTER_BITS - 1, 0))
        quarters = wire(m, "quarters", Cat(first, rest, further))
        m.d.sync += [
            common.eq(quarters.word_select(index, width)),
            at_number.eq(index == NUMBER_BIT // width),
        ]

    def _numbering(self) -> Const:
        """Lanes differ only in their number: each set bit of it swaps one pair of coded bits."""
        lanes = self._lanes
        swaps = sum(
            0b11 << (lane * lanes.width + number_bit + 2 * bit)
            for lane in range(lanes.count)
            for number_bit in range(NUMBER_BIT % lanes.width, lanes.width, QUARTER_BITS)
            for bit in range(lane.bit_length())
            if lane >> bit & 1
        )
        return Const(swaps, lanes.word_bits)
