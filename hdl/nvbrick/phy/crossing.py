"""The one structure by which values pass from the recovered clock to the flit clock."""

from typing import Any

from amaranth import Module, Shape, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.fifo import AsyncFIFO
from amaranth.lib.wiring import In, Out


class Crossing(wiring.Component):
    """Carries values from `domain` to `sync`, through an `AsyncFIFO` that is always being read.

    A reset of `domain` empties the FIFO and clears `o`. If `domain` is "sync", this is only wires.
    """

    def __init__(self, shape: Any, domain: str, depth: int = 4) -> None:
        self._width, self._domain, self._depth = Shape.cast(shape).width, domain, depth
        super().__init__(
            {
                "i": In(shape),  # in `domain`, as are the next three
                "i_valid": In(1, init=1),  # offers `i`
                "i_ready": Out(1, init=1),  # a value that is offered without this is dropped
                "i_level": Out(range(depth + 1)),  # the values in the FIFO
                "o": Out(shape),  # holds the latest value
                "o_valid": Out(1),  # pulse: `o` is new
                "o_next": Out(shape),  # each value a cycle before `o`, unless `domain` is "sync"
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        if self._domain == "sync":
            m.d.comb += [self.o.eq(self.i), self.o_valid.eq(self.i_valid)]
            return m

        m.submodules.fifo = fifo = AsyncFIFO(
            width=self._width, depth=self._depth, w_domain=self._domain, r_domain="sync"
        )
        m.d.comb += [
            fifo.w_data.eq(self.i),
            fifo.w_en.eq(self.i_valid),
            fifo.r_en.eq(1),
            self.o_next.eq(fifo.r_data),
            self.i_ready.eq(fifo.w_rdy),
            self.i_level.eq(fifo.w_level),
        ]
        m.d.sync += self.o_valid.eq(fifo.r_rdy)
        with m.If(fifo.r_rst):
            m.d.sync += self.o.eq(0)
        with m.Elif(fifo.r_rdy):
            m.d.sync += self.o.eq(fifo.r_data)
        return m


def synchronized(m: Module, level: Signal, source: str, target: str) -> Signal:
    """A slow one-bit `level` of the domain `source`, for use in `target`."""
    if source == target:
        return level
    # The first register keeps glitches of the logic behind `level` out of the synchroniser.
    launched, result = Signal(name=f"{level.name}_launched"), Signal(name=f"{level.name}_synced")
    m.d[source] += launched.eq(level)
    m.submodules[f"{level.name}_synchronizer"] = FFSynchronizer(launched, result, o_domain=target)
    return result
