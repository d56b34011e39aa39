"""Which of an end's packets are settled, so that it must know them to be acknowledged (R6)."""

from collections import deque

from ..packet import MAX_FLITS
from .report import NEVER


class Settling:
    """Counts packets from the start of the epoch, without wrapping."""

    def __init__(self, cycles: int) -> None:
        self.packets = 0
        """How many are settled."""
        self._cycles = cycles
        self._acknowledged: deque[tuple[int, int]] = deque()  # a count, and since which cycle
        self._heard_at = NEVER

    def hear(self, packets: int, now: int) -> None:
        """The end has surely had a good header, which acknowledges this many packets."""
        self._heard_at = now
        if packets > (self._acknowledged[-1][0] if self._acknowledged else self.packets):
            self._acknowledged.append((packets, now))

    def interrupt(self) -> None:
        """The series of such headers is broken, so the end may have missed the latest."""
        self._acknowledged.clear()
        self._heard_at = NEVER

    def is_hearing(self, now: int) -> bool:
        """False after `interrupt`, and while a recovered clock has stopped."""
        return now - self._heard_at <= MAX_FLITS

    def advance(self, now: int) -> None:
        waiting = self._acknowledged
        while waiting and now - waiting[0][1] > self._cycles and self.is_hearing(now):
            self.packets = waiting.popleft()[0]
