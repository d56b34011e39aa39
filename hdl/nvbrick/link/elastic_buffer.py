"""The deframer's output, moved from the recovered clock to the flit clock (L6, F6)."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import FLIT_BITS
from ..lib.clocks import RING_DEPTH, Chase, capture, distance, ring_ram, sampled
from ..lib.gates import at_least
from ..lib.shaping import kept
from .flit import INCOMING, labels

# Idles are dropped from this level, which is above what the synchronisers' delay alone causes.
HIGH_WATER = 8
# The test of the level is 3 cycles old, and one entry stays free.
FULL = RING_DEPTH - 4


class ElasticBuffer(wiring.Component):
    """Takes up the difference between two clocks. Latency: about 5 cycles.

    If the far clock is the faster, marks and plain idles are dropped; the next header repeats all
    that they say. Should the ring overflow all the same, that becomes an `error`, and so a replay.
    """

    i: In(INCOMING)  # from the deframer, in `domain`
    enable: In(1)  # without it the ring is emptied, and `domain` may be reset
    o: Out(INCOMING)  # in `sync`, with no label in the gaps
    upcoming: Out(FLIT_BITS)  # the flit of `o`, a cycle early

    def __init__(self, domain: str) -> None:
        self._domain = domain
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        rx = self._domain
        m.submodules.chase = chase = Chase(rx)
        m.submodules.ring = ring = ring_ram(INCOMING.size)
        write, read = ring.write_port(domain=rx), ring.read_port(domain="comb")

        filling, full, overflowed = Signal(), Signal(), Signal()
        level = distance(m, rx, chase.leader, sampled(m, "follower", chase.follower, rx))
        spare = filling & self.i.empty
        vital = kept(m, "vital", self.i.payload | self.i.error | self.i.tag_idle | overflowed)
        needed = vital | kept(m, "needed_header", self.i.header & ~spare)
        m.d[rx] += [
            filling.eq(at_least(level, HIGH_WATER)),
            full.eq(at_least(level, FULL)),
            overflowed.eq(needed & full),
        ]
        # Nothing is stored at `leader` yet, so the write need not wait for `lead`.
        entry = INCOMING(write.data)
        m.d.comb += [
            chase.lead.eq(needed & ~full),
            write.addr.eq(chase.leader),
            write.en.eq(1),
            entry.eq(self.i),
        ]
        with m.If(overflowed):
            m.d.comb += [labels(entry).eq(0), entry.error.eq(1)]

        captured = INCOMING(capture(m, read.data, chase.more))
        is_new = Signal()
        m.d.comb += [
            chase.follow.eq(1),
            chase.catch_up.eq(~self.enable),
            read.addr.eq(chase.follower),
            self.upcoming.eq(captured.data),
        ]
        delayed = Signal(INCOMING, reset_less=True)
        m.d.sync += [is_new.eq(chase.more), delayed.eq(captured)]
        m.d.comb += self.o.eq(delayed)
        marked = Signal.like(labels(captured), name="marked")
        m.d.sync += marked.eq(labels(captured) & is_new.replicate(len(marked)))
        m.d.comb += labels(self.o).eq(marked)
        return m
