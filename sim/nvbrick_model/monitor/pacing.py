"""Turning one end's SerDes words into cycles, in the order of time at its lanes (L7)."""

from collections import deque

from ..lanes import lane_width
from ..serdes import Gearbox, WordFinder
from .end import EndWatcher


class Pacer:
    """Stands in front of a watcher, and gives it the words of both ports in turn.

    A received SerDes word is taken to fill the same time as the latest that was sent. A word's
    cycle is the one in which it ends, so it waits here until the other port has caught up.
    """

    def __init__(self, lanes: int, lane_bits: int, end: EndWatcher) -> None:
        self._end = end
        self._lane_bits = lane_bits
        self._width = lane_width(lanes)
        self._finder = WordFinder(lanes, lane_bits)
        self._gearbox = Gearbox(lanes, lane_bits, self._width)
        self._sent: deque[int] = deque()
        self._arrived: deque[tuple[int, int]] = deque()  # after how many cycles, and the word
        self._cycles = -WordFinder.LATENCY  # the finder's first words come before any cycle
        self._arrivals = 0
        self._lead = 0  # how many more bits a lane has sent than received

    def sends(self, word: int) -> None:
        words = self._finder.push(word)
        if self._sent:  # nothing arrived beside them, as the other clock is slower or has stopped
            self._catch_up()
        self._sent.extend(words)
        self._lead += self._lane_bits

    def receives(self, word: int) -> None:
        words = self._gearbox.push(word)
        self._lead -= self._lane_bits
        lead_cycles = -(-self._lead // self._width)  # rounded up, to cost the end no time
        for arrival in words:
            self._arrivals += 1
            self._arrived.append((self._arrivals + lead_cycles, arrival))
        self._catch_up()

    def _catch_up(self) -> None:
        sent, arrived = self._sent, self._arrived
        while True:
            while arrived and arrived[0][0] <= self._cycles:
                self._end.receives(arrived.popleft()[1])
            if not sent:
                return
            word = sent.popleft()
            self._cycles += 1
            if self._cycles > 0:
                self._end.sends(word)
