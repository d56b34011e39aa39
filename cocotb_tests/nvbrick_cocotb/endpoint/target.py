"""The memory on `m_axi`: an `AxiRam` with exclusives, which keeps a log and fails where told."""

from collections import deque
from typing import Any

from cocotb.types import LogicArray
from cocotbext.axi import AxiRam

from .burst import BEAT_BYTES, Burst, strobes_of
from .exclusives import ExclusiveMonitor

# A Python object cannot be longer.
MOST_ADDRESS_BITS = 62
OKAY, EXOKAY, SLVERR, DECERR = range(4)


class Target(AxiRam):
    """The whole address space, 0 until written. `read` and `write` reach it from the side."""

    def __init__(self, bus: Any, clk: Any, rst: Any, beside: "Target | None" = None) -> None:
        """Given `beside`, this is a further port of that target's memory and errors."""
        address_bits = min(len(bus.write.aw.awaddr), MOST_ADDRESS_BITS)
        self._bus_bytes = len(bus.read.r.rdata) // 8
        super().__init__(bus, clk, rst, size=1 << address_bits, mem=beside.mem if beside else None)
        writer, reader = self.write_if, self.read_if
        self.aw, self.w, self.b = writer.aw_channel, writer.w_channel, writer.b_channel
        self.ar, self.r = reader.ar_channel, reader.r_channel
        self.reads: list[Burst] = []
        self.writes: list[Burst] = []
        self._errors: list[tuple[range, int, bool]] = beside._errors if beside else []
        self.exclusives: ExclusiveMonitor = beside.exclusives if beside else ExclusiveMonitor()
        self.drives_unknowns = False
        """While set, R has X in the bytes that a beat does not cover, and in all of an error."""
        self._bresp = OKAY
        self._is_first_beat = self._stores = False
        self._beats_to_give: deque[tuple[range, int]] = deque()
        # AxiRam serves one read and one write at a time, so each response is for the last command.
        self._next_aw, self.aw.recv = self.aw.recv, self._begin_write
        self._next_w, self.w.recv = self.w.recv, self._take_beat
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

    def write(self, address: int, data: bytes) -> None:
        """As any write, it makes an exclusive access to these bytes fail."""
        self.exclusives.on_write(range(address, address + len(data)))
        super().write(address, data)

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
        self._is_first_beat, self._stores = True, self._bresp < SLVERR
        return aw

    async def _take_beat(self) -> Any:
        w = await self._next_w()
        burst = self.writes[-1]
        # An exclusive write is judged at its first beat, since a local write may follow its AW.
        if self._is_first_beat and self._stores and burst.lock and self.exclusives.enabled:
            self._stores = self.exclusives.claim(self, burst)
            self._bresp = EXOKAY if self._stores else OKAY
        self._is_first_beat = False
        return w

    async def _store(self, address: int, data: bytes) -> None:
        if self._stores:
            self.write(address, data)

    async def _end_write(self, b: Any) -> None:
        b.bresp = self._bresp
        await self._send_b(b)

    async def _begin_read(self) -> Any:
        ar = await self._next_ar()
        self.reads.append(burst := _burst("ar", ar))
        success = EXOKAY if burst.lock and self.exclusives.reserve(self, burst) else OKAY
        self._beats_to_give = deque(
            (span, max(success, self._status(span, reading=True))) for span in burst.spans()
        )
        return ar

    async def _give_beat(self, r: Any) -> None:
        span, r.rresp = self._beats_to_give.popleft()
        if self.drives_unknowns:
            strobes = strobes_of(span, self._bus_bytes) if r.rresp < SLVERR else 0
            r.rdata = with_unknown_bytes(r.rdata, strobes, self._bus_bytes)
        await self._send_r(r)


def with_unknown_bytes(beat: int, strobes: int, bus_bytes: int = BEAT_BYTES) -> Any:
    """X in each byte whose strobe is clear."""
    lanes = [
        f"{byte:08b}" if strobes >> lane & 1 else "X" * 8
        for lane, byte in enumerate(beat.to_bytes(bus_bytes, "little"))
    ]
    return LogicArray("".join(reversed(lanes)))


def _burst(channel: str, command: Any) -> Burst:
    names = ("addr", "len", "size", "burst", "id", "lock")
    address, length, size, kind, id, lock = (int(getattr(command, channel + n)) for n in names)
    return Burst(address, length + 1, size, kind, id, bool(lock))
