"""The sending half of the brick: training frames, then scrambled and striped flits."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import FLIT_BITS
from ..lib.gates import wire
from .keystream import Keystream
from .lanes import Lanes
from .training import (
    FILL,
    GREETING,
    MESSAGE,
    QUARTER_BITS,
    SYMBOL_BITS,
    SYNC,
    VERSION,
    Phase,
    encode,
)


class Transmitter(wiring.Component):
    """Sends training frames until `start`, and then flits (T1, T9). Latency: 1 cycle.

    The frame or the start that is chosen at `frame_end` reaches the lanes 3 cycles later.
    """

    def __init__(self, lanes: Lanes) -> None:
        self._lanes = lanes
        super().__init__(
            {
                "phase": In(Phase),  # for the next frame
                "greeting": In(GREETING),  # the same
                "start": In(1),  # when it falls, zeros follow at once, and then frames
                "flit": In(FLIT_BITS),  # must be 0 until `started`
                "frame_end": Out(1),  # pulse: `phase`, `greeting` and `start` are sampled
                "started": Out(1),  # `flit` is being sent
                "phy_tx": Out(lanes.word_bits),  # a word for each lane
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes = self._lanes
        m.submodules.keystream = keystream = Keystream()

        # Frames are composed a cycle ahead of the lanes.
        position = Signal(range(lanes.frame_cycles))
        message = Signal(MESSAGE, init={"version": VERSION, "lanes": lanes.count})
        composing, starting = Signal(), Signal()
        m.d.sync += [
            position.eq(position + 1),
            self.frame_end.eq(position == lanes.frame_cycles - 2),
            starting.eq(self.frame_end & self.start & ~self.started),
            self.started.eq(self.start & (self.started | starting)),
        ]
        with m.If(self.frame_end):
            m.d.sync += [
                message.phase.eq(self.phase),
                message.greeting.eq(self.greeting),
                composing.eq(~self.start),
            ]
        frame_word = self._frame_word(m, message, position, composing)

        # At most one of the key and the frame is not zero, so one LUT a bit serves both.
        m.d.comb += [keystream.restart.eq(starting), keystream.advance.eq(self.started)]
        scrambled = wire(m, "scrambled", self.flit ^ keystream.key)
        in_frame = Signal()
        m.d.sync += [in_frame.eq(composing), self.phy_tx.eq(lanes.stripe(scrambled) ^ frame_word)]
        with m.If(~in_frame & ~(self.started & self.start)):
            m.d.sync += self.phy_tx.eq(0)
        return m

    def _frame_word(
        self, m: Module, message: data.View, position: Signal, composing: Signal
    ) -> Value:
        lanes = self._lanes
        index, quarter_number = position[:-2], position[-2:]

        quarter = Signal(QUARTER_BITS)
        m.d.comb += quarter.eq(
            Cat(
                Mux(quarter_number == 0, Const(SYNC, SYMBOL_BITS), Const(FILL, SYMBOL_BITS)),
                encode(message.as_value()),
                Const(FILL, SYMBOL_BITS).replicate(3),
            )
        )

        # Lanes differ only in their number: each set bit of it swaps one pair of coded bits.
        number_word, number_bit = divmod(SYMBOL_BITS + 2 * MESSAGE["lane"].offset, lanes.width)
        swaps = sum(
            0b11 << (lane * lanes.width + number_bit + 2 * bit)
            for lane in range(lanes.count)
            for bit in range(lane.bit_length())
            if lane >> bit & 1
        )
        common = Signal(lanes.width)
        at_number = Signal()
        m.d.sync += [
            common.eq(Mux(composing, quarter.word_select(index, lanes.width), 0)),
            at_number.eq(composing & (index == number_word)),
        ]
        return common.replicate(lanes.count) ^ Mux(at_number, Const(swaps, lanes.word_bits), 0)
