"""From AXI's R channel to packets."""

from collections.abc import Callable
from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..link.flit import only_bytes
from ..phy.lanes import FLIT_BITS
from .format import ALL_BYTES, FLIT_BYTES, MAX_BEATS, PACKETS
from .streams import Gauge, Queue, at_header, moves

IN_FLIGHT = 32


class ReadBuffer(wiring.Component):
    """Sends a read's beats as a packet once all are here, from 2 cycles after its `outcome`.

    `book` a read only while there is `room`. Then its beats always fit, however long the link
    stalls. `header` makes the packet's first flit from the booking's `note` and the outcome's
    `status`. Bytes outside the first beat's `cover` become 0, and so does all of a read that failed
    (P7). During `keep`, a `beat` takes the `flit` from before.
    """

    book: Signal
    note: data.View
    beats: Signal
    cover: Signal
    room: Signal
    beat: Signal
    flit: Signal
    keep: Signal
    outcome: Signal
    status: Signal
    packets: stream.Interface

    def __init__(self, note: Any, header: Callable[[Module, data.View, Value], Value]) -> None:
        self._note, self._header = note, header
        super().__init__(
            {
                "book": In(1),
                "note": In(note),
                "beats": In(4),
                "cover": In(FLIT_BYTES, init=ALL_BYTES),
                "room": Out(1),
                "beat": In(1),
                "flit": In(FLIT_BITS),
                "keep": In(1),
                "outcome": In(1),
                "status": In(2),
                "packets": Out(PACKETS),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        booking = data.StructLayout({"note": self._note, "beats": 4, "cover": FLIT_BYTES})
        m.submodules.bookings = bookings = Queue(booking, IN_FLIGHT)
        m.submodules.outcomes = outcomes = Queue(2, IN_FLIGHT)
        m.submodules.flits = flits = Queue(FLIT_BITS, IN_FLIGHT * MAX_BEATS)
        m.submodules.booked = booked = Gauge(IN_FLIGHT)
        out = self.packets
        first = at_header(m, out)
        wanted, failed = Signal(FLIT_BYTES), Signal()
        header = self._header(m, bookings.head.payload.note, outcomes.head.payload)
        m.d.comb += [
            bookings.push.eq(self.book),
            bookings.entry.note.eq(self.note),
            bookings.entry.beats.eq(self.beats),
            bookings.entry.cover.eq(self.cover),
            outcomes.push.eq(self.outcome),
            outcomes.entry.eq(self.status),
            flits.push.eq(self.beat),
            flits.entry.eq(self.flit),
            flits.keep.eq(self.keep),
            booked.up.eq(self.book),
            booked.down.eq(moves(out) & out.payload.last),
            self.room.eq(booked.room),
            # The booking and the beats were queued no later than the outcome.
            out.valid.eq(outcomes.head.valid | ~first),
            out.payload.data.eq(Mux(first, header, only_bytes(flits.head.payload, wanted))),
            flits.head.ready.eq(out.ready & ~first),
        ]
        left, last = Signal(4), Signal()
        m.d.comb += out.payload.last.eq(last)
        with m.If(moves(out)):
            after = Mux(first, bookings.head.payload.beats, left)
            m.d.sync += [left.eq(after - 1), last.eq(~last & (after == 0))]
            fails = Mux(first, outcomes.head.payload[1], failed)
            cover = Mux(first, bookings.head.payload.cover, ALL_BYTES)
            m.d.sync += [failed.eq(fails), wanted.eq(Mux(fails, 0, cover))]
        # A cycle late, which a packet's data flit leaves time for.
        begun = Signal()
        m.d.sync += begun.eq(moves(out) & first)
        m.d.comb += [bookings.head.ready.eq(begun), outcomes.head.ready.eq(begun)]
        return m
