"""The SerDes of a `Cable` on which an end is not plain. It makes flit times of its words."""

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

# An end that receives on `clk` needs a word in every cycle, so a few flits wait to even them out.
RESERVE = 4


def latency_of(end: EndDriver) -> int:
    """The most cycles that a word spends here, out and back: the finder's, and a wait for words."""
    return 0 if end.plain else 3 + 3 * -(-end.port_bits // FLIT_BITS)


class PlainSerdes:
    """Of an end whose words are flits, on its own `clk`."""

    def __init__(self, end: EndDriver) -> None:
        self._end, self._arriving = end, deque([0] * RESERVE)

    def start(self) -> None:
        """It has no clock of its own."""

    def clock(self) -> None:
        """Call it halfway through each cycle of `clk`."""
        self._end.phy_rx.value = self._arriving.popleft() if self._arriving else 0

    def sent(self) -> Iterator[int]:
        yield known("phy_tx", self._end.phy_tx)

    def give(self, word: int) -> None:
        self._arriving.append(word)


class GearedSerdes:
    """Drives `tx_clk` at the flit rate, and `rx_clk` as the words come.

    A port that lacks its clock is served on `clk`.

    With `refill`, which has to call `give`, `rx_clk` runs `ppm` faster and asks for its words.
    """

    def __init__(
        self, end: EndDriver, ppm: int = 0, refill: Callable[[], None] | None = None
    ) -> None:
        self._end, self._ppm, self._refill = end, ppm, refill
        lane_bits = end.port_bits // end.lanes
        self._finder = WordFinder(end.lanes, lane_bits)
        self._gearbox = Gearbox(end.lanes, lane_width(end.lanes), lane_bits)
        self._leaving: deque[int] = deque()
        self._arriving: deque[int] = deque()
        self._error: StreamError | None = None
        self._receives_on_clk = not end.has("rx_clk")
        for _ in range(RESERVE * self._receives_on_clk):
            self.give(0)

    def start(self) -> None:
        end, ppm = self._end, self._ppm
        end.stop_serdes_clocks()
        period = 1000 * CLOCK_PERIOD_NS * end.port_bits / FLIT_BITS
        if end.geared:
            cocotb.start_soon(_clock(end.port("tx_clk"), period, self._take))
        if not self._receives_on_clk:
            cocotb.start_soon(_clock(end.port("rx_clk"), period * (1 - ppm / 1e6), self._deliver))

    def clock(self) -> None:
        """Call it halfway through each cycle of `clk`."""
        if not self._end.geared:
            self._take()
        if self._receives_on_clk and not self._deliver():
            self._end.phy_rx.value = 0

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
