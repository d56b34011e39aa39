"""Bursts that `AxiMaster` cannot make, sent on its channels: sparse, illegal and atomic ones."""

from collections import defaultdict, deque
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple, Self

import cocotb
from cocotb.queue import Queue
from cocotb.triggers import Event, FallingEdge, RisingEdge
from cocotbext.axi import AxiMaster
from cocotbext.axi.axi_channels import AxiARTransaction, AxiAWTransaction, AxiWTransaction

from nvbrick_model.transaction import Operation, Status, atomic_request

from .burst import ATOMIC_LOAD, Burst, atomic_burst, bytes_in, strobes_of

MASTER_IDS, FEWEST_ID_BITS = 8, 2


class AtomicResult(NamedTuple):
    status: Status
    old: int | None
    """None after an error, and for a store."""


class AtomicAWTransaction(AxiAWTransaction):
    awatop = 0


@dataclass
class Reply:
    """A burst's outcome. Await it, or watch `done`."""

    burst: Burst
    channels_left: int = 1
    bresp: int | None = None
    rresp: list[int] = field(default_factory=list)
    data: list[int] = field(default_factory=list)
    place: int | None = None
    """Rises with each reply that is done."""
    ended: Event = field(default_factory=Event, repr=False)

    @property
    def done(self) -> bool:
        return self.place is not None

    @property
    def status(self) -> int:
        """The worst response on B and R."""
        assert self.done, f"{self.burst} has no reply"
        return max([self.bresp or 0, *self.rresp])

    def __await__(self) -> Generator[Any, None, Self]:
        yield from self.ended.wait().__await__()
        assert self.done, f"a reset cut {self.burst} short"
        return self


