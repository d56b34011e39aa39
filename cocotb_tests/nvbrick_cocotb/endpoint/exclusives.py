"""AXI's exclusive access monitor, for all the ports of one memory."""

from .burst import Burst


class ExclusiveMonitor:
    """Keeps one reservation for each ID of each port."""

    def __init__(self) -> None:
        self.enabled = True
        """If this is clear, an exclusive access is done as a plain one and gets OKAY."""
        self.failures = 0
        """Exclusive writes that were not done."""
        self._reserved: dict[tuple[object, int], Burst] = {}

    def reserve(self, port: object, read: Burst) -> bool:
        if self.enabled:
            _check(read)
            self._reserved[port, read.id] = read
        return self.enabled

    def claim(self, port: object, write: Burst) -> bool:
        """Whether an exclusive write succeeds. AXI wants it to match its read in every field."""
        _check(write)
        succeeds = self._reserved.pop((port, write.id), None) == write
        self.failures += not succeeds
        return succeeds

    def on_write(self, written: range) -> None:
        for owner, read in list(self._reserved.items()):
            if max(written.start, read.address) < min(written.stop, read.address + _length(read)):
                del self._reserved[owner]


def _length(burst: Burst) -> int:
    return burst.beats << burst.size


def _check(burst: Burst) -> None:
    length = _length(burst)
    legal = length <= 128 and length.bit_count() == 1 and burst.address % length == 0
    assert legal and burst.beats <= 16, f"AXI allows no such exclusive access: {burst}"
