"""Values that pass from the recovered clock to the flit clock."""

from typing import Any

from amaranth import Module, Shape, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..lib.clocks import sampled


class Crossing(wiring.Component):
    """Carries values from `domain` to `sync`, by a handshake that takes about 10 cycles.

    Values that are offered meanwhile are dropped, so it suits those that repeat or change slowly.
    Latency: 4 or 5 cycles. If `domain` is "sync", this is only wires.
    """

    def __init__(self, shape: Any, domain: str) -> None:
        self._width, self._domain = Shape.cast(shape).width, domain
        super().__init__(
            {
                "i": In(shape),  # in `domain`, as is the next
                "i_valid": In(1, init=1),  # offers `i`
                "clear": In(1),  # sets `o` to 0, even while the clock of `domain` stands
                "o": Out(shape),  # holds the latest value
                "o_valid": Out(1),  # pulse: `o` is new
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        if self._domain == "sync":
            m.d.comb += [self.o.eq(self.i), self.o_valid.eq(self.i_valid)]
            return m

        # A reset of either side leaves `held` and `answer` alone, so no value is torn or repeated.
        held = Signal(self._width, reset_less=True)
        captured = Signal(self._width)
        request, free = Signal(), Signal()
        answer, capture = Signal(reset_less=True), Signal()
        requested = sampled(m, "request", request, "sync")
        answered = sampled(m, "answer", answer, self._domain)

        offered = free & self.i_valid
        m.d[self._domain] += [
            free.eq(~offered & ~request & ~answered),
            request.eq(offered | (request & ~answered)),
        ]
        with m.If(free):
            m.d[self._domain] += held.eq(self.i)

        m.d.sync += [
            answer.eq(requested),
            capture.eq(requested & ~answer),
            self.o_valid.eq(capture & ~self.clear),
        ]
        with m.If(self.clear):
            m.d.sync += captured.eq(0)
        with m.Elif(capture):
            m.d.sync += captured.eq(held)
        m.d.comb += self.o.eq(captured)
        return m
