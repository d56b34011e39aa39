"""What a switch and a node share: numbered links, and inputs with a handshake."""

import random
from typing import Any

from cocotb.triggers import Lock, RisingEdge

from ..end import EndDriver, numbers
from ..endpoint.driver import COUNTERS
from ..stream_checker import known


class PortDriver(EndDriver):
    """One link's end of a `Cable`."""

    counter_names = COUNTERS
    carries_transactions = True

    def __init__(
        self, dut: Any, number: int | None, identity: int = 0, lanes: int | None = None
    ) -> None:
        link = "" if number is None else f"link{number}_"
        super().__init__(dut, "", lanes, link, identity=identity)


def pick_link(dut: Any, rng: random.Random) -> int | None:
    """One of the numbered links, if there are any. The others get their clocks, and no cable."""
    if not (links := numbers(dut, "link{}_phy_tx")):
        return None
    picked = rng.choice(links)
    for other in set(links) - {picked}:
        PortDriver(dut, other).start_rx_clock()
    return picked


class Commands:
    """Drives `stem`_valid and the fields beside it. Callers take turns."""

    def __init__(self, dut: Any, stem: str) -> None:
        self._dut, self._stem, self._turn = dut, stem, Lock()
        if hasattr(dut, f"{stem}_valid"):
            self._port("valid").value = 0

    def _port(self, name: str) -> Any:
        return getattr(self._dut, f"{self._stem}_{name}")

    async def send(self, **fields: int) -> None:
        async with self._turn:
            for name, value in {**fields, "valid": 1}.items():
                self._port(name).value = value
            while True:
                await RisingEdge(self._dut.clk)
                if self._dut.rst.value == 0 and known(f"{self._stem}_ready", self._port("ready")):
                    break
            self._port("valid").value = 0


class FabricDriver:
    """`links` has an end for each `Cable`."""

    def __init__(self, dut: Any, *, identity: int = 0, lanes: int | None = None) -> None:
        self.clk, self.rst = dut.clk, dut.rst
        self.links = [PortDriver(dut, n, identity, lanes) for n in numbers(dut, "link{}_phy_tx")]
        self._routes = Commands(dut, "route")

    def start(self) -> None:
        self.links[0].start()

    async def reset(self) -> None:
        await self.links[0].pulse("rst")
