"""A FIFO in block RAM."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from .gates import wire
from .ram import block_ram
from .shaping import kept


class Queue(wiring.Component):
    """A FIFO with no back-pressure: its user keeps it under `depth` entries. Latency: 2 cycles."""

    def __init__(self, shape: Any, depth: int) -> None:
        self._shape, self._depth = shape, depth
        super().__init__(
            {
                "push": In(1),  # adds `entry`
                "entry": In(shape),  # ignored during `keep`
                "keep": In(1),  # makes `push` add the last `entry` from before it rose
                "head": Out(stream.Signature(shape)),  # the oldest entry
                "level": Out(exact_log2(depth)),  # the entries behind `head`, a cycle ago
                "empty": Out(1),  # it holds nothing, in `head` or behind it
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
            # Nothing is stored at `written` yet, so the write need not wait for a late `push`.
            write.en.eq(~self.keep),
            write.addr.eq(written),
            write.data.eq(self.entry),
            read.en.eq(self.head.ready | ~self.head.valid),
            read.addr.eq(fetched),
            self.head.payload.eq(read.data),
            self.empty.eq(~more & ~self.head.valid),
        ]
        several = kept(m, "several", following != written)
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
