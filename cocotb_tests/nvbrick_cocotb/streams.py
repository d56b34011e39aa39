"""The cable of `nvbrick send` for what `BlockCable` cannot serve: frames, wide ends, `tx_clk`."""

from collections import deque
from itertools import compress
from typing import Any

from cocotbext.axi import AxiStreamFrame

from nvbrick_model import Packet, Wiring

from .blocks import Arrival
from .cable import Cable
from .chunks import bytes_of, packet_of
from .driver import LinkDriver


class StreamCable:
    """The same members, from two `LinkDriver`s and a `Cable`. A packet's bytes go as one frame."""

    def __init__(self, dut: Any, wiring: Wiring, ber: float, seed: int, clk_ratio: float) -> None:
        self._ends = self._a, self._b = LinkDriver(dut, "a_"), LinkDriver(dut, "b_")
        self._frames = self._a.has("s_axis_tkeep")
        self._a.clk_ratio = self._b.clk_ratio = clk_ratio
        self._cable = Cable(self._a, self._b, wiring, ber=ber, seed=seed)
        self.ab, self.ba = self._cable.ab, self._cable.ba
        self.up_at: int | None = None
        self.arrivals: deque[Arrival] = deque()

    @property
    def cycle(self) -> int:
        return self._cable.cycle

    async def start(self) -> None:
        for end in self._ends:
            end.start()
        await self._cable.wait(2)

    def send(self, packet: Packet) -> None:
        if not self._frames:
            self._a.send(packet)
        elif content := bytes_of(packet):
            self._a.source.send_nowait(content)
        else:
            self._a.source.send_nowait(AxiStreamFrame(b"\0", tkeep=[0]))

    async def step(self) -> None:
        await self._cable.wait(1)
        if self.up_at is None and all(end.link_up for end in self._ends):
            self.up_at = self.cycle
        assert self._a.sink.empty(), "a packet arrived that was never sent"
        while not self._b.sink.empty():
            if self._frames:
                frame = self._b.sink.recv_nowait(compact=False)
                packet = packet_of(bytes(compress(frame.tdata, frame.tkeep)))
            else:
                packet = await self._b.receive()
            self.arrivals.append(Arrival(self.cycle, packet))

    def status(self, name: str) -> int:
        """What link b found on its lanes, or the sum of a counter."""
        return self._b[name] if name.startswith("lane_") else self._a[name] + self._b[name]
