"""The user's side of one `nvbrick_link`."""

import random
from collections.abc import Sequence
from typing import Any

from cocotbext.axi import AxiStreamFrame, AxiStreamSink, AxiStreamSource

from nvbrick_model import Packet

from .end import CLOCK_PERIOD_NS, EndDriver, stall_at_random

__all__ = ["CLOCK_PERIOD_NS", "COUNTERS", "LinkDriver"]

COUNTERS = ("crc_errors", "replays", "recoveries", "peer_resets", "oversize_packets")


class LinkDriver(EndDriver):
    """Drives the ports of `dut` whose names begin with `prefix`.

    `source` and `sink` are cocotbext-axi's, with one 128-bit beat as their "byte". On a link built
    with `--frames` they have `tkeep` and real bytes, and are used directly. `lanes` defaults
    to the width of `lane_polarity`, or to 8 without that port. `identity` goes on that port, if
    there is one.
    """

    counter_names = COUNTERS

    def __init__(
        self, dut: Any, prefix: str = "", lanes: int | None = None, *, identity: int = 0
    ) -> None:
        super().__init__(dut, prefix, lanes, identity=identity)
        self.source = self._stream(AxiStreamSource, "s_axis")
        self.sink = self._stream(AxiStreamSink, "m_axis")
        self.began_epoch = False
        """Whether the packet last received had `m_axis_tuser` set."""

    def send(self, packet: Packet) -> None:
        self.send_beats(packet.beats)

    def send_beats(self, beats: Sequence[int]) -> None:
        """Queues any beats, too many of them or with the ignored bits set."""
        self.source.send_nowait(AxiStreamFrame(list(beats)))

    async def receive(self) -> Packet:
        frame = await self.sink.recv(compact=False)
        packet = Packet.from_beats(frame.tdata)
        assert packet.beats == tuple(frame.tdata), "bits 127:83 of a first beat are not 0"
        self.began_epoch = bool(frame.tuser and frame.tuser[0])
        return packet

    def hesitate(self, rng: random.Random, *, pause: float = 0, stall: float = 0) -> None:
        """Makes the source pause, and the reader stall, in these shares of the cycles."""
        stall_at_random(self.source, rng, pause)
        stall_at_random(self.sink, rng, stall)
