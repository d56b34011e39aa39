"""cocotbext-axi on both buses of an endpoint."""

import logging
import random
from dataclasses import replace
from typing import Any, NamedTuple

import cocotb
from cocotb.queue import Queue
from cocotb.triggers import FallingEdge, RisingEdge
from cocotbext.axi import AxiBus, AxiStreamSink, AxiStreamSource

from nvbrick_model.transaction import Operation, Status, atomic_request

from ..end import EndDriver, stall_at_random
from ..stream_checker import StreamChecker
from .burst import atomic_burst, bytes_in
from .manager import Manager
from .native import NativeStreams
from .target import Target

COUNTERS = ("crc_errors", "replays", "recoveries", "peer_resets", "malformed_packets", "timeouts")
# AXI5 gives an atomic an ID that nothing else in flight has.
ATOMIC_IDS = range(9, 15)


class AtomicResult(NamedTuple):
    status: Status
    old: int | None
    """None after an error, and for a store."""


class EndpointDriver(EndDriver):
    """Drives the ports of `dut` whose names begin with `prefix`, and checks the handshakes.

    `axi` is an `AxiMaster` on `s_axi`, `manager` makes any other burst there, and `ram` is an
    `AxiRam` on `m_axi`. An endpoint built with `--native` has `native` in place of the first two.
    A gang needs a driver for each `link`, and only one of them is started.
    """

    counter_names = COUNTERS
    carries_transactions = True

    def __init__(self, dut: Any, prefix: str = "", link: int | None = None) -> None:
        number = "" if link is None else str(link)
        super().__init__(dut, prefix, None, number and f"link{number}_")
        s_axi, m_axi = f"s{number}_axi", f"m{number}_axi"
        self.ram = ram = Target(self._bus(AxiBus, m_axi), self.clk, self.rst)
        self._far_channels = [ram.aw, ram.w, ram.b, ram.ar, ram.r]
        models = [ram.write_if, ram.read_if]
        outputs = [(m_axi, channel) for channel in ("aw", "w", "ar")]
        if self.has(f"{s_axi}_awvalid"):
            # It would warn of each burst that a reset cuts short, with all its data.
            bus = self._bus(AxiBus, s_axi, logging.ERROR)
            self.manager = manager = Manager(bus, f"{prefix}{s_axi}_awatop", self.clk, self.rst)
            self.axi = manager.master
            self._near_channels = [manager.aw, manager.w, manager.b, manager.ar, manager.r]
            models += [self.axi.write_if, self.axi.read_if]
            outputs += [(s_axi, "b"), (s_axi, "r")]
            cocotb.start_soon(self._forget_at_each_reset())
        else:
            source = self._stream(AxiStreamSource, f"{s_axi}s")
            self.native = NativeStreams(source, self._stream(AxiStreamSink, f"{m_axi}s"))
            self._near_channels = [source, self.native.sink]
            outputs += [(f"{m_axi}s", "t")]
        self._atomic_ids: Queue[int] = Queue()
        for id in ATOMIC_IDS:
            self._atomic_ids.put_nowait(id)

        # So that the first reset keeps what is asked for before it ends.
        models += [*self._near_channels, *self._far_channels]
        for model in models:
            model.assert_reset(True)
        checkers = [StreamChecker(dut, prefix + bus, self.rst, name) for bus, name in outputs]
        cocotb.start_soon(self._run(models, checkers))

    async def _run(self, models: list[Any], checkers: list[StreamChecker]) -> None:
        await FallingEdge(self.rst)
        for model in models:
            model.assert_reset(False)
        edge = RisingEdge(self.clk)
        while True:
            await edge
            for checker in checkers:
                checker.sample()

    async def _forget_at_each_reset(self) -> None:
        while True:
            await FallingEdge(self.rst)
            await RisingEdge(self.rst)
            self.manager.forget()

    async def atomic(
        self,
        address: int,
        operation: Operation,
        v: int,
        s: int = 0,
        *,
        size: int = 2,
        store: bool = False,
    ) -> AtomicResult:
        """With the operands of X6. `size` is 2 for 4 bytes, or 3 for 8. A `store` has no R beat."""
        data = atomic_request(address, operation, v, s, size=size).data
        burst, strobes = atomic_burst(address, operation, size, store=store)
        id = await self._atomic_ids.get()
        try:
            reply = await self.manager.write(replace(burst, id=id), data, [strobes])
        finally:
            self._atomic_ids.put_nowait(id)
        assert reply.rresp in ([], [reply.bresp]), f"R and B disagree: {reply}"
        if store or reply.status != Status.OKAY:
            return AtomicResult(Status(reply.status), None)
        old = bytes_in(range(address, address + (1 << size)), reply.data[0])
        return AtomicResult(Status.OKAY, int.from_bytes(old, "little"))

    def hesitate(self, rng: random.Random, *, manager: float = 0, ram: float = 0) -> None:
        """Stalls each channel of the local manager, and of the RAM, in these shares of cycles."""
        for channels, chance in ((self._near_channels, manager), (self._far_channels, ram)):
            for channel in channels:
                stall_at_random(channel, rng, chance)
