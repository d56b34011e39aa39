"""The sending half of the brick: training frames, then scrambled and striped flits."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, enum, wiring
from amaranth.lib.wiring import In, Out

from .frame import FILL, GREETING, MESSAGE, QUARTER_BITS, SYMBOL_BITS, SYNC, VERSION, Phase, encode
from .keystream import Keystream
from .lanes import FLIT_BITS, Lanes


class Transmitter(wiring.Component):
    """Sends frames until `start`, then scrambled zeros, and `flit` while `up` (T1, T9).

    `phase` and `greeting` are sampled, and `start` takes effect, in a cycle with `frame_end`.
    When `start` falls, zeros follow at once, and then frames. Latency: 1 cycle.
    """

    phase: enum.EnumView
    greeting: data.View
    start: Signal
    up: Signal
    flit: Signal
    frame_end: Signal
    started: Signal
    phy_tx: Signal

    def __init__(self, lanes: Lanes) -> None:
        self._lanes = lanes
        super().__init__(
            {
                "phase": In(Phase),
                "greeting": In(GREETING),
                "start": In(1),
                "up": In(1),
                "flit": In(FLIT_BITS),
                "frame_end": Out(1),
                "started": Out(1),
                "phy_tx": Out(FLIT_BITS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes = self._lanes
        m.submodules.keystream = keystream = Keystream()

        position = Signal(range(lanes.frame_cycles))
        message = Signal(MESSAGE, init={"version": VERSION, "lanes": lanes.count})
        in_frame = Signal()
        sending = Signal()

        m.d.sync += [
            position.eq(position + 1),
            self.frame_end.eq(position == lanes.frame_cycles - 2),
        ]
        with m.If(self.frame_end):
            m.d.sync += [
                message.phase.eq(self.phase),
                message.greeting.eq(self.greeting),
                in_frame.eq(~self.start),
                self.started.eq(self.start),
            ]
        with m.If(~self.start):
            m.d.sync += self.started.eq(0)

        m.d.comb += [
            sending.eq(self.started & self.start),
            keystream.restart.eq(self.frame_end & self.start & ~self.started),
            keystream.advance.eq(sending),
        ]

        # The key is zero during frames, so one gate a bit serves all three things that are sent.
        frame_word = Mux(in_frame, self._frame_word(m, message, position), 0)
        plain = Mux(self.up, lanes.stripe(self.flit), frame_word)
        with m.If(sending | in_frame):
            m.d.sync += self.phy_tx.eq(plain ^ lanes.stripe(keystream.key))
        with m.Else():
            m.d.sync += self.phy_tx.eq(0)
        return m

    def _frame_word(self, m: Module, message: data.View, position: Signal) -> Value:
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
        common = quarter.word_select(index, lanes.width).replicate(lanes.count)
        return common ^ Mux(index == number_word, Const(swaps, FLIT_BITS), 0)
