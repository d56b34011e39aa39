"""What is to be done with each request, and what it has to wait for (X5)."""

from functools import reduce
from operator import xor

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...axi import Status
from ...lib.gates import wire
from ...lib.streams import at_header
from ...link.flit import BEAT
from ..config import ALL_ADDRESSES
from ..format import HEADER, PACKETS, PAGE_BITS, Kind, is_kind, is_write

BUCKET_BITS = 4

# Exactly one is set. A flush, and a request that is refused, are `passed_over`.
ROLE = data.StructLayout(
    dict.fromkeys(("read", "write", "atomic", "passed_over", "payload", "vacant"), 1)
)


class Triage(wiring.Component):
    """Two stages, of which the second shows a flit and what is to be done with it.

    AXI keeps no order between reads and writes, so it notes the pages of each kind that may be in
    flight. Pages are hashed into buckets, which are forgotten when none of their kind is in flight.
    """

    requests: In(PACKETS)  # from the port
    advance: In(1)  # moves both stages on
    void: In(1)  # turns a header that is shown into a refusal
    reading: In(1)  # a read is in flight
    writing: In(1)  # a write is
    flit: Out(BEAT)  # the one that is shown
    role: Out(ROLE, init={"vacant": 1})  # what it is
    status: Out(2)  # of a header: why it is refused, or OKAY
    conflicts: Out(1)  # of a header: the other kind may be in flight on its page

    def __init__(self, window: range, atomics: bool) -> None:
        self._window, self._atomics = window, atomics
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        requests, role = self.requests, self.role
        first = at_header(m, requests)
        flit, shown = Signal(BEAT, reset_less=True), Signal(BEAT, reset_less=True)
        is_header, is_payload = Signal(), Signal()
        bucket = Signal(BUCKET_BITS, reset_less=True)
        next_page = HEADER(requests.payload.data).address[PAGE_BITS:]
        m.d.comb += [requests.ready.eq(self.advance), self.flit.eq(shown)]

        header = HEADER(flit.data)
        is_read, is_atomic = is_kind(header, Kind.READ), is_kind(header, Kind.ATOMIC)
        status = header.status
        if not self._atomics:
            status |= Mux(is_atomic, Status.SLVERR, 0)
        if self._window != ALL_ADDRESSES:
            low, high = self._window.start >> PAGE_BITS, self._window.stop >> PAGE_BITS
            page = header.address[PAGE_BITS:]
            # A bound at either end of the addresses is left out, or Verilator's lint would object.
            outside = (low > 0 and page < low) | (high < 1 << len(page) and page >= high)
            status |= Mux(outside & ~is_kind(header, Kind.FLUSH), Status.DECERR, 0)
        status = wire(m, "verdict", status)
        runs = is_header & ~status[1]

        buckets = {}
        for name, arrives, in_flight in (
            ("read", is_read, self.reading),
            ("write", is_write(header), self.writing),
        ):
            buckets[name] = used = Signal(1 << BUCKET_BITS, name=f"{name}_buckets")
            kept = Mux(in_flight | role[name], used, 0)
            m.d.sync += used.eq(kept | Mux(is_header & arrives, 1 << bucket, 0))

        with m.If(self.advance):
            m.d.sync += [
                flit.eq(requests.payload),
                is_header.eq(requests.valid & first),
                is_payload.eq(requests.valid & ~first),
                bucket.eq(
                    reduce(xor, (next_page[at:][:BUCKET_BITS] for at in range(0, 32, BUCKET_BITS)))
                ),
                shown.eq(flit),
                role.read.eq(runs & is_read),
                role.write.eq(runs & is_write(header)),
                role.atomic.eq(runs & is_atomic & self._atomics),
                role.passed_over.eq(is_header & (status[1] | is_kind(header, Kind.FLUSH))),
                role.payload.eq(is_payload),
                role.vacant.eq(~is_header & ~is_payload),
                self.status.eq(status),
                self.conflicts.eq(
                    Mux(is_read, buckets["write"], buckets["read"]).bit_select(bucket, 1)
                ),
            ]
        with m.Elif(self.void & ~role.payload):
            m.d.sync += [
                Cat(role.read, role.write, role.atomic).eq(0),
                role.passed_over.eq(1),
                self.status[1].eq(1),
            ]
        return m
