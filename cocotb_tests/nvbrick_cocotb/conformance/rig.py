"""The design, the partner and the cable, with the checks that run in every cycle of every case."""

import json
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

import cocotb
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge

from nvbrick_model import Packet, Partner, Scoreboard, Wiring
from nvbrick_model.packet import MAX_FLITS, TRANSACTION_BITS

from ..benches.common import ALL_SIZES, random_packets
from ..cable import Cable
from ..driver import COUNTERS, LinkDriver
from ..stream_checker import StreamChecker, StreamError, known
from .job import FINDING, RESET_CYCLES, CaseJob, Finding

# Long enough for a packet that is delivered twice to arrive.
QUIET_CYCLES = 100


class Rig:
    """The design is end "a". `outbound` follows its packets, and `inbound` the partner's."""

    partner: Partner
    cable: Cable

    def __init__(self, dut: Any, job: CaseJob, alive: Callable[[int], None]) -> None:
        self.job, self._alive = job, alive
        self.rng = random.Random(f"{job.seed} {job.case}")
        self.link = link = LinkDriver(dut, lanes=job.lanes)
        self.s_axis, self.m_axis = (StreamChecker(dut, n, link.rst) for n in ("s_axis", "m_axis"))
        self._epoch_ended = link.port("epoch_ended") if link.has("epoch_ended") else None
        self._link_up, self._has_user = link.port("link_up"), link.has("m_axis_tuser")
        self.up = False
        self.epochs_ended = 0
        self.litter = False
        """Whether `s_axis` carries random data and `tlast` while `tvalid` is low."""
        self.begin_epoch()

    def begin_epoch(self) -> None:
        """Forgets the packets that are owed."""
        self.outbound, self.inbound = Scoreboard(), Scoreboard()

    async def power_up(self, wiring: Wiring | None = None, **partner: Any) -> None:
        link = self.link
        # The source would leave these at X until its first beat.
        link.port("s_axis_tdata").value = link.port("s_axis_tlast").value = 0
        link.start(RESET_CYCLES)
        await ClockCycles(link.clk, RESET_CYCLES - 1)
        # Ahead of the cable, so that an X is reported before the cable trips over it.
        cocotb.start_soon(self._watch())
        self.partner = Partner(link.lanes, max_skew=self.job.max_skew, **partner)
        wiring = wiring or Wiring(link.lanes, delay=4)
        self.cable = Cable(link, self.partner, wiring, seed=self.rng.getrandbits(32))
        # `_watch` reports the design's violations, and the partner is not on trial.
        self.cable.excused = {"a", "b"}

    async def connect(self, wiring: Wiring | None = None, **partner: Any) -> None:
        await self.power_up(wiring, **partner)
        await self.trained()

    async def trained(self) -> None:
        await self.until(lambda: self.partner.link_up, "T9", "the partner to finish training")
        await self.until(lambda: self.up, "T9", "link_up")

    def fail(self, rule: str, expected: str, seen: object) -> NoReturn:
        self._report(Finding(rule, self.cable.cycle, f"expected {expected}, saw {seen}"))

    async def wait(self, cycles: int) -> None:
        await self.cable.wait(cycles)

    async def until(
        self, done: Callable[[], object], rule: str, what: str, limit: int | None = None
    ) -> None:
        limit = limit or self.job.patience
        if not await self.happens(done, limit):
            self.fail(rule, f"{what} within {limit:,} cycles", "it not happen")

    async def never(self, bad: Callable[[], object], cycles: int, rule: str, what: str) -> None:
        if await self.happens(bad, cycles):
            self.fail(rule, f"no {what}", "one")

    async def happens(self, done: Callable[[], object], limit: int) -> bool:
        for _ in range(limit):
            if done():
                return True
            await RisingEdge(self.link.clk)
        return bool(done())

    def read(self, name: str) -> int:
        try:
            return known(name, self.link.port(name))
        except StreamError as error:
            self.fail(error.rule, error.expected, error.seen)

    async def shows(self, name: str, rule: str, value: int, *, or_more: bool = False) -> None:
        """Waits for a value on an optional port, if the design has it."""

        def right() -> bool:
            return self.read(name) >= value if or_more else self.read(name) == value

        if self.link.has(name) and not await self.happens(right, self.job.patience):
            self.fail(rule, f"{name} to be {value}{' or more' * or_more}", self.read(name))

    async def epoch_ends(self, pulses: int) -> None:
        """Waits until `epoch_ended`, if the design has it, has been high for this many cycles."""
        if self.link.has("epoch_ended"):
            await self.happens(lambda: self.epochs_ended >= pulses, self.job.patience)
            if self.epochs_ended != pulses:
                self.fail("E7", f"epoch_ended to be high for {pulses} cycles", self.epochs_ended)

    async def counted_nothing(self) -> None:
        for name in COUNTERS:
            await self.shows(name, "counters", 0)

    def packets(self, count: int, sizes: Sequence[int] = ALL_SIZES) -> list[Packet]:
        return random_packets(self.rng, count, sizes)

    def send(self, outbound: Iterable[Packet] = (), inbound: Iterable[Packet] = ()) -> None:
        for packet in outbound:
            self.outbound.expect(packet)
            ignored = self.rng.getrandbits(128 - TRANSACTION_BITS) << TRANSACTION_BITS
            self.link.send_beats([ignored | packet.transaction, *packet.payload])
        for packet in inbound:
            self.inbound.expect(packet)
            self.partner.send(packet)

    async def delivered(self, board: Scoreboard) -> None:
        while owed := board.outstanding:
            if not await self.happens(lambda: board.outstanding < owed, self.job.patience):
                place = "on m_axis" if board is self.inbound else "at the partner"
                expected = f"packet {board.delivered} {place} within {self.job.patience:,} cycles"
                self.fail("progress", expected, "no traffic")

    async def drain(self) -> None:
        await self.delivered(self.inbound)
        await self.delivered(self.outbound)
        await self.until(lambda: not self.partner.pending, "R4", "an ack for every packet")
        await self.wait(QUIET_CYCLES)

    async def exchange(self, count: int, sizes: Sequence[int] = ALL_SIZES) -> None:
        self.send(self.packets(count, sizes), self.packets(count, sizes))
        await self.drain()

    def _report(self, finding: Finding) -> NoReturn:
        Path(FINDING).write_text(json.dumps(asdict(finding)))
        raise AssertionError(str(finding))

    async def _watch(self) -> None:
        edge = FallingEdge(self.link.clk)
        await RisingEdge(self.link.clk)
        while True:
            await edge
            self._alive(self.cable.cycle)
            for violation in self.cable.monitor.violations:
                if violation.end == "a":
                    self._report(Finding(violation.rule, violation.cycle, violation.message))
            try:
                self._sample_ports()
            except StreamError as error:
                self.fail(error.rule, error.expected, error.seen)
            while self.partner.received:
                self._score(self.outbound, self.partner.received.popleft(), "F1", "on the wire")
            while not self.link.sink.empty():
                self._take(self.link.sink.recv_nowait(compact=False))
            if self.litter and not self.s_axis.valid:
                self.link.port("s_axis_tdata").value = self.rng.getrandbits(128)
                self.link.port("s_axis_tlast").value = self.rng.getrandbits(1)

    def _sample_ports(self) -> None:
        known("phy_tx", self.link.phy_tx)
        self.up = bool(known("link_up", self._link_up))
        if self._epoch_ended is not None:
            self.epochs_ended += known("epoch_ended", self._epoch_ended)
        self.s_axis.sample()
        self.m_axis.sample()

    def _take(self, frame: Any) -> None:
        beats, number = frame.tdata, self.inbound.delivered
        if len(beats) > MAX_FLITS:
            self.fail("F1", f"m_axis_tlast within {MAX_FLITS} beats", f"it after {len(beats)}")
        if upper := beats[0] >> TRANSACTION_BITS:
            self.fail("ports", "0 in bits 127:83 of a first beat on m_axis", f"{upper:#x}")
        self._score(self.inbound, Packet.from_beats(beats), "R2", "on m_axis")
        if self._has_user and frame.tuser[0] != (number == 0):
            expected = f"m_axis_tuser to be {number == 0:d} on packet {number} of an epoch"
            self.fail("E7", expected, frame.tuser[0])

    def _score(self, board: Scoreboard, packet: Packet, rule: str, place: str) -> None:
        try:
            board.deliver(packet)
        except AssertionError as error:
            self.fail(rule, f"each packet {place} once, in order and unchanged", error)
