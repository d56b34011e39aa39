"""The SerDes of a `Cable` on which an end has `tx_clk`. It makes flit times of that end's words."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import cocotb
from cocotb.triggers import Timer

from nvbrick_model import Gearbox, WordFinder
from nvbrick_model.bits import FLIT_BITS
from nvbrick_model.lanes import lane_width

from .end import CLOCK_PERIOD_NS, EndDriver
from .stream_checker import StreamError, known

# A plain end needs a word in every cycle, so a few wait to even out a geared far end's.
RESERVE = 4


def latency_of(end: EndDriver) -> int:
    """The most cycles that a word spends here, out and back: the finder's, and a wait for words."""
    return 3 + 3 * -(-end.port_bits // FLIT_BITS) if end.geared else 0


class PlainSerdes:
    """Of an end whose words are flits, on its own `clk`."""

    def __init__(self, end: EndDriver) -> None:
        self._end, self._arriving = end, deque([0] * RESERVE)

    def sent(self) -> Iterator[int]:
        """Call it halfway through each cycle of `clk`."""
        self._end.phy_rx.value = self._arriving.popleft() if self._arriving else 0
        yield known("phy_tx", self._end.phy_tx)

    def give(self, word: int) -> None:
        self._arriving.append(word)


class GearedSerdes:
    """Drives `tx_clk` at the flit rate, and `rx_clk` as the words come.

    With `refill`, which has to call `give`, `rx_clk` runs `ppm` faster and asks for its words.
    """

    def __init__(
        self, end: EndDriver, ppm: int = 0, refill: Callable[[], None] | None = None
    ) -> None:
        self._end, self._refill = end, refill
        lane_bits = end.port_bits // end.lanes
        self._finder = WordFinder(end.lanes, lane_bits)
        self._gearbox = Gearbox(end.lanes, lane_width(end.lanes), lane_bits)
        self._leaving: deque[int] = deque()
        self._arriving: deque[int] = deque()
        self._error: StreamError | None = None
        end.stop_serdes_clocks()
        period = 1000 * CLOCK_PERIOD_NS * end.port_bits / FLIT_BITS
        cocotb.start_soon(_clock(end.port("tx_clk"), period, self._take))
        cocotb.start_soon(_clock(end.port("rx_clk"), period * (1 - ppm / 1e6), self._deliver))

    def sent(self) -> Iterator[int]:
        """The flit times since the last call. A wide word's are spread over several."""
        if self._error:
            raise self._error
        keep = self._end.port_bits // FLIT_BITS
        for _ in range(max(len(self._leaving) - keep, bool(self._leaving))):
            yield self._leaving.popleft()

    def give(self, word: int) -> None:
        self._arriving += self._gearbox.push(word)

    def _take(self) -> bool:
        try:
            self._leaving += self._finder.push(known("phy_tx", self._end.phy_tx))
        except StreamError as error:
            self._error = error
        return True

    def _deliver(self) -> bool:
        while self._refill and not self._arriving:
            self._refill()
        if not self._arriving:
            return False
        self._end.phy_rx.value = self._arriving.popleft()
        return True


async def _clock(port: Any, picoseconds: float, has_word: Callable[[], bool]) -> None:
    """Keeps the exact rate, whatever the period. It leaves out an edge that would have no word."""
    owed = 0.0
    while True:
        whole = round(owed := owed + picoseconds)
        owed -= whole
        port.value = 0
        rises = has_word()
        await Timer(whole // 2, "ps")
        port.value = rises
        await Timer(whole - whole // 2, "ps")
