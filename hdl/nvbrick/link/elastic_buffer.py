"""The deframer's output, moved from the recovered clock to the flit clock (L6, F6)."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import FLIT_BITS
from ..lib.clocks import RING_DEPTH, Chase, capture, distance, ring_ram, sampled
from ..lib.gates import at_least
from ..lib.shaping import kept
from .flit import INCOMING, labels, of_slots

# Idles are dropped from this level, which is above what the synchronisers' delay alone causes.
HIGH_WATER = 8
# The test of the level is 3 cycles old, and one entry stays free.
FULL = RING_DEPTH - 4


class ElasticBuffer(wiring.Component):
    """Takes up the difference between two clocks. Latency: about 5 cycles.

    If the far clock is the faster, words of marks and plain idles are dropped; the next header
    repeats all that they say. Should the ring overflow all the same, that becomes an `error`, and
    so a replay.
    """

    def __init__(self, domain: str, pace: int = 1) -> None:
        self._domain = domain
        self._word = word = data.ArrayLayout(INCOMING, pace)
        super().__init__(
            {
                "i": In(word),  # from the deframer, in `domain`
                "enable": In(1),  # without it the ring is emptied, and `domain` may be reset
                "o": Out(word),  # in `sync`, with no label in the gaps
                "upcoming": Out(FLIT_BITS),  # the first flit of `o`, a cycle early
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        rx = self._domain
        m.submodules.chase = chase = Chase(rx)
        m.submodules.ring = ring = ring_ram(self._word.size)
        write, read = ring.write_port(domain=rx), ring.read_port(domain="comb")

        filling, full, overflowed = Signal(), Signal(), Signal()
        level = distance(m, rx, chase.leader, sampled(m, "follower", chase.follower, rx))
        payload, error, tag_idle, header, empty = (
            of_slots(self.i, field) for field in ("payload", "error", "tag_idle", "header", "empty")
        )
        spare = Mux(filling, empty, 0)
        vital = kept(m, "vital", (payload | error | tag_idle).any() | overflowed)
        needed = vital | kept(m, "needed_header", (header & ~spare).any())
        m.d[rx] += [
            filling.eq(at_least(level, HIGH_WATER)),
            full.eq(at_least(level, FULL)),
            overflowed.eq(needed & full),
        ]
        # Nothing is stored at `leader` yet, so the write need not wait for `lead`.
        entry = self._word(write.data)
        m.d.comb += [
            chase.lead.eq(needed & ~full),
            write.addr.eq(chase.leader),
            write.en.eq(1),
            entry.eq(self.i),
        ]
        with m.If(overflowed):
            m.d.comb += [labels(entry).eq(0), entry[0].error.eq(1)]

        captured = self._word(capture(m, read.data, chase.more))
        is_new = Signal()
        m.d.comb += [
            chase.follow.eq(1),
            chase.catch_up.eq(~self.enable),
            read.addr.eq(chase.follower),
            self.upcoming.eq(captured[0].data),
        ]
        delayed = Signal(self._word, reset_less=True)
        m.d.sync += [is_new.eq(chase.more), delayed.eq(captured)]
        m.d.comb += self.o.eq(delayed)
        marked = Signal.like(labels(captured), name="marked")
        m.d.sync += marked.eq(labels(captured) & is_new.replicate(len(marked)))
        m.d.comb += labels(self.o).eq(marked)
        return m
