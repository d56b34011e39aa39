"""The words that an end sent and received, and their replay through the golden monitors."""

import ctypes
from collections.abc import Iterator
from struct import iter_unpack

from nvbrick_model import EndMonitor, Monitor

from .shared import Sample, TraceState


class Trace(TraceState):
    """One end's `phy_tx` and `phy_rx`, a flit time at a time, for `cycles` after `record`."""

    def __init__(self, cycles: int) -> None:
        if cycles < 1:
            raise ValueError(f"a trace needs at least one cycle, not {cycles}")
        self._buffer = (Sample * (2 * cycles))()
        super().__init__(samples=ctypes.addressof(self._buffer), capacity=len(self._buffer))

    def __bytes__(self) -> bytes:
        return ctypes.string_at(self.samples, self.count * ctypes.sizeof(Sample))

    def __iter__(self) -> Iterator[tuple[bool, int]]:
        """`(sent, word)` in order of time. `sent` is false for a word on `phy_rx`."""
        for low, high, sent in iter_unpack("QQq", bytes(self)):
            yield bool(sent), high << 64 | low

    def cycles(self) -> Iterator[tuple[int, int]]:
        """The word sent and the word received in each cycle, if the two ends share a clock."""
        words = iter(self)
        for (first_was_sent, tx), (second_was_sent, rx) in zip(words, words, strict=False):
            if second_was_sent or not first_was_sent:
                raise ValueError("the ends do not share a clock; replay each with replay_end")
            yield tx, rx


def replay(monitor: Monitor, a: Trace, b: Trace) -> None:
    """Shows `monitor` two ends that share a clock, and that were recorded from their reset on."""
    for (a_tx, a_rx), (b_tx, b_rx) in zip(a.cycles(), b.cycles(), strict=True):
        monitor.step(a_tx, a_rx, b_tx, b_rx)


def replay_end(monitor: EndMonitor, trace: Trace) -> None:
    """Shows `monitor` one end, whatever the far end's clock."""
    for sent, word in trace:
        if sent:
            monitor.sends(word)
        else:
            monitor.receives(word)
