"""The end-to-end check: every packet is delivered once, in order and unchanged."""

from collections import deque

from .packet import Packet

_REMEMBERED = 256  # a replay goes back at most 127 packets (R5)


class Scoreboard:
    """Follows one direction of a link through one epoch."""

    def __init__(self) -> None:
        self.delivered = 0
        self._expected: deque[Packet] = deque()
        self._recent: deque[Packet] = deque(maxlen=_REMEMBERED)  # newest first

    @property
    def outstanding(self) -> int:
        """How many packets are expected and not yet delivered."""
        return len(self._expected)

    @property
    def upcoming(self) -> Packet | None:
        """The one that is expected next."""
        return self._expected[0] if self._expected else None

    def expect(self, packet: Packet) -> None:
        self._expected.append(packet)

    def deliver(self, packet: Packet) -> None:
        """Raise AssertionError unless `packet` is the next one expected."""
        if not self._expected or packet != self._expected[0]:
            raise AssertionError(self._diagnose(packet))
        self._recent.appendleft(self._expected.popleft())
        self.delivered += 1

    def _diagnose(self, packet: Packet) -> str:
        due = self.delivered
        if packet in self._expected:
            # Only the future could tell the two apart.
            early = due + self._expected.index(packet)
            return f"packet {due} lost or reordered: packet {early} came in its place"
        if packet in self._recent:
            again = due - 1 - self._recent.index(packet)
            return f"packet {again} repeated: it came again after packet {due - 1}"
        if self._expected:
            return f"packet {due} corrupted: {self._expected[0].difference(packet)}"
        return f"packet {due} corrupted or invented: expected none, saw a {packet}"
