"""The memory on `m_axi`: an `AxiRam` that keeps a log, and fails where it is told to."""

from collections import deque
from typing import Any

from cocotbext.axi import AxiRam

from .burst import Burst

ADDRESS_BITS = 48
OKAY, EXOKAY, SLVERR, DECERR = range(4)


class Target(AxiRam):
    """The whole address space, 0 until written. `read` and `write` reach it from the side."""

    def __init__(self, bus: Any, clk: Any, rst: Any, beside: "Target | None" = None) -> None:
        """With `beside`, it is another port of that one's memory, and fails in the same places."""
        super().__init__(bus, clk, rst, size=1 << ADDRESS_BITS, mem=beside.mem if beside else None)
        writer, reader = self.write_if, self.read_if
        self.aw, self.w, self.b = writer.aw_channel, writer.w_channel, writer.b_channel
        self.ar, self.r = reader.ar_channel, reader.r_channel
        self.reads: list[Burst] = []
        self.writes: list[Burst] = []
        self._errors: list[tuple[range, int, bool]] = beside._errors if beside else []
        self._bresp = OKAY
        self._rresp: deque[int] = deque()
        # AxiRam serves one read and one write at a time, so each response is for the last command.
        self._next_aw, self.aw.recv = self.aw.recv, self._begin_write
        self._next_ar, self.ar.recv = self.ar.recv, self._begin_read
        self._send_b, self.b.send = self.b.send, self._end_write
        self._send_r, self.r.send = self.r.send, self._give_beat
        writer._write = self._store

    def add_error(
        self, address: int, length: int, status: int = SLVERR, *, readable: bool = False
    ) -> None:
        """A read beat or a write burst that covers any of these bytes gets `status`.

        Unless that is EXOKAY, such a burst writes nothing.
        """
        self._errors.append((range(address, address + length), status, readable))

    def _status(self, span: range, *, reading: bool) -> int:
        hit = (
            status
            for bad, status, readable in self._errors
            if max(span.start, bad.start) < min(span.stop, bad.stop) and not (reading and readable)
        )
        return max(hit, default=OKAY)

    async def _begin_write(self) -> Any:
        aw = await self._next_aw()
        self.writes.append(burst := _burst("aw", aw))
        self._bresp = max(self._status(span, reading=False) for span in burst.spans())
        return aw

    async def _store(self, address: int, data: bytes) -> None:
        if self._bresp < SLVERR:
            self.write(address, data)

    async def _end_write(self, b: Any) -> None:
        b.bresp = self._bresp
        await self._send_b(b)

    async def _begin_read(self) -> Any:
        ar = await self._next_ar()
        self.reads.append(burst := _burst("ar", ar))
        self._rresp = deque(self._status(span, reading=True) for span in burst.spans())
        return ar

    async def _give_beat(self, r: Any) -> None:
        r.rresp = self._rresp.popleft()
        await self._send_r(r)


def _burst(channel: str, command: Any) -> Burst:
    names = ("addr", "len", "size", "burst", "id", "lock")
    address, length, size, kind, id, lock = (int(getattr(command, channel + n)) for n in names)
    return Burst(address, length + 1, size, kind, id, bool(lock))
