"""From AXI's R channel to packets."""

from collections.abc import Callable
from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import FLIT_BITS, FLIT_BYTES
from ..lib.counters import InFlight
from ..lib.gates import only_bytes
from ..lib.queue import Queue
from ..lib.streams import at_header, moves
from .format import ALL_BYTES, MAX_BEATS, PACKETS

IN_FLIGHT = 32


class ReadBuffer(wiring.Component):
    """Sends a read's beats as a packet once all are here, from 2 cycles after its `outcome`.

    The beats of a read that was booked always fit, however long the link stalls. `header` makes the
    packet's first flit from `note` and `status`. A read that failed is sent as zeros (P7).
    """

    def __init__(self, note: Any, header: Callable[[Module, data.View, Value], Value]) -> None:
        self._note, self._header = note, header
        super().__init__(
            {
                "room": Out(1),  # another read may be booked
                "book": In(1),  # pulse: a read is issued, which the next three describe
                "note": In(note),  # for its header
                "beats": In(4),  # its length, less one
                "cover": In(FLIT_BYTES, init=ALL_BYTES),  # other bytes of its first beat become 0
                "beat": In(1),  # pulse: `flit` is the next beat
                "flit": In(FLIT_BITS),  # from the R channel
                "keep": In(1),  # makes `beat` take the last `flit` from before it rose
                "outcome": In(1),  # pulse: the oldest unfinished read has all its beats
                "status": In(2),  # of that read
                "packets": Out(PACKETS),  # one for each read, in order
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        booking = data.StructLayout({"note": self._note, "beats": 4, "cover": FLIT_BYTES})
        m.submodules.bookings = bookings = Queue(booking, IN_FLIGHT)
        m.submodules.outcomes = outcomes = Queue(2, IN_FLIGHT)
        m.submodules.flits = flits = Queue(FLIT_BITS, IN_FLIGHT * MAX_BEATS)
        m.submodules.booked = booked = InFlight(IN_FLIGHT)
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
        # The queues move on a cycle after the header. That is soon enough, since data follows it.
        begun = Signal()
        m.d.sync += begun.eq(moves(out) & first)
        m.d.comb += [bookings.head.ready.eq(begun), outcomes.head.ready.eq(begun)]
        return m
