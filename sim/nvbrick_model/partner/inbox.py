"""The packets between an end's receiver and its reader, and the `ack` they give (R2 to R4)."""

from collections import deque
from collections.abc import Iterator

from ..flit import NUMBERS, UNOPENED
from ..packet import Packet


class Inbox:
    """Holds exactly one window, so a packet is acknowledged only once the reader has taken it."""

    def __init__(self, window: int) -> None:
        self._window = window
        self._held: deque[tuple[Packet, bool]] = deque()
        self.clear()

    def clear(self) -> None:
        self._held.clear()
        self._held_flits = 0
        self.end_epoch()

    def end_epoch(self) -> None:
        """Number afresh. Packets still held are delivered, and delay the opening (E6)."""
        self.expected = 0
        self.ack = UNOPENED if self._held else 0
        self._first_of_epoch = True

    def has_room_for(self, packet: Packet) -> bool:
        return self._held_flits + packet.flits <= self._window

    def accept(self, packet: Packet) -> None:
        self._held.append((packet, self._first_of_epoch))
        self._held_flits += packet.flits
        self._first_of_epoch = False
        self.expected = (self.expected + 1) % NUMBERS

    def drain(self) -> Iterator[tuple[Packet, bool]]:
        """Hand over each packet, and whether it is the first of its epoch (E7)."""
        while self._held:
            yield self._held.popleft()
        self._held_flits = 0
        self.ack = self.expected