class Manager:
    """Shares `s_axi` with `master`, which keeps to the lower half of the IDs, 8 at most.

    It checks RLAST. A burst's ID is cut to the port's width.
    A response is this manager's whenever it has a burst outstanding with that ID.
    """

    def __init__(self, bus: Any, awatop: str, clk: Any, rst: Any) -> None:
        self.atomics = hasattr(bus.write.aw._entity, awatop)
        """Whether the port has `awatop`."""
        if self.atomics:
            bus.write.aw._add_signal("awatop", awatop)
        self.bus_bytes = len(bus.write.w.wdata) // 8
        if (id_bits := min(len(bus.write.aw.awid), len(bus.read.ar.arid))) < FEWEST_ID_BITS:
            raise ValueError(f"the IDs must have {FEWEST_ID_BITS} bits or more, not {id_bits}")
        self._ids = 1 << id_bits
        shared = min(self._ids, 2 * MASTER_IDS)
        self.master = AxiMaster(bus, clk, rst)
        writer, reader = self.master.write_if, self.master.read_if
        writer.id_count = reader.id_count = shared // 2
        self.aw, self.w, self.b = writer.aw_channel, writer.w_channel, writer.b_channel
        self.ar, self.r = reader.ar_channel, reader.r_channel
        self.aw._transaction_obj = AtomicAWTransaction
        # With no limit each burst is queued in one go, so two cannot mix their beats.
        for channel in (self.aw, self.w, self.ar):
            channel.queue_occupancy_limit = -1
        self._next_b, self.b.recv = self.b.recv, self._b_for_master
        self._next_r, self.r.recv = self.r.recv, self._r_for_master
        self._writes: defaultdict[int, deque[Reply]] = defaultdict(deque)
        self._reads: defaultdict[int, deque[Reply]] = defaultdict(deque)
        self._places = count()
        self._atomic_ids: Queue[int] = Queue()
        # AXI5 gives an atomic an ID that nothing else in flight has.
        for id in range(shared // 2, shared - 1)[-6:]:
            self._atomic_ids.put_nowait(id)
        cocotb.start_soon(self._forget_at_each_reset(rst))

    def read(self, burst: Burst) -> Reply:
        reply = Reply(burst := replace(burst, id=burst.id % self._ids))
        self._reads[burst.id].append(reply)
        self.ar.send_nowait(AxiARTransaction(**_command("ar", burst)))
        return reply

    def write(
        self, burst: Burst, data: Sequence[int], strobes: Sequence[int] | None = None
    ) -> Reply:
        """`data` and `strobes` have an item for each beat. The default is every covered byte."""
        if strobes is None:
            strobes = [strobes_of(span, self.bus_bytes) for span in burst.spans()]
        if not len(data) == len(strobes) == burst.beats:
            raise ValueError(f"{burst.beats} beats need as many items of data and of strobes")
        if burst.atop and not self.atomics:
            raise ValueError("an atomic needs the port awatop")
        reply = Reply(burst := replace(burst, id=burst.id % self._ids))
        self._writes[burst.id].append(reply)
        if burst.atop & ATOMIC_LOAD:
            reply.channels_left += 1
            self._reads[burst.id].append(reply)
        command = AtomicAWTransaction(**_command("aw", burst))
        command.awatop = burst.atop
        self.aw.send_nowait(command)
        for number, (beat, strobe) in enumerate(zip(data, strobes, strict=True), 1):
            last = number == burst.beats
            self.w.send_nowait(AxiWTransaction(wdata=beat, wstrb=strobe, wlast=last))
        return reply

    async def atomic(
        self,
        address: int,
        operation: Operation,
        v: int,
        s: int = 0,
        *,
        size: int = 2,
        store: bool = False,
    ) -> AtomicResult:
        """With the operands of X6. `size` is 2 for 4 bytes, or 3 for 8. A `store` has no R beat."""
        (flit,) = atomic_request(address, operation, v, s, size=size).data
        burst, operands = atomic_burst(address, operation, size, store=store)
        if len(operands) > self.bus_bytes:
            raise ValueError(f"{len(operands)} bytes of operands do not fit one beat of the bus")
        value = int.from_bytes(bytes_in(operands, flit), "little")
        data = [value << 8 * (operands.start % self.bus_bytes)]
        strobes = strobes_of(operands, self.bus_bytes)
        id = await self._atomic_ids.get()
        try:
            reply = await self.write(replace(burst, id=id), data, [strobes])
        finally:
            self._atomic_ids.put_nowait(id)
        assert reply.rresp in ([], [reply.bresp]), f"R and B disagree: {reply}"
        if store or reply.status != Status.OKAY:
            return AtomicResult(Status(reply.status), None)
        old = bytes_in(range(address, address + (1 << size)), reply.data[0], self.bus_bytes)
        return AtomicResult(Status.OKAY, int.from_bytes(old, "little"))

    def forget(self) -> None:
        """Forgets the bursts in flight, since no reply comes after a reset."""
        for waiting in (*self._writes.values(), *self._reads.values()):
            while waiting:
                waiting.popleft().ended.set()

    async def _forget_at_each_reset(self, rst: Any) -> None:
        while True:
            await FallingEdge(rst)
            await RisingEdge(rst)
            self.forget()

    async def _b_for_master(self) -> Any:
        while True:
            b = await self._next_b()
            if not (waiting := self._writes[int(b.bid)]):
                return b
            waiting[0].bresp = int(b.bresp)
            self._finish(waiting.popleft())

    async def _r_for_master(self) -> Any:
        while True:
            r = await self._next_r()
            if not (waiting := self._reads[int(r.rid)]):
                return r
            reply = waiting[0]
            reply.data.append(int(r.rdata))
            reply.rresp.append(int(r.rresp))
            last = len(reply.data) == (1 if reply.burst.atop else reply.burst.beats)
            assert int(r.rlast) == last, f"wrong RLAST on beat {len(reply.data)} of {reply.burst}"
            if last:
                self._finish(waiting.popleft())

    def _finish(self, reply: Reply) -> None:
        reply.channels_left -= 1
        if not reply.channels_left:
            reply.place = next(self._places)
            reply.ended.set()


def _command(channel: str, burst: Burst) -> dict[str, int]:
    fields = {"id": burst.id, "addr": burst.address, "len": burst.beats - 1, "size": burst.size}
    fields |= {"burst": burst.kind, "lock": burst.lock}
    return {channel + name: value for name, value in fields.items()}
