"""cocotbext-axi on both buses of an endpoint."""

import logging
import random
from typing import Any

from cocotbext.axi import AxiBus, AxiStreamSink, AxiStreamSource

from ..end import EndDriver, stall_at_random
from ..stream_checker import StreamChecker
from .manager import Manager
from .native import NativeStreams
from .supervision import supervise
from .target import Target

COUNTERS = ("crc_errors", "replays", "recoveries", "peer_resets", "malformed_packets", "timeouts")


class EndpointDriver(EndDriver):
    """Drives the ports of `dut` whose names begin with `prefix`, and checks the handshakes.

    `axi` is an `AxiMaster` on `s_axi`, `manager` makes any other burst there, and `ram` is an
    `AxiRam` on `m_axi`. An endpoint built with `--native` has `native` in place of the first two.
    A gang needs a driver for each `link`, and only one of them is started.
    """

    counter_names = COUNTERS
    carries_transactions = True
    sends_zeros = True

    def __init__(
        self,
        dut: Any,
        prefix: str = "",
        link: int | None = None,
        *,
        identity: int = 0,
        lanes: int | None = None,
    ) -> None:
        number = "" if link is None else str(link)
        super().__init__(dut, prefix, lanes, number and f"link{number}_", identity=identity)
        s_axi, m_axi = f"s{number}_axi", f"m{number}_axi"
        self.ram = ram = Target(self._bus(AxiBus, m_axi), self.clk, self.rst)
        self._far_channels = [ram.aw, ram.w, ram.b, ram.ar, ram.r]
        models = [ram.write_if, ram.read_if]
        outputs = [(m_axi, channel) for channel in ("aw", "w", "ar")]
        if self.has(f"{s_axi}_awvalid"):
            # At a lower level, cocotbext-axi logs all the data of each burst that a reset cuts.
            bus = self._bus(AxiBus, s_axi, logging.ERROR)
            self.manager = manager = Manager(bus, f"{prefix}{s_axi}_awatop", self.clk, self.rst)
            self.axi, self.atomic = manager.master, manager.atomic
            self._near_channels = [manager.aw, manager.w, manager.b, manager.ar, manager.r]
            models += [self.axi.write_if, self.axi.read_if]
            outputs += [(s_axi, "b"), (s_axi, "r")]
        else:
            source = self._stream(AxiStreamSource, f"{s_axi}s")
            self.native = NativeStreams(source, self._stream(AxiStreamSink, f"{m_axi}s"))
            self._near_channels = [source, self.native.sink]
            outputs += [(f"{m_axi}s", "t")]

        models += [*self._near_channels, *self._far_channels]
        checkers = [StreamChecker(dut, prefix + bus, self.rst, name) for bus, name in outputs]
        supervise(self.clk, self.rst, models, checkers)

    def hesitate(self, rng: random.Random, *, manager: float = 0, ram: float = 0) -> None:
        """Stalls each channel of the local manager, and of the RAM, in these shares of cycles."""
        for channels, chance in ((self._near_channels, manager), (self._far_channels, ram)):
            for channel in channels:
                stall_at_random(channel, rng, chance)
