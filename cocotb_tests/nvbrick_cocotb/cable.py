"""The cable between two ends, with the golden monitor on it."""

import random
from collections.abc import Callable
from typing import NoReturn, TypeVar

import cocotb
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge, Timer

from nvbrick_model import Channel, Deadlines, Event, Monitor, Partner, Wiring, WordFinder
from nvbrick_model.bits import FLIT_BITS
from nvbrick_model.reach import reach_of
from nvbrick_model.transaction import TransactionMonitor

from . import journal
from .end import CLOCK_PERIOD_NS, EndDriver
from .serdes import GearedSerdes, PlainSerdes, latency_of
from .stream_checker import StreamError, known

TRAINING_CYCLES = 20_000
T = TypeVar("T")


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

    If `a` has `rx_clk` and `b` is the model, `b` sends on that clock, `ppm` faster than `clk`.
    Cycles are numbered as `nvbrick decode` does, given the edges of `clk` that have passed.

    A cycle is a flit time. If an end has `tx_clk` or a pace above 1, the cable also plays its
    SerDes, which adds `latency` cycles between the end's ports and the monitor. The deadlines allow
    for them.
    """

    def __init__(
        self,
        a: EndDriver,
        b: EndDriver | Partner,
        wiring: Wiring | None = None,
        *,
        ber: float = 0,
        seed: int = 0,
        ppm: int = 0,
        edges_passed: int = 0,
    ) -> None:
        wiring = wiring or Wiring(a.lanes)
        self.a, self.b = a, b
        self.ab, self.ba = Channel(wiring, ber, 2 * seed), Channel(wiring, ber, 2 * seed + 1)
        self.cycle = edges_passed + 1
        if a.pace > 1:  # its SerDes starts an edge later
            self.cycle = (self.cycle + 1) * a.pace - WordFinder.LATENCY
        geared = [end for end in (a, b) if isinstance(end, EndDriver) and not end.plain]
        port_bits = max((end.port_bits for end in geared), default=FLIT_BITS)
        self.latency = max(map(latency_of, geared), default=0)
        deadlines = Deadlines().with_slack(port_bits).extended(self.latency)
        self.monitor = Monitor(wiring.lanes, deadlines, None, self._note, self.cycle)
        if a.carries_transactions:
            ends = {"a": a, "b": b}.items()
            zeros = [name for name, end in ends if isinstance(end, EndDriver) and end.sends_zeros]
            self.transactions = TransactionMonitor(self.monitor, zeros=zeros)
            """Only if `a` carries transactions."""
        self.excused: set[str] = set()
        """The ends, "a" or "b", that a test makes break rules on purpose."""
        self.on_word: Callable[[int], None] | None = None
        """Called with each word that `a` sends, before it enters the cable."""
        self.on_cycle: Callable[[], None] | None = None
        """Called once the monitor has seen a cycle. It may fail the test by an assertion."""
        self.on_clock: Callable[[], None] | None = None
        """The same, halfway through each cycle of `clk` of `a`. It comes before `on_cycle`."""
        self._b_tx = 0
        self._drifts = bool(ppm) and isinstance(b, Partner) and a.has("rx_clk")
        a.start_rx_clock(ppm if self._drifts else 0)
        if isinstance(b, EndDriver):
            b.start_rx_clock()
        if geared:
            cocotb.start_soon(self._run_geared(ppm))
            return
        if self._drifts:
            cocotb.start_soon(self._run_far_clock())
        cocotb.start_soon(self._run(a, self._step))

    @property
    def reach(self) -> int:
        """That of `a` (L5), once it has sent a frame. Every wait's limit is multiplied by it."""
        message = self.monitor.a.message
        return reach_of(message) if message else 1

    def _note(self, event: Event) -> None:
        if event.end == "a" and event.kind != "violation":
            journal.note(self.a.name, event)

    async def _run(self, end: EndDriver, step: Callable[[], None]) -> None:
        # Halfway through the cycle, so that a cable of no length adds no cycle.
        await RisingEdge(end.clk)
        await self._repeat(FallingEdge(end.clk), step)

    async def _run_serdes(
        self, end: EndDriver, serdes: GearedSerdes | PlainSerdes, carry: Callable[[], None]
    ) -> None:
        """A wide end's flits are carried one by one, so that a test can act between any two."""

        def clock() -> None:
            if self.on_clock and end is self.a:
                self.on_clock()
            serdes.clock()
            if end.pace == 1:
                carry()

        # By then a reset has reached `phy_tx`.
        await RisingEdge(end.clk)
        await FallingEdge(end.clk)
        serdes.start()
        cocotb.start_soon(self._run(end, clock))
        if end.pace == 1:
            return
        await FallingEdge(end.clk)
        # What a test writes must not race an edge of `clk`.
        await Timer(CLOCK_PERIOD_NS / 4, "ns")
        await self._repeat(Timer(CLOCK_PERIOD_NS, "ns"), carry)

    async def _repeat(self, trigger: FallingEdge | Timer, step: Callable[[], None]) -> None:
        while True:
            await trigger
            try:
                step()
            except AssertionError as error:
                await self._fail(str(error))

    def _step(self) -> None:
        a_tx = self._word_from("a", self.a)
        if self.on_word:
            self.on_word(a_tx)
        if self._drifts and isinstance(self.b, Partner):
            self.monitor.a_to_b(a_tx, b_rx := self.ab.step(a_tx))
            self.b.receives(b_rx)
        else:
            self._carry_both_ways(a_tx)
        self._check()
        if self.on_clock:
            self.on_clock()
        self._end_cycle()

    def _check(self) -> None:
        for violation in self.monitor.violations:
            if violation.end not in self.excused:
                raise AssertionError(str(violation))

    def _end_cycle(self) -> None:
        if self.on_cycle:
            self.on_cycle()
        self.cycle += 1

    async def _run_geared(self, ppm: int) -> None:
        """Each direction goes at its own pace, as its sender's SerDes gives words."""
        a, b = self.a, self.b

        def back(b_tx: int) -> None:
            self.monitor.b_to_a(b_tx, a_rx := self.ba.step(b_tx))
            near.give(a_rx)

        def partner_sends() -> None:
            assert isinstance(self.b, Partner), "a geared cable can be moved only to another model"
            back(self.b.sends())

        def serdes(end: EndDriver) -> GearedSerdes | PlainSerdes:
            if end.plain:
                return PlainSerdes(end)
            return GearedSerdes(end, ppm, partner_sends) if self._drifts else GearedSerdes(end)

        near = serdes(a)
        far = serdes(b) if isinstance(b, EndDriver) and b is not a else None

        def forth(a_tx: int) -> None:
            if self.on_word:
                self.on_word(a_tx)
            b_rx = self.ab.step(a_tx)
            if self.b is a:
                self.monitor.step(a_tx, b_rx, a_tx, b_rx)
                near.give(b_rx)
            elif isinstance(self.b, Partner):
                self.monitor.a_to_b(a_tx, b_rx)
                if not self._drifts:
                    partner_sends()
                self.b.receives(b_rx)
            elif far:
                self.monitor.a_to_b(a_tx, b_rx)
                far.give(b_rx)
            self._check()
            self._end_cycle()

        def step_a() -> None:
            for word in self._known("a", lambda: list(near.sent())):
                forth(word)

        def step_b() -> None:
            for word in self._known("b", lambda: list(far.sent() if far else ())):
                back(word)

        if far and isinstance(b, EndDriver):
            cocotb.start_soon(self._run_serdes(b, far, step_b))
        await self._run_serdes(a, near, step_a)

    def _carry_both_ways(self, a_tx: int) -> None:
        a, b = self.a, self.b
        b_tx = self._word_from("b", b) if isinstance(b, EndDriver) else self._b_tx
        b_rx = self.ab.step(a_tx)
        a_rx = b_rx if b is a else self.ba.step(b_tx)
        self.monitor.step(a_tx, a_rx, b_tx, b_rx)
        a.phy_rx.value = a_rx
        if isinstance(b, EndDriver):
            b.phy_rx.value = b_rx
        else:
            self._b_tx = b.step(b_rx)

    async def _run_far_clock(self) -> None:
        clock = self.a.port("rx_clk")
        edge = FallingEdge(clock)
        await RisingEdge(clock)
        while True:
            await edge
            assert isinstance(self.b, Partner), "only the model can send on a clock that drifts"
            b_tx = self.b.sends()
            self.monitor.b_to_a(b_tx, a_rx := self.ba.step(b_tx))
            self.a.phy_rx.value = a_rx

    def _word_from(self, name: str, end: EndDriver) -> int:
        return self._known(name, lambda: known("phy_tx", end.phy_tx))

    def _known(self, name: str, read: Callable[[], T]) -> T:
        try:
            return read()
        except StreamError as error:
            cause = f"cycle {self.cycle}: end {name} breaks {error}; is an input undriven?"
            raise AssertionError(cause) from None

    async def _fail(self, cause: str) -> NoReturn:
        """At the end of the cycle, so that the waves hold the bad word for `nvbrick decode`."""
        # A test that returns meanwhile fails too, but cocotb then drops the message.
        cocotb.log.error("%s", cause)
        journal.blame(cause)
        try:
            await RisingEdge(self.a.clk)
        finally:
            raise AssertionError(cause) from None

    async def wait(self, cycles: int) -> None:
        if not self.latency:
            await ClockCycles(self.a.clk, cycles)
            return
        goal, edge = self.cycle + cycles, RisingEdge(self.a.clk)
        while self.cycle < goal:
            await edge

    async def until(self, done: Callable[[], object], limit: int, what: str) -> None:
        began = self.cycle
        while not done():
            most = limit * self.reach
            assert self.cycle - began < most, f"{what} took more than {most:,} cycles"
            await ClockCycles(self.a.clk, 1)

    async def trained(self, limit: int = TRAINING_CYCLES) -> None:
        await self.until(lambda: self.a.link_up and self.b.link_up, limit, "training")
