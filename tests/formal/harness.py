"""What every proof is built from."""

from amaranth import Module, Signal, Value
from amaranth.back import rtlil
from amaranth.hdl import Assert, Assume, ClockDomain


class Harness:
    """Components from their reset on, with inputs that the solver chooses."""

    def __init__(self) -> None:
        self.m = Module()
        self.m.domains.sync = self._sync = ClockDomain()
        self._inputs: list[Signal] = []
        self.claims: list[Value] = []
        self.covers: dict[str, Value] = {}

    def free(self, width: int = 1) -> Signal:
        """Any value in each cycle."""
        self._inputs.append(Signal(width, name=f"free_{len(self._inputs)}"))
        return self._inputs[-1]

    def past(self, value: Value) -> Signal:
        before = Signal(len(value))
        self.m.d.sync += before.eq(value)
        return before

    def ever(self, condition: Value) -> Signal:
        """Whether it held in any earlier cycle."""
        held = Signal()
        self.m.d.sync += held.eq(held | condition)
        return held

    def count(self, event: Value, width: int) -> Signal:
        total = Signal(width)
        self.m.d.sync += total.eq(total + event)
        return total

    def assume(self, condition: Value) -> None:
        self.m.d.comb += Assume(condition)

    def claim(self, when: Value, then: Value) -> None:
        self.claims.append(~when | then)

    def as_rtlil(self, cover: str | None) -> str:
        """With the claims, or else with one for the solver to refute: that `cover` never holds."""
        claims = [~self.covers[cover]] if cover else self.claims
        self.m.d.comb += [self._sync.rst.eq(0), *map(Assert, claims)]
        return str(rtlil.convert(self.m, ports=[self._sync.clk, *self._inputs], emit_src=False))
