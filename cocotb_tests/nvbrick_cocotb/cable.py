"""The cable between two ends, with the golden monitor on it."""

import random
from collections.abc import Callable
from typing import NoReturn

import cocotb
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge

from nvbrick_model import Channel, Monitor, Partner, Wiring
from nvbrick_model.transaction import TransactionMonitor

from .end import EndDriver

TRAINING_CYCLES = 20_000


def random_skew(rng: random.Random, spread: int, lanes: int = 8) -> tuple[int, ...]:
    """Lane delays at a random bit offset, of which the extremes are exactly `spread` bits apart."""
    delays = [0, spread, *(rng.randint(0, spread) for _ in range(lanes - 2))][:lanes]
    rng.shuffle(delays)
    offset = rng.randrange(128 // lanes)
    return tuple(delay + offset for delay in delays)


class Cable:
    """Joins the link `a` to `b`, which is another, the golden model or `a`, and starts at once.

    `ab` and `ba` are the model's channels. The test fails in the cycle in which a rule is broken.
    A link that is cabled to itself uses only `ab`. Assign to `b` to move the cable, and excuse it.
    """

    def __init__(
        self,
        a: EndDriver,
        b: EndDriver | Partner,
        wiring: Wiring | None = None,
        *,
        ber: float = 0,
        seed: int = 0,
    ) -> None:
        wiring = wiring or Wiring(a.lanes)
        self.a, self.b = a, b
        self.ab, self.ba = Channel(wiring, ber, 2 * seed), Channel(wiring, ber, 2 * seed + 1)
        self.monitor = Monitor(wiring.lanes)
        if a.carries_transactions:
            ends = {"a": a, "b": b}.items()
            zeros = [name for name, end in ends if isinstance(end, EndDriver) and end.sends_zeros]
            self.transactions = TransactionMonitor(self.monitor, zeros=zeros)
            """Only if `a` carries transactions."""
        self.cycle = 0
        self.excused: set[str] = set()
        """The ends, "a" or "b", that a test makes break rules on purpose."""
        self.on_word: Callable[[int], None] | None = None
        """Called with each word that `a` sends, before it enters the cable."""
        cocotb.start_soon(self._run())

    async def _run(self) -> None:
        a, monitor = self.a, self.monitor
        # Halfway through the cycle, so that a cable of no length adds no cycle.
        edge = FallingEdge(a.clk)
        b_tx = 0
        await RisingEdge(a.clk)
        while True:
            await edge
            b = self.b
            a_tx = self._word_from("a", a)
            if self.on_word:
                self.on_word(a_tx)
            if isinstance(b, EndDriver):
                b_tx = self._word_from("b", b)
            b_rx = self.ab.step(a_tx)
            a_rx = b_rx if b is a else self.ba.step(b_tx)
            monitor.step(a_tx, a_rx, b_tx, b_rx)
            a.phy_rx.value = a_rx
            if isinstance(b, EndDriver):
                b.phy_rx.value = b_rx
            else:
                b_tx = b.step(b_rx)
            for violation in monitor.violations:
                if violation.end not in self.excused:
                    await self._fail(str(violation))
            self.cycle += 1

    def _word_from(self, name: str, end: EndDriver) -> int:
        try:
            return int(end.phy_tx.value.to_unsigned())
        except ValueError:
            cause = f"cycle {self.cycle}: end {name} has X or Z on phy_tx; is an input undriven?"
            raise AssertionError(cause) from None

    async def _fail(self, cause: str) -> NoReturn:
        """At the end of the cycle, so that the waves hold the bad word for `nvbrick decode`."""
        # A test that returns meanwhile fails too, but cocotb then drops the message.
        cocotb.log.error("%s", cause)
        try:
            await RisingEdge(self.a.clk)
        finally:
            raise AssertionError(cause) from None

    async def wait(self, cycles: int) -> None:
        await ClockCycles(self.a.clk, cycles)

    async def until(self, done: Callable[[], object], limit: int, what: str) -> None:
        deadline = self.cycle + limit
        while not done():
            assert self.cycle < deadline, f"{what} took more than {limit:,} cycles"
            await self.wait(1)

    async def trained(self, limit: int = TRAINING_CYCLES) -> None:
        await self.until(lambda: self.a.link_up and self.b.link_up, limit, "training")
