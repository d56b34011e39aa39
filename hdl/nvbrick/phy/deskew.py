"""Removal of the skew between lanes (L5)."""

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2, exact_log2

from ..lib.gates import at_least, wire
from ..lib.pipeline import delayed, staged
from .lanes import Lanes

# `sync` comes 2 cycles after word 0 of a frame, so word 3 is the next to be written.
WORD_AFTER_SYNC = 3


class Deskew(wiring.Component):
    """Delays each lane's words until they are in step with the slowest lane's.

    Each lane writes a ring at its own place in the frame, and all rings are read at the slowest
    lane's. Latency of that lane: 1 cycle, or 2 in a word of 4 flits.
    """

    def __init__(self, lanes: Lanes, max_skew: int) -> None:
        self._lanes = lanes
        self._max_flits = lanes.skew_flits(max_skew)
        self._max_cycles = -(-self._max_flits // lanes.pace)
        in_frame = range(lanes.frame_cycles)
        super().__init__(
            {
                "words": In(lanes.layout),  # from the `Aligner`
                "sync": In(lanes.count),  # the same
                "offsets": In(lanes.offsets_layout),  # the same
                "deskewed": Out(lanes.layout),  # words that were sent together
                "frame_end": Out(1),  # `deskewed` is the last word of its frame
                "complete": Out(1),  # pulse: a frame began on all lanes within `max_skew` bits
                "delays": Out(data.ArrayLayout(in_frame, lanes.count)),  # cycles added to each lane
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes = self._lanes
        # Where a frame has room, a spare entry keeps the earliest lane's write off the one read.
        address_bits = min(ceil_log2(self._max_cycles + 2), exact_log2(lanes.frame_cycles))
        places = [Signal(address_bits, name=f"place_{lane}") for lane in range(lanes.count)]
        together = Const(-1, lanes.pace)
        for lane, place in enumerate(places):
            m.d.sync += place.eq(place + 1)
            with m.If(self.sync[lane]):
                m.d.sync += place.eq(0)
            together &= self._began_lately(m, lane, place)

        # The lanes are first together in the cycle of the slowest one's `sync`.
        wait = int(lanes.pace > 1)
        begins = delayed(m, "begins", self.sync.any(), 1 + wait)
        m.d.sync += self.complete.eq(begins & together.any())
        position = Signal(range(lanes.frame_cycles))
        m.d.sync += position.eq(position + 1)
        with m.If(self.complete):
            m.d.sync += position.eq((1 + wait) % lanes.frame_cycles)

        # The address of so many RAMs takes most of a cycle to spread.
        rest = int(lanes.pace > 2)
        last_but_one = (rest - 2 - WORD_AFTER_SYNC) % lanes.frame_cycles
        m.d.sync += self.frame_end.eq(position == last_but_one)
        if self._max_cycles == 0:
            m.d.comb += self.deskewed.eq(delayed(m, "words", self.words, 1 + rest))
            return m

        for lane, place in enumerate(places):
            ring = memory.Memory(shape=lanes.width, depth=1 << address_bits, init=[])
            m.submodules[f"ring_{lane}"] = ring
            write, read = ring.write_port(), ring.read_port(domain="comb")
            m.d.comb += [
                write.addr.eq(place),
                write.data.eq(self.words[lane]),
                write.en.eq(1),
                read.addr.eq(position),
                self.deskewed[lane].eq(delayed(m, f"read_{lane}", read.data, rest)),
                self.delays[lane].eq((place - position - 1)[:address_bits]),
            ]
        return m

    def _began_lately(self, m: Module, lane: int, place: Signal) -> Value:
        """For each flit time of a cycle, whether the lane's frame began at most the skew before.

        Whole cycles would be too coarse to tell an early lane from a late one in a wide word.
        """
        pace, lately = self._lanes.pace, Signal(name=f"lately_{lane}")
        waited = place & self._max_cycles == self._max_cycles
        m.d.sync += lately.eq(self.sync[lane] | (lately & ~waited))
        if pace == 1:
            return lately
        last_slot = self.offsets[lane][-exact_log2(pace) :]
        age = wire(m, f"age_{lane}", Cat(~last_slot, place))
        within = (
            lately & at_least(age, ago) & ~at_least(age, ago + self._max_flits + 1)
            for ago in range(pace)
        )
        return staged(m, f"within_{lane}", Cat(within), 1)
