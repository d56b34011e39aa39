"""Levels and steps that pass between clocks.

`verilog/constraints.py` finds crossings by name. A synchroniser's ends in "_synchronizer", and a
register that takes a word from another clock is called `captured`.
"""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import memory, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

# A place in a ring is a Gray code. With 4 bits, any function of one is a LUT a bit.
RING_BITS = 4
RING_DEPTH = 1 << RING_BITS


def synchronized(m: Module, level: Signal, source: str, target: str) -> Signal:
    """A slow one-bit `level` of the domain `source`, for use in `target`."""
    if source == target:
        return level
    # This register keeps glitches of the logic behind `level` out of the synchroniser.
    launched = Signal(name=f"{level.name}_launched")
    m.d[source] += launched.eq(level)
    return sampled(m, level.name, launched, target)


def sampled(m: Module, name: str, register: Signal, target: str) -> Signal:
    """A register of another domain, of which one bit changes at a time, for use in `target`."""
    result = Signal(len(register), name=f"{name}_synced")
    m.submodules[f"{name}_synchronizer"] = FFSynchronizer(register, result, o_domain=target)
    return result


def capture(m: Module, word: Value, when: Value, domain: str = "sync") -> Signal:
    """Takes a word that another clock wrote, and that has been steady since before `when` rose."""
    # In a module of its own, the register is sure to keep its name.
    m.submodules.capture = inner = Module()
    captured = Signal(len(word), reset_less=True)
    with inner.If(when):
        inner.d[domain] += captured.eq(word)
    return captured


def ring_ram(width: int) -> memory.Memory:
    """For writing on one clock, and reading without one into a register of another."""
    attrs = {"ram_style": "distributed"}
    return memory.Memory(shape=width, depth=RING_DEPTH, init=[], attrs=attrs)


def ring_place(steps: int) -> int:
    steps %= RING_DEPTH
    return steps ^ steps >> 1


def next_place(place: Value) -> Value:
    """An even step flips bit 0. An odd one flips the bit above the lowest 1, or else the top."""
    odd = place.xor()
    flips = [odd & (place[:bit] == 1 << bit - 1) for bit in range(1, RING_BITS - 1)]
    return place ^ Cat(~odd, *flips, odd & (place[: RING_BITS - 2] == 0))


def distance(m: Module, domain: str, ahead: Value, behind: Value) -> Signal:
    """The steps from one place to another. Latency: 2 cycles."""
    counts = [Signal(RING_BITS, name=name) for name in ("ahead", "behind")]
    for count, place in zip(counts, (ahead, behind), strict=True):
        m.d[domain] += count.eq(Cat(place[bit:].xor() for bit in range(RING_BITS)))
    steps = Signal(RING_BITS)
    m.d[domain] += steps.eq(counts[0] - counts[1])
    return steps


class Chase(wiring.Component):
    """A place in a ring that moves in `domain`, and one in `sync` that follows it.

    It has the pointers of an asynchronous FIFO, but no way back: the leader never waits, and `more`
    is a register. Amaranth's FIFO is too slow for a SerDes's clock. Latency: 3 or 4 cycles.
    """

    lead: In(1)  # in `domain`: moves `leader`
    leader: Out(RING_BITS)  # in `domain`; a reset puts it `head_start` steps from 0
    seen: Out(RING_BITS)  # `leader`, in `sync`
    more: Out(1)  # `follower` is behind
    follow: In(1)  # moves `follower`, during `more`
    catch_up: In(1)  # moves it to `seen` at once
    follower: Out(RING_BITS)  # a reset puts it at 0

    def __init__(self, domain: str, head_start: int = 0) -> None:
        self._domain, self._head_start = domain, head_start
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        leader = Signal(RING_BITS, init=ring_place(self._head_start))
        with m.If(self.lead):
            m.d[self._domain] += leader.eq(next_place(leader))
        seen, follower = sampled(m, "leader", leader, "sync"), self.follower
        m.d.comb += [self.leader.eq(leader), self.seen.eq(seen)]

        following = Signal(RING_BITS, init=ring_place(1))
        moves = self.more & self.follow
        m.d.sync += self.more.eq(Mux(moves, following != seen, follower != seen))
        with m.If(self.catch_up):
            m.d.sync += [follower.eq(seen), following.eq(next_place(seen)), self.more.eq(0)]
        with m.Elif(moves):
            m.d.sync += [follower.eq(following), following.eq(next_place(following))]
        return m
