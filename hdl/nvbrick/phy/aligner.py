"""Bit alignment and polarity of the received lanes (L4, T1)."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..lib.gates import wire
from ..lib.shaping import all_or_none, shift_down
from .lanes import Lanes
from .training import SYMBOL_BITS, SYNC

# Cycles from a change of offset until `sync` reflects the new one.
SETTLE_CYCLES = 4


class Aligner(wiring.Component):
    """Finds where each lane's words begin, and whether the lane is inverted. Latency: 1 cycle.

    Every unlocked lane tries one bit offset for a frame's time, and keeps the one that shows SYNC
    in either polarity. A lane that then misses SYNC for four frames searches again.
    """

    def __init__(self, lanes: Lanes) -> None:
        self._lanes = lanes
        offsets = data.ArrayLayout(range(lanes.width), lanes.count)
        super().__init__(
            {
                "phy_rx": In(lanes.layout),  # raw words, at any bit offset
                "frozen": In(1),  # stops looking for SYNC, so that payload cannot disturb a lane
                "steady": In(1),  # keeps each lane's offset, and still looks for SYNC
                "words": Out(lanes.layout),  # aligned, but not corrected for polarity
                "sync": Out(lanes.count),  # pulses 2 cycles after a word that begins a frame
                "locked": Out(lanes.count),  # the lanes that have found their offset
                "inverted": Out(lanes.count),  # the lanes whose latest SYNC was inverted
                "offsets": Out(offsets),  # the bit of `phy_rx` at which each lane's words end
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
            step.eq(dwell_over & ~self.steady),
            settled.eq((dwell >= SETTLE_CYCLES - 1) & ~dwell_over),
        ]
        with m.If(step):
            m.d.sync += candidate.eq(candidate + 1)

        # At every fourth step, only the lanes that have `seen` SYNC since the last stay locked.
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
        """Half of the shift comes before a register, and half after."""
        received = self.phy_rx[lane]
        fine_bits = len(offset) // 2
        previous = Signal(len(received) - 1, name=f"previous_{lane}", reset_less=True)
        shifted = shift_down(m, Cat(previous, received), offset[fine_bits:], 1 << fine_bits)
        coarse = Signal(len(shifted), name=f"coarse_{lane}", reset_less=True)
        m.d.sync += [previous.eq(received[1:]), coarse.eq(shifted)]
        m.d.comb += self.words[lane].eq(shift_down(m, coarse, offset[:fine_bits], 1))

    def _detect_sync(self, m: Module, lane: int) -> None:
        symbol = Signal(SYMBOL_BITS, name=f"symbol_{lane}", reset_less=True)
        m.d.sync += symbol.eq(self.words[lane])
        flipped = wire(m, f"flipped_{lane}", symbol ^ SYNC)
        uniform = all_or_none(m, f"agreed_{lane}", flipped)
        was_flipped = Signal(name=f"was_flipped_{lane}", reset_less=True)
        m.d.sync += [self.sync[lane].eq(uniform & ~self.frozen), was_flipped.eq(flipped[0])]
        with m.If(self.sync[lane]):
            m.d.sync += self.inverted[lane].eq(was_flipped)
