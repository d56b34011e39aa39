"""Decoding of the message in one lane's training frames (T2)."""

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..lib.gates import at_least
from ..lib.shaping import are_equal
from .lanes import QUARTER_BITS, Lanes
from .training import MESSAGE, SYMBOL_BITS

# A message has to stay for this many cycles, while the trainer and the epoch act on it.
STEADY_CYCLES = 4


class MessageReader(wiring.Component):
    """Gives a frame's message if the frame began with SYNC, and has four sound and equal copies."""

    def __init__(self, lanes: Lanes) -> None:
        self._lanes = lanes
        super().__init__(
            {
                "word": In(lanes.width),  # of one lane of an `Aligner`, as are the next two
                "sync": In(1),  # a frame began 2 cycles ago
                "inverted": In(1),  # `word` has to be inverted
                "done": Out(1),  # pulses for each frame, or for one in each 4 cycles
                "valid": Out(1),  # pulses with `done` if the frame was good
                "message": Out(MESSAGE),  # that of the last good frame
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes = self._lanes

        bits = Signal(lanes.width // 2, reset_less=True)
        well_coded = Signal(lanes.width // 2, reset_less=True)
        m.d.sync += [
            bits.eq(self.word[::2] ^ self.inverted.replicate(len(bits))),
            well_coded.eq(self.word[::2] ^ self.word[1::2]),
        ]

        position = Signal(range(lanes.frame_cycles))
        index = position[:-2]
        later_copy = Signal()
        quarter_ends = index == (1 << len(index)) - 1
        m.d.sync += position.eq(position + 1)
        with m.If(quarter_ends):
            m.d.sync += later_copy.eq(~at_least(position, lanes.frame_cycles - (1 << len(index))))

        latest = Signal(data.ArrayLayout(8, MESSAGE.size // 8), reset_less=True)
        faults = Signal(len(latest))
        symbols = lanes.width // SYMBOL_BITS
        for byte in range(len(latest)):
            word_index, first_symbol = divmod(1 + byte, symbols)
            before, compared, flaws = latest[byte], later_copy, []
            for symbol in range(first_symbol, symbols, QUARTER_BITS // SYMBOL_BITS):
                value = bits.word_select(symbol, 8)
                miscoded = ~well_coded.word_select(symbol, 8).all()
                flaws += [miscoded, compared & ~are_equal(m, f"byte_{byte}", value, before)]
                before, compared = value, Const(1)
            here = Signal(name=f"at_byte_{byte}")
            m.d.sync += [
                here.eq(index == (word_index - 1) % (1 << len(index))),
                faults[byte].eq(here & Cat(flaws).any()),
            ]
            with m.If(here):
                m.d.sync += latest[byte].eq(before)

        # The verdict falls at word 0 of the next frame, before its first copy replaces `latest`.
        intact = Signal()
        # Whether `position` is 0, and 1.
        at_word = Signal(2)
        for word, is_there in enumerate(at_word):
            after_sync = (2 - word) % lanes.frame_cycles == 0
            by_count = position == (word - 1) % lanes.frame_cycles
            m.d.sync += is_there.eq(Mux(self.sync, after_sync, by_count))
        sound = Mux(at_word[1], self.sync, intact) & ~faults.any()
        turn = Signal(range(max(STEADY_CYCLES // lanes.frame_cycles, 1)))
        verdict = at_word[0] & (turn == 0)
        m.d.sync += [intact.eq(sound), self.done.eq(verdict), self.valid.eq(verdict & sound)]
        with m.If(at_word[0]):
            m.d.sync += turn.eq(turn + 1)
        with m.If(verdict & sound):
            m.d.sync += self.message.eq(latest)
        with m.If(self.sync):
            m.d.sync += position.eq(2 % lanes.frame_cycles)
            with m.If(~at_word[1]):
                m.d.sync += intact.eq(0)
        return m
