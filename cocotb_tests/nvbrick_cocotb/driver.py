"""The user's side of one `nvbrick_link`."""

import logging
import random
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource

from nvbrick_model import Packet

COUNTERS = ("crc_errors", "replays", "recoveries", "peer_resets", "oversize_packets")
CLOCK_PERIOD_NS = 4


class LinkDriver:
    """Drives the ports of `dut` whose names begin with `prefix`.

    `source` and `sink` are cocotbext-axi's, with one 128-bit beat as their "byte". On a link built
    with `--frames` they have `tkeep` and real bytes, and are used directly. `lanes` defaults
    to the width of `lane_polarity`, or to 8 without that port.
    """

    def __init__(self, dut: Any, prefix: str = "", lanes: int | None = None) -> None:
        self._dut, self._prefix = dut, prefix
        self.clk, self.rst = self.port("clk"), self.port("rst")
        self.phy_tx, self.phy_rx = self.port("phy_tx"), self.port("phy_rx")
        self.lanes = lanes or (len(self.port("lane_polarity")) if self.has("lane_polarity") else 8)
        self.rst.value = 1
        self.phy_rx.value = 0
        for name in filter(self.has, ("abandon", "phy_restart")):
            self.port(name).value = 0
        self.source = self._stream(AxiStreamSource, "s_axis")
        self.sink = self._stream(AxiStreamSink, "m_axis")
        self.began_epoch = False
        """Whether the packet last received had `m_axis_tuser` set."""

    def _stream(self, kind: Any, name: str) -> Any:
        name = self._prefix + name
        logging.getLogger(f"cocotb.{self._dut._name}.{name}").setLevel(logging.WARNING)
        bus = AxiStreamBus.from_prefix(self._dut, name)
        return kind(bus, self.clk, self.rst, byte_lanes=None if hasattr(bus, "tkeep") else 1)

    def has(self, name: str) -> bool:
        return hasattr(self._dut, self._prefix + name)

    def port(self, name: str) -> Any:
        return getattr(self._dut, self._prefix + name)

    def __getitem__(self, name: str) -> int:
        """A port's value. Raises if any bit is X or Z."""
        return int(self.port(name).value)

    def counters(self) -> dict[str, int]:
        return {name: self[name] for name in COUNTERS}

    def start(self, reset_cycles: int = 1) -> None:
        """Starts the clocks in step, and releases the reset after this many edges."""
        Clock(self.clk, CLOCK_PERIOD_NS, "ns", impl="gpi").start(start_high=False)
        if self.has("rx_clk"):
            Clock(self.port("rx_clk"), CLOCK_PERIOD_NS, "ns", impl="gpi").start(start_high=False)
        cocotb.start_soon(self._release(self.rst, reset_cycles))

    async def pulse(self, name: str, cycles: int = 1) -> None:
        """Raises an input such as `rst` or `abandon`."""
        await RisingEdge(self.clk)
        self.port(name).value = 1
        await self._release(self.port(name), cycles)

    async def _release(self, port: Any, cycles: int) -> None:
        await ClockCycles(self.clk, cycles)
        port.value = 0

    @property
    def link_up(self) -> bool:
        return bool(self.port("link_up").value == 1)

    def send(self, packet: Packet) -> None:
        self.send_beats(packet.beats)

    def send_beats(self, beats: Sequence[int]) -> None:
        """Queues any beats, too many of them or with the ignored bits set."""
        self.source.send_nowait(AxiStreamFrame(list(beats)))

    async def receive(self) -> Packet:
        frame = await self.sink.recv(compact=False)
        packet = Packet.from_beats(frame.tdata)
        assert packet.beats == tuple(frame.tdata), "bits 127:83 of a first beat are not 0"
        self.began_epoch = bool(frame.tuser and frame.tuser[0])
        return packet

    def hesitate(self, rng: random.Random, *, pause: float = 0, stall: float = 0) -> None:
        """Makes the source pause, and the reader stall, in these shares of the cycles."""

        def pattern(chance: float) -> Iterator[bool]:
            draws = random.Random(rng.getrandbits(64))
            return (draws.random() < chance for _ in count())

        for stream, chance in ((self.source, pause), (self.sink, stall)):
            stream.set_pause_generator(pattern(chance) if chance else None)
            stream.pause = False
