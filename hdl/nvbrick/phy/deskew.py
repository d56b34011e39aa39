"""Removal of the skew between lanes (L5)."""

from amaranth import Module, Signal
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from .lanes import Lanes

# `sync` comes 2 cycles after word 0 of a frame, so word 3 is the next to be written.
WORD_AFTER_SYNC = 3


class Deskew(wiring.Component):
    """Delays each lane's words until they are in step with the slowest lane's.

    Each lane writes a ring at its own place in the frame, and all rings are read at the slowest
    lane's. Latency of that lane: 1 cycle.
    """

    def __init__(self, lanes: Lanes, max_skew: int) -> None:
        self._lanes = lanes
        self._max_cycles = lanes.skew_cycles(max_skew)
        in_frame = range(lanes.frame_cycles)
        super().__init__(
            {
                "words": In(lanes.layout),  # from the `Aligner`
                "sync": In(lanes.count),  # the same
                "deskewed": Out(lanes.layout),  # words that were sent together
                "position": Out(in_frame),  # the place of `deskewed` in its frame
                "complete": Out(1),  # pulse: a frame began on all lanes within `max_skew` bits
                "delays": Out(data.ArrayLayout(in_frame, lanes.count)),  # cycles added to each lane
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes = self._lanes

        arrived = Signal(lanes.count)
        waited = Signal(range(self._max_cycles + 2))
        # A wait may begin at a late lane, when the early ones have been missed. It then runs out
        # before the next frame, so that lanes of two frames are never taken for one.
        gives_up = waited == self._max_cycles if self._max_cycles else arrived.any()
        with m.If(self.complete | gives_up):
            m.d.sync += [arrived.eq(0), waited.eq(0), self.complete.eq(0)]
        with m.Else():
            m.d.sync += [
                arrived.eq(arrived | self.sync),
                waited.eq(waited + arrived.any()),
                self.complete.eq((arrived | self.sync).all()),
            ]

        m.d.sync += self.position.eq(self.position + 1)
        with m.If(self.complete):
            m.d.sync += self.position.eq(WORD_AFTER_SYNC)

        if self._max_cycles == 0:
            m.d.sync += self.deskewed.eq(self.words)
            return m

        # One spare entry keeps the earliest lane's write off the address being read.
        address_bits = ceil_log2(self._max_cycles + 2)
        for lane in range(lanes.count):
            ring = memory.Memory(shape=lanes.width, depth=1 << address_bits, init=[])
            m.submodules[f"ring_{lane}"] = ring
            write, read = ring.write_port(), ring.read_port(domain="comb")
            place = Signal(address_bits, name=f"place_{lane}")
            m.d.sync += place.eq(place + 1)
            with m.If(self.sync[lane]):
                m.d.sync += place.eq(WORD_AFTER_SYNC)
            m.d.comb += [
                write.addr.eq(place),
                write.data.eq(self.words[lane]),
                write.en.eq(1),
                read.addr.eq(self.position),
                self.deskewed[lane].eq(read.data),
                self.delays[lane].eq((place - self.position - 1)[:address_bits]),
            ]
        return m
