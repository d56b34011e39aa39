"""Bit alignment and polarity of the received lanes (L4, T1)."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..wire import wire
from .frame import SYMBOL_BITS, SYNC
from .lanes import Lanes

# Cycles from a change of offset until `sync` reflects the new one.
SETTLE_CYCLES = 4


def _choose_of_four(m: Module, select: Value, a: Value, b: Value, c: Value, d: Value) -> Value:
    """A 4:1 mux that takes two 4-input LUTs a bit, where the plain form takes three."""
    low, high = select[0], select[1]
    partial = wire(m, "partial", Mux(high, low.replicate(len(a)), Mux(low, b, a)))
    return Mux(high, (partial & d) | (~partial & c), partial)


def _shift(m: Module, bits: Value, amount: Value, step: int) -> Value:
    """`bits` moved down by `amount * step`, keeping only what every amount can fill."""
    while len(amount):
        select, amount = amount[-2:], amount[:-2]
        stride = step << len(amount)
        choices = 1 << len(select)
        width = len(bits) - (choices - 1) * stride
        options = [bits[choice * stride :][:width] for choice in range(choices)]
        if choices == 4:
            bits = _choose_of_four(m, select, *options)
        else:
            bits = Mux(select, options[1], options[0])
        bits = wire(m, "shifted", bits)
    return bits


class Aligner(wiring.Component):
    """Finds where each lane's words begin, and whether the lane is inverted.

    Every unlocked lane tries one bit offset for a frame's time, and keeps the one that shows SYNC
    in either polarity. A lane that then misses SYNC for four frames searches again. Nothing moves
    while `frozen`, so payload cannot disturb a trained lane.

    `words` follows `phy_rx` by 1 cycle, and is not corrected for polarity. `sync` pulses 2 cycles
    after a word that begins a frame. A lane's words end at bit `offsets[lane]` of `phy_rx`.
    """

    phy_rx: data.View
    frozen: Signal
    words: data.View
    sync: Signal
    locked: Signal
    inverted: Signal
    offsets: data.View

    def __init__(self, lanes: Lanes) -> None:
        self._lanes = lanes
        super().__init__(
            {
                "phy_rx": In(lanes.layout),
                "frozen": In(1),
                "words": Out(lanes.layout),
                "sync": Out(lanes.count),
                "locked": Out(lanes.count),
                "inverted": Out(lanes.count),
                "offsets": Out(data.ArrayLayout(range(lanes.width), lanes.count)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes = self._lanes

        dwell = Signal(range(lanes.frame_cycles + SETTLE_CYCLES))
        candidate = Signal(range(lanes.width))
        step = Signal()
        settled = Signal()
        dwell_over = dwell == lanes.frame_cycles + SETTLE_CYCLES - 1
        m.d.sync += [
            dwell.eq(Mux(dwell_over, 0, dwell + 1)),
            step.eq(dwell_over & ~self.frozen),
            settled.eq((dwell >= SETTLE_CYCLES - 1) & ~dwell_over),
        ]
        with m.If(step):
            m.d.sync += candidate.eq(candidate + 1)

        seen = Signal(lanes.count)
        found = self.sync & (self.locked | settled.replicate(lanes.count))
        with m.If(step & (candidate[:2] == 0)):
            m.d.sync += [self.locked.eq(seen), seen.eq(found)]
        with m.Else():
            m.d.sync += [self.locked.eq(self.locked | found), seen.eq(seen | found)]

        for lane in range(lanes.count):
            offset = Signal.like(candidate, name=f"offset_{lane}")
            with m.If(step & ~self.locked[lane]):
                m.d.sync += offset.eq(candidate)
            m.d.comb += self.offsets[lane].eq(offset)
            self._align(m, lane, offset)
            self._detect_sync(m, lane)
        return m

    def _align(self, m: Module, lane: int, offset: Signal) -> None:
        received = self.phy_rx[lane]
        fine_bits = len(offset) // 2
        previous = Signal(len(received) - 1, name=f"previous_{lane}", reset_less=True)
        shifted = _shift(m, Cat(previous, received), offset[fine_bits:], 1 << fine_bits)
        coarse = Signal(len(shifted), name=f"coarse_{lane}", reset_less=True)
        m.d.sync += [previous.eq(received[1:]), coarse.eq(shifted)]
        m.d.comb += self.words[lane].eq(_shift(m, coarse, offset[:fine_bits], 1))

    def _detect_sync(self, m: Module, lane: int) -> None:
        symbol = Signal(SYMBOL_BITS, name=f"symbol_{lane}", reset_less=True)
        m.d.sync += symbol.eq(self.words[lane])
        flipped = wire(m, f"flipped_{lane}", symbol ^ SYNC)
        # All bits or none are flipped. Groups that overlap by one bit test that in a LUT each.
        groups = [flipped[start : start + 4] for start in range(0, SYMBOL_BITS - 1, 3)]
        agreed = Cat(group.all() | ~group.any() for group in groups)
        uniform = wire(m, f"agreed_{lane}", agreed, keep=True).all()
        was_flipped = Signal(name=f"was_flipped_{lane}", reset_less=True)
        m.d.sync += [self.sync[lane].eq(uniform & ~self.frozen), was_flipped.eq(flipped[0])]
        with m.If(self.sync[lane]):
            m.d.sync += self.inverted[lane].eq(was_flipped)
