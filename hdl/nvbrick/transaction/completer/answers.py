"""From AXI's R and B channels to responses (X2, X3)."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...link.ram import block_ram
from ...phy.lanes import FLIT_BITS
from ..format import MAX_BEATS, PACKETS, RETURN_PATH, SOURCE_BITS, response_header
from ..streams import Gauge, Queue, at_header, moves

IN_FLIGHT = 32

BOOKING = data.StructLayout({"path": RETURN_PATH, "beats": 4})
# A request that needs no data back. It is `on_bus` if a B is due for it; if not, `status` is final.
RECEIPT = data.StructLayout(
    {"path": RETURN_PATH, "status": 2, "on_bus": 1, "answered": 1, "in_chain": 1, "chained": 1}
)


class ReadAnswers(wiring.Component):
    """Sends a read's response once all its beats are here, from 2 cycles after its `outcome`.

    `book` a read only while there is `room`. Then its beats always fit, however long the link
    stalls.
    """

    book: Signal
    path: data.View
    beats: Signal
    room: Signal
    beat: Signal
    flit: Signal
    outcome: Signal
    status: Signal
    responses: stream.Interface

    def __init__(self) -> None:
        super().__init__(
            {
                "book": In(1),
                "path": In(RETURN_PATH),
                "beats": In(4),
                "room": Out(1),
                "beat": In(1),
                "flit": In(FLIT_BITS),
                "outcome": In(1),
                "status": In(2),
                "responses": Out(PACKETS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.paths = paths = Queue(BOOKING, IN_FLIGHT)
        m.submodules.outcomes = outcomes = Queue(2, IN_FLIGHT)
        m.submodules.flits = flits = Queue(FLIT_BITS, IN_FLIGHT * MAX_BEATS)
        m.submodules.booked = booked = Gauge(IN_FLIGHT)
        out = self.responses
        first = at_header(m, out)
        header = response_header(m, paths.head.payload.path, outcomes.head.payload)
        m.d.comb += [
            paths.push.eq(self.book),
            paths.entry.path.eq(self.path),
            paths.entry.beats.eq(self.beats),
            outcomes.push.eq(self.outcome),
            outcomes.entry.eq(self.status),
            flits.push.eq(self.beat),
            flits.entry.eq(self.flit),
            booked.up.eq(self.book),
            booked.down.eq(moves(out) & out.payload.last),
            self.room.eq(booked.room),
            # The path and the beats were queued no later than the outcome.
            out.valid.eq(outcomes.head.valid | ~first),
            out.payload.data.eq(Mux(first, header, flits.head.payload)),
            flits.head.ready.eq(out.ready & ~first),
        ]
        left, last = Signal(4), Signal()
        m.d.comb += out.payload.last.eq(last)
        with m.If(moves(out)):
            after = Mux(first, paths.head.payload.beats, left)
            m.d.sync += [left.eq(after - 1), last.eq(~last & (after == 0))]
        # A cycle late, which a response's data flit leaves time for.
        begun = Signal()
        m.d.sync += begun.eq(moves(out) & first)
        m.d.comb += [paths.head.ready.eq(begun), outcomes.head.ready.eq(begun)]
        return m


class Receipts(wiring.Component):
    """Follows each write, flush and refusal to its end, in order, and answers it if it asks.

    It keeps the worst status of each source's chain. It settles a receipt every second cycle.
    """

    book: Signal
    receipt: data.View
    room: Signal
    outcome: Signal
    status: Signal
    responses: stream.Interface

    def __init__(self) -> None:
        super().__init__(
            {
                "book": In(1),
                "receipt": In(RECEIPT),
                "room": Out(1),
                "outcome": In(1),
                "status": In(2),
                "responses": Out(PACKETS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.receipts = receipts = Queue(RECEIPT, IN_FLIGHT)
        m.submodules.outcomes = outcomes = Queue(2, IN_FLIGHT)
        m.submodules.worst = worst = block_ram(2, 1 << SOURCE_BITS)
        m.submodules.booked = booked = Gauge(IN_FLIGHT)
        out, receipt = self.responses, receipts.head.payload
        read, write = worst.read_port(), worst.write_port()

        settles = Signal()
        known = receipts.head.valid & (outcomes.head.valid | ~receipt.on_bus)
        m.d.sync += settles.eq(known & ~settles & (out.ready | ~out.valid))
        own_status, continues = Signal(2), Signal()
        m.d.sync += [
            own_status.eq(receipt.status | Mux(receipt.on_bus, outcomes.head.payload, 0)),
            continues.eq(receipt.in_chain & receipt.chained),
        ]
        status = own_status | Mux(continues, read.data, 0)
        path, final = Signal(RETURN_PATH), Signal(2)
        with m.If(settles):
            m.d.sync += [out.valid.eq(receipt.answered), path.eq(receipt.path), final.eq(status)]
        with m.Elif(out.ready):
            m.d.sync += out.valid.eq(0)
        m.d.comb += [
            receipts.push.eq(self.book),
            receipts.entry.eq(self.receipt),
            receipts.head.ready.eq(settles),
            outcomes.push.eq(self.outcome),
            outcomes.entry.eq(self.status),
            outcomes.head.ready.eq(settles & receipt.on_bus),
            booked.up.eq(self.book),
            booked.down.eq(settles),
            self.room.eq(booked.room),
            read.addr.eq(receipt.path.source),
            write.addr.eq(receipt.path.source),
            write.data.eq(Mux(receipt.answered, 0, status)),
            write.en.eq(settles & receipt.in_chain),
            out.payload.data.eq(response_header(m, path, final)),
            out.payload.last.eq(1),
        ]
        return m
