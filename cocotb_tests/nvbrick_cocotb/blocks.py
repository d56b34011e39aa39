"""The cable of `nvbrick send`, which wakes Python once for a block of cycles.

A cable of n cycles cannot show a word sooner than that, so n + 1 words can be handled together, and
each link still sees exactly what a `Cable` would give it. transfer.v is the other half.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from cocotb.clock import Clock
from cocotb.triggers import Timer

from nvbrick_model import Channel, Monitor, Packet, Wiring
from nvbrick_model.bits import FLIT_BITS, FLIT_MASK

from .end import CLOCK_PERIOD_NS

SLOTS = 8
BEAT_BITS = FLIT_BITS + 1
SAMPLE_BITS = 3 * FLIT_BITS + 4
LAST, VALID, STRAY, UP = (1 << FLIT_BITS + bit for bit in range(4))
# By their first bit in a sample.
PORTS = {
    0: "the sender's phy_tx",
    FLIT_BITS: "the receiver's phy_tx",
    2 * FLIT_BITS: "the receiver's m_axis",
    3 * FLIT_BITS + 2: "the sender's m_axis",
    3 * FLIT_BITS + 3: "link_up",
}


class Arrival(NamedTuple):
    cycle: int
    packet: Packet


class BlockCable:
    """Joins link a, which sends packets, to link b. The monitor sees every word."""

    def __init__(self, dut: Any, wiring: Wiring, ber: float, seed: int) -> None:
        self._dut, self._block = dut, min(wiring.delay + 1, SLOTS)
        # A block's own length is part of the cable's.
        rest = replace(wiring, delay=wiring.delay + 1 - self._block)
        self.ab, self.ba = Channel(rest, ber, 2 * seed), Channel(rest, ber, 2 * seed + 1)
        self.cycle = 1
        """As `nvbrick decode` counts them, to which the reset is cycle 0."""
        self.monitor = Monitor(wiring.lanes, first_cycle=self.cycle)
        self.up_at: int | None = None
        """The first cycle in which both links were up."""
        self.arrivals: deque[Arrival] = deque()
        self._in_flight = deque([(0, 0)] * (self._block - 1))
        self._to_offer: deque[int] = deque()
        self._offered = self._ring = 0
        self._beats: list[int] = []
        self._period = Timer(self._block * CLOCK_PERIOD_NS, "ns")

    async def start(self) -> None:
        dut = self._dut
        dut.last_slot.value = self._block - 1
        dut.arriving.value = dut.beats.value = dut.offered.value = 0
        Clock(dut.clk, CLOCK_PERIOD_NS, "ns", impl="gpi").start(start_high=False)
        await Timer(CLOCK_PERIOD_NS / 4, "ns")

    def send(self, packet: Packet) -> None:
        self._to_offer.extend(packet.beats)
        self._to_offer[-1] |= LAST

    async def step(self) -> None:
        """Runs a block. Raises if a link breaks a rule."""
        await self._period
        arriving = 0
        for slot, sample in enumerate(self._samples()):
            a_tx, b_tx = sample & FLIT_MASK, sample >> FLIT_BITS & FLIT_MASK
            a_rx, b_rx = self.ba.step(b_tx), self.ab.step(a_tx)
            arriving |= (b_rx << FLIT_BITS | a_rx) << slot * 2 * FLIT_BITS
            self._in_flight.append((a_rx, b_rx))
            a_rx, b_rx = self._in_flight.popleft()
            self.monitor.step(a_tx, a_rx, b_tx, b_rx)
            self._read_streams(sample >> 2 * FLIT_BITS)
            self.cycle += 1
        if self.monitor.violations:
            # To the end of the cycle, so that the waves hold the bad word for `nvbrick decode`.
            await Timer(CLOCK_PERIOD_NS / 2, "ns")
            raise AssertionError(str(self.monitor.violations[0]))
        self._dut.arriving.value = arriving
        self._offer()

    def status(self, name: str) -> int:
        """What link b found on its lanes, or the sum of a counter."""
        return int(getattr(self._dut, name).value)

    def _samples(self) -> Iterator[int]:
        """Oldest first. They end at a violation, which an unknown bit may only follow from."""
        seen = str(self._dut.seen.value)
        for end in range(self._block * SAMPLE_BITS, 0, -SAMPLE_BITS):
            if self.monitor.violations:
                return
            bits = seen[end - SAMPLE_BITS : end]
            try:
                yield int(bits, 2)
            except ValueError:
                lowest = len(bits) - len(bits.rstrip("01"))
                port = PORTS[max(first for first in PORTS if first <= lowest)]
                raise AssertionError(f"cycle {self.cycle}: X or Z on {port}") from None

    def _read_streams(self, ports: int) -> None:
        if self.up_at is None and ports & UP:
            self.up_at = self.cycle
        assert not ports & STRAY, "a packet arrived that was never sent"
        if ports & VALID:
            self._beats.append(ports & FLIT_MASK)
            if ports & LAST:
                packet = Packet.from_beats(self._beats)
                assert packet.transaction == self._beats[0], "bits 127:83 of a first beat are not 0"
                self.arrivals.append(Arrival(self.cycle, packet))
                self._beats = []

    def _offer(self) -> None:
        room = int(self._dut.taken.value) + SLOTS - self._offered
        if count := min(room, len(self._to_offer)):
            for number in range(self._offered, self._offered + count):
                at = number % SLOTS * BEAT_BITS
                old = self._ring >> at & (LAST | FLIT_MASK)
                self._ring ^= (old ^ self._to_offer.popleft()) << at
            self._offered += count
            self._dut.beats.value, self._dut.offered.value = self._ring, self._offered
