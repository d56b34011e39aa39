"""What every proof is built from."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from amaranth import Module, Signal, Value
from amaranth.back import rtlil
from amaranth.hdl import Assert, Assume, ClockDomain

from nvbrick.link import ack_tracker, framer, intake, ram, receive_buffer, replay_buffer

NUMBER_BITS = 3
LONGEST_PACKET = 2
WINDOW = 8
SMALLEST_DEPTH = 8
RECEIVE_DEPTH = 16

SMALL_SIZES = {
    ram: {"MIN_DEPTH": SMALLEST_DEPTH},
    intake: {"MAX_PACKET_FLITS": LONGEST_PACKET},
    framer: {"RUN_MARKS": 5},
    ack_tracker: {"NUMBER_BITS": NUMBER_BITS, "COUNT_BITS": NUMBER_BITS + 1},
    replay_buffer: {
        "NUMBER_BITS": NUMBER_BITS,
        "COUNT_BITS": NUMBER_BITS + 1,
        "PACKET_LIMIT": (1 << NUMBER_BITS) - 4,
        "WINDOW_UNIT": WINDOW,
    },
    receive_buffer: {
        "NUMBER_BITS": NUMBER_BITS,
        "NOT_OPEN": (1 << NUMBER_BITS) - 1,
        "MIN_RESERVE": RECEIVE_DEPTH - WINDOW,
    },
}


@contextmanager
def small_sizes() -> Iterator[None]:
    """Shrinks what the protocol fixes, so that every counter wraps within a solver's reach."""
    with ExitStack() as patches:
        for module, sizes in SMALL_SIZES.items():
            patches.enter_context(patch.multiple(module, **sizes))  # type: ignore[call-overload]
        yield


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
