"""The design, the partner and the cable, with the checks that run in every cycle of every case."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random
from typing import Any, NoReturn

import pytest
from cocotb.triggers import ClockCycles, Event, Timer

from nvbrick_model import Deadlines, Message, Packet, Partner, Scoreboard, Wiring
from nvbrick_model.bits import FLIT_BITS
from nvbrick_model.pace import lag_of, pace_of
from nvbrick_model.reach import CABLE_PER_REACH

from ..benches.common import ALL_SIZES, new_rng, random_drift
from ..cable import Cable
from ..driver import COUNTERS
from ..end import CLOCK_PERIOD_NS
from ..serdes import latency_of
from ..stream_checker import StreamError, known
from .case import Case, Need, Run
from .ports import Kind
from .users import Frames, NarrowFrames, Packets, Transactions, User

RESET_CYCLES = 16
CABLE_CYCLES = 4
# Long enough for a packet that is delivered twice to arrive.
QUIET_CYCLES = 100
# R4 and R7 give an answer 64 cycles, and the rest is for the cable both ways.
ANSWER_CYCLES = 64 + 24
# A pulse on `phy_reset_request` lasts longer than this.
GLANCE_CYCLES = 128

WARNINGS = {
    "version_mismatch": "T3",
    "lanes_mismatch": "T3",
    "cable_too_long": "T12",
    "clk_too_slow": "ports",
}
STREAMS = (Kind.LINK, Kind.FRAMES)


def _user(run: Run, rng: Random) -> User:
    if run.design.kind == Kind.FRAMES:
        narrow = len(run.dut.s_axis_tdata) < FLIT_BITS
        return NarrowFrames(run, rng) if narrow else Frames(run, rng)
    return Packets(run, rng) if run.design.kind == Kind.LINK else Transactions(run, rng)


@dataclass
class _Wait:
    done: Callable[[], object]
    cycles_left: int
    over: Event = field(default_factory=Event)


class Rig:
    """The design is end "a". A script runs halfway through a cycle, once all have been checked."""

    partner: Partner
    cable: Cable

    def __init__(self, run: Run) -> None:
        self.design, self._notes, options = run.design, run.notes, run.design.options
        self.patience, self.deaf = run.job.patience * options.reach, Deadlines.deaf * options.reach
        self.rng = new_rng()
        self.user = _user(run, self.rng)
        self.link = self.user.link
        self.lanes, self.max_skew = self.link.lanes, run.design.options.max_skew
        self.up = False
        self.word = 0
        """The latest on `phy_tx`."""
        self._link_up = self.link.port("link_up")
        self._has_sent = False
        self._restarts_at_rise: int | None = None
        self._wait: _Wait | None = None

    @property
    def pace(self) -> int:
        """That of the design's streams, or the one that it has announced if that is more (L8)."""
        return max(self.link.pace, pace_of(self.message))

    @property
    def lag(self) -> int:
        return lag_of(self.pace)

    @property
    def deadlines(self) -> Deadlines:
        return Deadlines().at_pace(self.pace)

    @property
    def answer(self) -> int:
        """The cycles in which the partner has the design's answer to what it sends."""
        return ANSWER_CYCLES + self.lag

    @property
    def slot(self) -> int:
        """The place in a word of `pace` flits, but for a fixed offset, of the partner's next."""
        return self.cable.monitor.reports[1].cycle % self.pace

    @property
    def longest(self) -> int:
        """The longest cable to a partner whose reach is 1."""
        return self.cable_of(min(self.design.options.max_cable, CABLE_PER_REACH))

    def cable_of(self, cycles: int) -> int:
        """The delay that makes one so long, with a geared design's SerDes and slack (L7)."""
        slack = Deadlines().with_slack(self.link.port_bits).at_pace(self.link.pace).slack
        return max(cycles - slack - latency_of(self.link), 0)

    @property
    def streams(self) -> Packets:
        assert isinstance(self.user, Packets), "this case is for links alone"
        return self.user

    @property
    def inbound(self) -> Scoreboard:
        return self.user.inbound

    @property
    def outbound(self) -> Scoreboard:
        return self.user.outbound

    @property
    def message(self) -> Message:
        """In the design's latest training frame."""
        return self.cable.monitor.a.message or Message()

    async def power_up(
        self, wiring: Wiring | None = None, ppm: int = 0, *, alone_for: int = 0, **partner: Any
    ) -> None:
        """Any `rx_clk` drifts, by `ppm` or else either way.

        `alone_for` cycles pass quickly, with no cable. The monitor then cannot judge the design.
        """
        link = self.link
        link.start(RESET_CYCLES)
        await ClockCycles(link.clk, RESET_CYCLES - 1)
        if alone_for:
            await Timer((alone_for - 0.5) * CLOCK_PERIOD_NS, "ns")
            await ClockCycles(link.clk, 1)
        self.partner = self.user.make_partner(max_skew=self.max_skew, **partner)
        self.cable = Cable(
            link,
            self.partner,
            wiring or Wiring(self.lanes, CABLE_CYCLES),
            seed=self.rng.getrandbits(32),
            ppm=ppm or random_drift(self.rng),
            edges_passed=RESET_CYCLES - 1 + alone_for // link.pace,
        )
        self.cable.excused = {"a", "b"} if alone_for else {"b"}
        self.cable.on_word, self.cable.on_clock = self._on_word, self._on_clock
        self.cable.on_cycle = self._on_cycle
        await self.wait(2 * link.pace)

    async def connect(self, wiring: Wiring | None = None, ppm: int = 0, **partner: Any) -> None:
        """Until a packet has crossed each way, so that both ends are framed and RUNNING."""
        await self.power_up(wiring, ppm, **partner)
        await self.trained()
        await self.exchange(1)

    async def speaks(self) -> None:
        if not await self.happens(lambda: self._has_sent, self.patience):
            expected = f"training frames on phy_tx within {self.patience:,} cycles"
            self.fail("silent", expected, "the design never send anything")

    async def trained(self) -> None:
        await self.speaks()
        if not await self.happens(lambda: self.partner.link_up, self.patience):
            expected = f"training to finish within {self.patience:,} cycles"
            self.fail("T9", expected, f"the design last show {self.message.state}")
        await self.until(lambda: self.up, "T9", "link_up")

    async def retrained(self) -> None:
        await self.until(lambda: not self.up, "T11", "link_up to fall")
        await self.until(lambda: self.up, "T9", "link_up")
        await self.trained()

    async def reset_both(self) -> None:
        await self.link.pulse("rst")
        self.partner.reset()
        self.user.begin_epoch()
        pipeline = self.deadlines.pipeline
        await self.until(lambda: not self.up, "T4", "link_up to fall after rst", pipeline)
        await self.wait(pipeline)

    def fail(self, rule: str, expected: str, seen: object) -> NoReturn:
        raise AssertionError(f"cycle {self.cable.cycle}: {StreamError(rule, expected, str(seen))}")

    def skip(self, reason: str) -> NoReturn:
        self._notes.skipped = reason
        pytest.skip(reason)

    @contextmanager
    def trying(self, rule: str, expected: str) -> Iterator[None]:
        """Whatever fails meanwhile is blamed on this, since a fault can show in many ways."""
        self._notes.trial = rule, expected
        yield
        self._notes.trial = None

    async def happens(self, done: Callable[[], object], limit: int) -> bool:
        if limit > 0 and not done():
            self._wait = _Wait(done, limit)
            await self._wait.over.wait()
        return bool(done())

    async def wait(self, cycles: int) -> None:
        await self.happens(bool, cycles)

    async def until(
        self, done: Callable[[], object], rule: str, what: str, limit: int | None = None
    ) -> None:
        limit = limit or self.patience
        if not await self.happens(done, limit):
            self.fail(rule, f"{what} within {limit:,} cycles", "it not happen")

    async def never(self, bad: Callable[[], object], cycles: int, rule: str, what: str) -> None:
        if await self.happens(bad, cycles):
            self.fail(rule, f"no {what}", "one")

    def read(self, name: str) -> int:
        """0 for an optional port that the design lacks."""
        try:
            return known(name, self.link.port(name)) if self.link.has(name) else 0
        except StreamError as error:
            self.fail(error.rule, error.expected, error.seen)

    async def shows(self, name: str, rule: str, value: int, *, or_more: bool = False) -> None:
        """Waits for a value on an optional port, if the design has it."""

        def right() -> bool:
            return self.read(name) >= value if or_more else self.read(name) == value

        if self.link.has(name) and not await self.happens(right, self.patience):
            self.fail(rule, f"{name} to be {value}{' or more' * or_more}", self.read(name))

    async def epoch_ends(self, pulses: int) -> None:
        """Waits until `epoch_ended`, if the design has it, has been high for this many cycles."""
        if self.link.has("epoch_ended"):
            streams = self.streams
            await self.happens(lambda: streams.epochs_ended >= pulses, self.patience)
            if streams.epochs_ended != pulses:
                self.fail("E7", f"epoch_ended to be high for {pulses} cycles", streams.epochs_ended)

    async def counted(self, **counts: int) -> None:
        """These, and 0 on the link's other counters and on its warnings."""
        for name in COUNTERS:
            await self.shows(name, "counters", counts.get(name, 0))
        for name, rule in WARNINGS.items():
            await self.shows(name, rule, 0)

    def packets(self, count: int, sizes: Sequence[int] = ALL_SIZES) -> list[Packet]:
        return [self.user.packet(self.rng.choice(sizes)) for _ in range(count)]

    def send(self, outbound: Iterable[Packet] = (), inbound: Iterable[Packet] = ()) -> None:
        for packet in outbound:
            self.user.offer(packet)
        for packet in inbound:
            self.user.send_to_design(packet)

    async def on_the_wire(self, outbound: Sequence[Packet]) -> None:
        """Until the design has sent these, whether or not they arrive."""
        sent = self.cable.monitor.a
        goal = sent.packets + len(outbound)
        self.send(outbound)
        await self.until(lambda: sent.packets >= goal, "progress", "a packet on the wire")
        await self.wait(QUIET_CYCLES + self.lag)

    async def delivered(self, board: Scoreboard) -> None:
        while owed := board.outstanding:
            if not await self.happens(lambda: board.outstanding < owed, self.patience):
                way = "to reach the design's user" if board is self.inbound else "from the design"
                expected = f"packet {board.delivered} {way} within {self.patience:,} cycles"
                self.fail("progress", expected, "no traffic")

    async def drain(self, quiet: int = QUIET_CYCLES) -> None:
        await self.delivered(self.inbound)
        await self.delivered(self.outbound)
        await self.until(lambda: not self.partner.pending, "R4", "an ack for every packet")
        await self.wait(quiet and quiet + self.lag)

    async def exchange(self, count: int, sizes: Sequence[int] = ALL_SIZES) -> None:
        self.send(self.packets(count, sizes), self.packets(count, sizes))
        await self.drain()

    def _on_word(self, word: int) -> None:
        self.word = word
        self._has_sent |= word != 0

    def _follow_link_up(self, up: bool) -> None:
        if up and not self.up:
            restarts = self.cable.monitor.a.restarts
            if restarts == self._restarts_at_rise:
                raise StreamError("ports", "link_up to fall only for a restart", "it fall and rise")
            self._restarts_at_rise = restarts
        self.up = up

    def _on_clock(self) -> None:
        try:
            self._follow_link_up(bool(known("link_up", self._link_up)))
            self.user.sample()
        except StreamError as error:
            self.fail(error.rule, error.expected, error.seen)

    def _on_cycle(self) -> None:
        if self.cable.cycle % GLANCE_CYCLES == 0 and self.read("phy_reset_request"):
            self.fail("ports", "no phy_reset_request from a link that was lately up or reset", 1)
        if wait := self._wait:
            wait.cycles_left -= 1
            if not wait.cycles_left or wait.done():
                self._wait = None
                wait.over.set()


class Cases(list[Case]):
    """Those of one module, each of which is a script for a `Rig`."""

    def add(
        self, rules: str, *needs: Need, kinds: tuple[Kind, ...] = tuple(Kind)
    ) -> Callable[[Callable[[Rig], Awaitable[None]]], None]:
        def register(script: Callable[[Rig], Awaitable[None]]) -> None:
            self.append(Case(script.__name__, rules, lambda run: script(Rig(run)), needs, kinds))

        return register
