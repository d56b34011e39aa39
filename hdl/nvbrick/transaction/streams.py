"""Small parts for streams of packets."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..link.ram import block_ram
from ..wire import wire
from .format import PACKETS


def moves(packets: stream.Interface) -> Value:
    return packets.valid & packets.ready


def at_header(m: Module, packets: stream.Interface) -> Signal:
    """Whether the stream's next flit begins a packet."""
    first = Signal(init=1)
    with m.If(moves(packets)):
        m.d.sync += first.eq(packets.payload.last)
    return first


class Skid(wiring.Component):
    """A stage whose outputs, `i.ready` too, are all registers. Latency: 1 cycle."""

    i: stream.Interface
    o: stream.Interface

    def __init__(self, signature: stream.Signature = PACKETS) -> None:
        super().__init__({"i": In(signature), "o": Out(signature)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        offered = Value.cast(self.i.payload)
        current = Signal(len(offered), reset_less=True)
        spare = Signal(len(offered), reset_less=True)
        spare_free = Signal(init=1)
        m.d.comb += [self.i.ready.eq(spare_free), Value.cast(self.o.payload).eq(current)]
        with m.If(spare_free):
            m.d.sync += spare.eq(offered)
        with m.If(self.o.ready | ~self.o.valid):
            m.d.sync += [
                current.eq(Mux(spare_free, offered, spare)),
                self.o.valid.eq(self.i.valid | ~spare_free),
                spare_free.eq(1),
            ]
        with m.Elif(self.i.valid):
            m.d.sync += spare_free.eq(0)
        return m


class Merge(wiring.Component):
    """Passes whole packets from `a` and `b` in turn, with no gap under load.

    It rests on `a`, whose packets have no latency. From rest, one from `b` waits a cycle.
    """

    a: stream.Interface
    b: stream.Interface
    o: stream.Interface

    def __init__(self) -> None:
        super().__init__({"a": In(PACKETS), "b": In(PACKETS), "o": Out(PACKETS)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        a, b, o = self.a, self.b, self.o
        from_a = Signal(init=1)
        m.d.comb += [
            o.valid.eq(Mux(from_a, a.valid, b.valid)),
            o.payload.eq(Mux(from_a, a.payload, b.payload)),
            a.ready.eq(o.ready & from_a),
            b.ready.eq(o.ready & ~from_a),
        ]
        with m.If(Mux(o.valid, o.ready & o.payload.last, at_header(m, o))):
            m.d.sync += from_a.eq(~b.valid | (a.valid & ~from_a))
        return m


class Queue(wiring.Component):
    """A FIFO with no back-pressure: its user keeps it under `depth` entries. Latency: 2 cycles.

    `level` is a cycle old, and leaves out the entry on offer. During `keep`, `entry` is ignored,
    and a `push` adds the one from before.
    """

    push: Signal
    entry: Any
    keep: Signal
    head: stream.Interface
    level: Signal
    empty: Signal

    def __init__(self, shape: Any, depth: int) -> None:
        self._shape, self._depth = shape, depth
        super().__init__(
            {
                "push": In(1),
                "entry": In(shape),
                "keep": In(1),
                "head": Out(stream.Signature(shape)),
                "level": Out(exact_log2(depth)),
                "empty": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.entries = entries = block_ram(self._shape, self._depth)
        write, read = entries.write_port(), entries.read_port()
        written = Signal.like(self.level)
        fetched = Signal.like(self.level)
        following = Signal.like(self.level, init=1)
        more = Signal()
        fetch = wire(m, "fetch", more & (self.head.ready | ~self.head.valid))
        m.d.comb += [
            # The address is always free, and so a late `push` need not reach the RAM.
            write.en.eq(~self.keep),
            write.addr.eq(written),
            write.data.eq(self.entry),
            read.en.eq(self.head.ready | ~self.head.valid),
            read.addr.eq(fetched),
            self.head.payload.eq(read.data),
            self.empty.eq(~more & ~self.head.valid),
        ]
        several = wire(m, "several", following != written, keep=True)
        m.d.sync += [
            more.eq(self.push | Mux(fetch, several, more)),
            self.head.valid.eq(more | (self.head.valid & ~self.head.ready)),
            self.level.eq(written - fetched),
        ]
        with m.If(self.push):
            m.d.sync += written.eq(written + 1)
        with m.If(fetch):
            m.d.sync += [fetched.eq(following), following.eq(following + 1)]
        return m


class Gauge(wiring.Component):
    """Counts what is in flight, off the critical path. Both outputs err on the safe side.

    `empty` falls in the cycle after `up`. If `up` waits for `room`, or for a register that follows
    it, the count stays under `limit`.
    """

    LAG = 4

    up: Signal
    down: Signal
    empty: Signal
    room: Signal

    def __init__(self, limit: int) -> None:
        self._limit = limit
        super().__init__(
            {"up": In(1), "down": In(1), "empty": Out(1, init=1), "room": Out(1, init=1)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        count = Signal(range(self._limit))
        up, down = Signal(), Signal()
        m.d.sync += [
            up.eq(self.up),
            down.eq(self.down),
            count.eq(count + up - down),
            self.empty.eq(wire(m, "drained", (count == 0) & ~up, keep=True) & ~self.up),
            self.room.eq(count < self._limit - self.LAG),
        ]
        return m
