"""What every generated module with a link has: clocks, a reset, the SerDes and status."""

import logging
import random
from itertools import count, takewhile
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import AxiStreamBus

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


class EndDriver:
    """One end of a `Cable`: the ports of `dut` whose names begin with `prefix`.

    In a gang, `link` follows that prefix on all but `clk` and `rst`. `lanes` defaults to the width
    of `lane_polarity`, or to 8 without that port. `identity` goes on that port, if there is one.
    """

    counter_names: tuple[str, ...] = ()
    carries_transactions = False
    sends_zeros = False
    """Whether its `Cable` holds it to P7."""

    def __init__(
        self, dut: Any, prefix: str, lanes: int | None, link: str = "", *, identity: int = 0
    ) -> None:
        self._dut, self._prefix, self._link = dut, prefix, link
        self.clk, self.rst = self.port("clk"), self.port("rst")
        self.phy_tx, self.phy_rx = self.port("phy_tx"), self.port("phy_rx")
        self.lanes = lanes or (len(self.port("lane_polarity")) if self.has("lane_polarity") else 8)
        self._rx_clock: Clock | None = None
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
        Clock(self.clk, CLOCK_PERIOD_NS, "ns", impl="gpi").start(start_high=False)
        self.start_rx_clock()
        cocotb.start_soon(self._release(self.rst, reset_cycles))

    def start_rx_clock(self, ppm: int = 0) -> None:
        """Runs any `rx_clk` that much faster than `clk`. With 0, one that runs is left as it is."""
        if not self.has("rx_clk") or (self._rx_clock and not ppm):
            return
        if self._rx_clock:
            self._rx_clock.stop()
        period = round(CLOCK_PERIOD_NS * 1000 * (1 - ppm / 1e6))
        self._rx_clock = Clock(self.port("rx_clk"), period, "ps", "gpi", period_high=period // 2)
        self._rx_clock.start(start_high=False)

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
