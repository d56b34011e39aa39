"""From AXI's B channel to responses (X2, X3)."""

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...lib.counters import InFlight
from ...lib.queue import Queue
from ...lib.ram import block_ram, each_address
from ..format import PACKETS, RETURN_PATH, SOURCE_BITS, response_header
from ..read_buffer import IN_FLIGHT

# A request that needs no data back. It is `on_bus` if a B is due for it; if not, `status` is final.
RECEIPT = data.StructLayout(
    {"path": RETURN_PATH, "status": 2, "on_bus": 1, "answered": 1, "in_chain": 1, "chained": 1}
)


class Receipts(wiring.Component):
    """Follows each write, flush and refusal to its end, in order, and answers it if it asks.

    It keeps the worst status of each source's chain. It settles a receipt every second cycle.
    """

    room: Out(1)  # another may be booked; after a reset that takes a cycle for each source
    book: In(1)  # pulse: takes `receipt`
    receipt: In(RECEIPT)  # of a request that has begun
    outcome: In(1)  # pulse: the B channel has a response
    status: In(2)  # that response
    responses: Out(PACKETS)  # one flit each

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.receipts = receipts = Queue(RECEIPT, IN_FLIGHT)
        m.submodules.outcomes = outcomes = Queue(2, IN_FLIGHT)
        m.submodules.worst = worst = block_ram(2, 1 << SOURCE_BITS)
        m.submodules.booked = booked = InFlight(IN_FLIGHT)
        out, receipt = self.responses, receipts.head.payload
        read, write = worst.read_port(), worst.write_port()
        cursor, cleared = each_address(m, SOURCE_BITS)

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
            self.room.eq(booked.room & cleared),
            read.addr.eq(receipt.path.source),
            write.addr.eq(Mux(cleared, receipt.path.source, cursor)),
            write.data.eq(Mux(cleared & ~receipt.answered, status, 0)),
            write.en.eq((settles & receipt.in_chain) | ~cleared),
            out.payload.data.eq(response_header(m, path, final)),
            out.payload.last.eq(1),
        ]
        return m
