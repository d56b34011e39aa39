"""Putting responses back in the order of their requests."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, memory, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

SLOTS = 32
SLOT_BITS = exact_log2(SLOTS)


class Slots(wiring.Component):
    """A ring of slots, which are taken in order, finished in any, and retired in order.

    A slot is offered 3 cycles after its `finish`, one every second cycle, and is not taken again
    before that offer is accepted.
    """

    def __init__(self, note: Any) -> None:
        self._note = note
        retired = data.StructLayout({"note": note, "status": 2, "slot": SLOT_BITS})
        super().__init__(
            {
                "free": Out(1),  # slot `next` may be taken
                "next": Out(SLOT_BITS),  # in ring order
                "take": In(1),  # pulse: takes it
                "note": In(note),  # to be filed in it
                "finish": In(1),  # pulse: a slot's response has come
                "finished": In(SLOT_BITS),  # that slot
                "status": In(2),  # of that response
                "retired": Out(stream.Signature(retired)),  # the oldest slot, once it is finished
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        retired = self.retired
        oldest = Signal(SLOT_BITS)
        done = Signal(SLOTS)
        oldest_done = Signal()
        loads = oldest_done & (retired.ready | ~retired.valid)

        for name, shape, slot, value, enable in (
            ("note", self._note, self.next, self.note, self.free),
            ("status", 2, self.finished, self.status, self.finish),
        ):
            m.submodules[name] = ram = memory.Memory(shape=shape, depth=SLOTS, init=[])
            write, read = ram.write_port(), ram.read_port(domain="comb")
            m.d.comb += [
                write.addr.eq(slot),
                write.data.eq(value),
                write.en.eq(enable),
                read.addr.eq(oldest),
            ]
            with m.If(loads):
                m.d.sync += retired.payload[name].eq(read.data)

        taken, loaded, released = Signal(), Signal(), Signal()
        used = Signal(range(SLOTS + 1))
        m.d.sync += [
            taken.eq(self.take),
            used.eq(used + taken - released),
            # Two slots may have been taken that `used` does not show yet. `free` falls only with a
            # `take`, since a request's `valid` follows it.
            self.free.eq((~used[-1] & ~used[1:-1].all()) | (self.free & ~self.take)),
            loaded.eq(loads),
            released.eq(retired.valid & retired.ready),
            oldest_done.eq(done.bit_select(oldest, 1) & ~loads),
            retired.valid.eq(oldest_done | (retired.valid & ~retired.ready)),
            done.eq(
                done & ~Mux(loaded, 1 << retired.payload.slot, 0)
                | Mux(self.finish, 1 << self.finished, 0)
            ),
        ]
        with m.If(self.take):
            m.d.sync += self.next.eq(self.next + 1)
        with m.If(loads):
            m.d.sync += [oldest.eq(oldest + 1), retired.payload.slot.eq(oldest)]
        return m
