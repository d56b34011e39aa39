"""cocotbext-axi on every bus of a node, and its routes and copies."""

import logging
import random
from collections.abc import Iterable
from typing import Any

from cocotbext.axi import AxiBus

from ..end import numbers, stall_at_random
from ..endpoint.manager import Manager
from ..endpoint.supervision import supervise
from ..endpoint.target import Target
from ..stream_checker import StreamChecker
from .copier import Copier
from .ports import FabricDriver


class NodeDriver(FabricDriver):
    """`clients` has a `Manager` for each `s_axi`, and `banks` a port of `ram` for each `m_axi`."""

    def __init__(self, dut: Any, node_id: int, *, identity: int = 0) -> None:
        super().__init__(dut, identity=identity)
        for link in self.links:
            link.sends_zeros = True
        dut.node_id.value = self.node_id = node_id
        clk, rst, bus = self.clk, self.rst, self.links[0]._bus
        self.copier = Copier(dut)
        self.clients: list[Manager] = []
        self.banks: list[Target] = []
        checkers = []
        for name in (f"s{number}_axi" for number in numbers(dut, "s{}_axi_awvalid")):
            self.clients.append(
                Manager(bus(AxiBus, name, logging.ERROR), f"{name}_awatop", clk, rst)
            )
            checkers += [StreamChecker(dut, name, rst, channel) for channel in ("b", "r")]
        for name in (f"m{number}_axi" for number in numbers(dut, "m{}_axi_awvalid")):
            self.banks.append(Target(bus(AxiBus, name), clk, rst, *self.banks[:1]))
            checkers += [StreamChecker(dut, name, rst, channel) for channel in ("aw", "w", "ar")]
        self.ram = self.banks[0]
        users: list[Manager | Target] = [*self.clients, *self.banks]
        self._channels = [c for user in users for c in (user.aw, user.w, user.b, user.ar, user.r)]
        models = [*(client.master for client in self.clients), *self.banks]
        halves = [half for model in models for half in (model.write_if, model.read_if)]
        supervise(clk, rst, halves + self._channels, checkers)

    async def route(self, destination: int, links: Iterable[int]) -> None:
        mask = sum(1 << link for link in set(links))
        await self._routes.send(destination=destination, links=mask)

    def hesitate(self, rng: random.Random, chance: float) -> None:
        """Stalls each channel of each bus in this share of the cycles."""
        for channel in self._channels:
            stall_at_random(channel, rng, chance)
