"""Bit alignment and polarity of the received lanes (L4, T1)."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..lib.gates import at_least, wire
from ..lib.pipeline import delayed, pick
from ..lib.shaping import all_or_none, shift_down
from .lanes import Lanes
from .training import SYMBOL_BITS, SYNC

# Cycles from a change of offset until `sync` reflects the new one, beyond the shifter's own.
SETTLE_CYCLES = 3


class Aligner(wiring.Component):
    """Finds where each lane's words begin, and whether the lane is inverted.

    Every unlocked lane tries one bit offset for a frame's time, and keeps the one that shows SYNC
    in either polarity, in any symbol of the word. A lane that then misses SYNC for four frames
    searches again. Latency: 1 cycle, and in a word of several flits up to 4.
    """

    def __init__(self, lanes: Lanes) -> None:
        self._lanes = lanes
        bits = exact_log2(lanes.width)
        # The bits of an offset at which the shifter has a register, from the coarsest.
        self._cuts = [bits // 2] if lanes.pace == 1 else list(range(bits - 2, 0, -2))
        super().__init__(
            {
                "phy_rx": In(lanes.layout),  # raw words, at any bit offset
                "frozen": In(1),  # stops looking for SYNC, so that payload cannot disturb a lane
                "steady": In(1),  # keeps each lane's offset, and still looks for SYNC
                "words": Out(lanes.layout),  # aligned, but not corrected for polarity
                "sync": Out(lanes.count),  # pulses 2 cycles after a word that begins a frame
                "locked": Out(lanes.count),  # the lanes that have found their offset
                "inverted": Out(lanes.count),  # the lanes whose latest SYNC was inverted
                # The bit of `phy_rx` at which each lane's words end.
                "offsets": Out(lanes.offsets_layout),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes = self._lanes

        settle = SETTLE_CYCLES + len(self._cuts)
        dwell = Signal(range(lanes.frame_cycles + settle))
        candidate = Signal(range(SYMBOL_BITS))
        step = Signal()
        settled = Signal()
        dwell_over = dwell == lanes.frame_cycles + settle - 1
        settling_over = at_least(dwell, settle - 1) & ~dwell_over
        m.d.sync += [
            dwell.eq(Mux(dwell_over, 0, dwell + 1)),
            step.eq(dwell_over & ~self.steady),
            settled.eq(settling_over),
        ]
        with m.If(step):
            m.d.sync += candidate.eq(candidate + 1)

        found, may_move = Signal(lanes.count), Signal()
        m.d.sync += may_move.eq(settling_over & ~self.steady)
        for lane in range(lanes.count):
            offset = Signal(range(lanes.width), name=f"offset_{lane}")
            m.d.comb += self.offsets[lane].eq(offset)
            self._align(m, lane, offset)
            shows_sync = self._detect_sync(m, lane)
            searching = ~self.locked[lane]
            m.d.comb += found[lane].eq(self.sync[lane] & (settled | ~searching))
            with m.If(step & searching):
                m.d.sync += offset[: len(candidate)].eq(candidate)
            if len(shows_sync) > 1:
                elsewhere = delayed(m, f"elsewhere_{lane}", may_move & shows_sync[1:].any())
                places = [Const(place) for place in range(len(shows_sync))]
                place = delayed(m, f"place_{lane}", pick(shows_sync, places))
                with m.If(searching & elsewhere):
                    m.d.sync += offset.eq(offset + Cat(Const(0, len(candidate)), place))
                    m.d.comb += found[lane].eq(1)

        # At every fourth step, only the lanes that have `seen` SYNC since the last stay locked.
        seen = Signal(lanes.count)
        with m.If(step & (candidate[:2] == 0)):
            m.d.sync += [self.locked.eq(seen), seen.eq(found)]
        with m.Else():
            m.d.sync += [self.locked.eq(self.locked | found), seen.eq(seen | found)]
        return m

    def _align(self, m: Module, lane: int, offset: Signal) -> None:
        received = self.phy_rx[lane]
        bits = Cat(delayed(m, f"previous_{lane}", received[1:]), received)
        amount: Value = offset
        for cut in self._cuts:
            bits = delayed(m, f"coarse_{lane}", shift_down(m, bits, amount[cut:], 1 << cut))
            amount = amount[:cut]
        m.d.comb += self.words[lane].eq(shift_down(m, bits, amount, 1))

    def _detect_sync(self, m: Module, lane: int) -> Signal:
        """Returns which symbols of the word were SYNC."""
        word = delayed(m, f"word_{lane}", self.words[lane])
        shows_sync = Signal(len(word) // SYMBOL_BITS, name=f"shows_sync_{lane}")
        for place, shows in enumerate(shows_sync):
            flipped = wire(m, f"flipped_{lane}", word.word_select(place, SYMBOL_BITS) ^ SYNC)
            m.d.sync += shows.eq(all_or_none(m, f"agreed_{lane}", flipped) & ~self.frozen)
        m.d.comb += self.sync[lane].eq(shows_sync[0])
        was_flipped = delayed(m, f"was_flipped_{lane}", word[0] ^ SYNC & 1)
        with m.If(self.sync[lane]):
            m.d.sync += self.inverted[lane].eq(was_flipped)
        return shows_sync
