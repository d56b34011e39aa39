"""What every generated module with a link has: clocks, a reset, the SerDes and status."""

import logging
import random
from itertools import count, takewhile
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiStreamBus

from nvbrick_model.bits import FLIT_BITS

# A flit time. A cycle of `clk` takes `pace` of them, unless the module has `tx_clk`.
CLOCK_PERIOD_NS = 4
# One picosecond in a period, which is the most within L6 that a usual `timescale` can show.
DRIFT_PPM = 250


def numbers(dut: Any, pattern: str) -> list[int]:
    """0, 1, 2 and so on, for as long as `pattern` with that number names a port of `dut`."""
    return list(takewhile(lambda number: hasattr(dut, pattern.format(number)), count()))


def stall_at_random(stream: Any, rng: random.Random, chance: float) -> None:
    """Pauses one of cocotbext-axi's sources or sinks in this share of the cycles."""
    draws = random.Random(rng.getrandbits(64)) if chance else None
    stream.set_pause_generator(draws and (draws.random() < chance for _ in count()))
    stream.pause = False


def _start_clock(port: Any, flit_times: float) -> Clock:
    period = round(1000 * CLOCK_PERIOD_NS * flit_times)
    clock = Clock(port, period, "ps", "gpi", period_high=period // 2)
    clock.start(start_high=False)
    return clock


class EndDriver:
    """One end of a `Cable`: the ports of `dut` whose names begin with `prefix`.

    In a gang, `link` follows that prefix on all but `clk` and `rst`. `lanes` defaults to the width
    of `lane_polarity`, or to 8 without that port. `identity` goes on that port, if there is one.
    """

    counter_names: tuple[str, ...] = ()
    carries_transactions = False
    sends_zeros = False
    """Whether its `Cable` holds it to P7."""
    clk_ratio = 1.13
    """With `tx_clk`: the cycles of `clk` in a flit time, by default this over `pace`. Set it before
    `start`."""

    def __init__(
        self, dut: Any, prefix: str, lanes: int | None, link: str = "", *, identity: int = 0
    ) -> None:
        self._dut, self._prefix, self._link = dut, prefix, link
        self.clk, self.rst = self.port("clk"), self.port("rst")
        self.phy_tx, self.phy_rx = self.port("phy_tx"), self.port("phy_rx")
        self.lanes = lanes or (len(self.port("lane_polarity")) if self.has("lane_polarity") else 8)
        self.geared, self.port_bits = self.has("tx_clk"), len(self.phy_tx)
        beat = len(self.port("s_axis_tdata")) if self.has("s_axis_tdata") else FLIT_BITS
        self.pace = max(beat // FLIT_BITS, 1)
        """The flits in a beat of its streams (L8)."""
        self.clk_ratio /= self.pace
        self._serdes_clocks: dict[str, Clock] = {}
        self._cabled = False
        self.rst.value = 1
        self.phy_rx.value = 0
        for name in filter(self.has, ("abandon", "phy_restart")):
            self.port(name).value = 0
        if self.has("identity"):
            self.port("identity").value = identity

    def _bus(self, kind: Any, name: str, log_level: int = logging.WARNING) -> Any:
        name = self._prefix + name
        logging.getLogger(f"cocotb.{self._dut._name}.{name}").setLevel(log_level)
        return kind.from_prefix(self._dut, name)

    def _stream(self, kind: Any, name: str) -> Any:
        bus = self._bus(AxiStreamBus, name)
        return kind(bus, self.clk, self.rst, byte_lanes=None if hasattr(bus, "tkeep") else 1)

    @property
    def name(self) -> str:
        """Such as "link2", or empty for the only link of a module."""
        return (self._prefix + self._link).rstrip("_")

    @property
    def plain(self) -> bool:
        """Whether each cycle of `clk` takes one flit from `phy_tx`."""
        return not self.geared and self.pace == 1

    def _full_name(self, name: str) -> str:
        own = self._prefix + self._link + name
        return own if self._link and hasattr(self._dut, own) else self._prefix + name

    def has(self, name: str) -> bool:
        return hasattr(self._dut, self._full_name(name))

    def port(self, name: str) -> Any:
        return getattr(self._dut, self._full_name(name))

    def __getitem__(self, name: str) -> int:
        """A port's value. Raises if any bit is X or Z."""
        return int(self.port(name).value)

    def counters(self) -> dict[str, int]:
        return {name: self[name] for name in filter(self.has, self.counter_names)}

    def start(self, reset_cycles: int = 1) -> None:
        """Starts the clocks, and releases the reset after this many edges."""
        _start_clock(self.clk, self.flit_times(1))
        self.start_rx_clock()
        cocotb.start_soon(self._release(self.rst, reset_cycles))

    def start_rx_clock(self, ppm: int = 0) -> None:
        """Runs any `rx_clk` that much fast, and any `tx_clk`. With 0, those that run are left."""
        if self._cabled or (self._serdes_clocks and not ppm):
            return
        for clock in self._serdes_clocks.values():
            clock.stop()
        word = self.port_bits / FLIT_BITS
        for name, period in (("rx_clk", word * (1 - ppm / 1e6)), ("tx_clk", word)):
            if self.has(name):
                self._serdes_clocks[name] = _start_clock(self.port(name), period)

    def stop_serdes_clocks(self) -> None:
        """Leaves `tx_clk` and `rx_clk` to a cable, for good."""
        self._cabled = True
        for clock in self._serdes_clocks.values():
            clock.stop()

    def flit_times(self, cycles: int) -> float:
        """How long this many cycles of `clk` take, whose period is whole picoseconds."""
        flit_time = 1000 * CLOCK_PERIOD_NS
        if not self.geared:
            return cycles * self.pace
        return cycles * round(flit_time / self.clk_ratio) / flit_time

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
