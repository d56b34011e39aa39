"""Cutting an AXI burst into the pieces that one request can carry (P4)."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...axi import Burst
from ...dimensions import FLIT_BYTES
from ...lib.gates import wire
from ..format import ADDRESS_BITS, FULL_SIZE, PAGE_BITS, covered_bytes

WRAP_LENGTHS = (1, 3, 7, 15)


def piece_layout(context: Any) -> data.StructLayout:
    """`beats` is less one, `cover` has the first beat's bytes, and `last` ends the burst."""
    fields = {"address": ADDRESS_BITS, "size": 3, "beats": 4, "cover": FLIT_BYTES}
    return data.StructLayout(fields | {"last": 1, "refused": 1, "context": context})


class Splitter(wiring.Component):
    """Takes a burst every second cycle, and gives a piece in every cycle. Latency: 2 cycles.

    A full-width burst is cut at each multiple of 256 bytes, and where it wraps. A narrow or FIXED
    one is cut into beats. Whatever AXI forbids is `refused`, but still has its number of beats.
    """

    def __init__(self, context: Any) -> None:
        fields = {"addr": ADDRESS_BITS, "len": 8, "size": 3, "burst": 2, "refused": 1}
        burst = data.StructLayout(fields | {"context": context})
        self._context = context
        super().__init__(
            {
                "bursts": In(stream.Signature(burst)),  # as on AR or AW
                "pieces": Out(stream.Signature(piece_layout(context))),  # with the same `context`
                "page": Out(ADDRESS_BITS - PAGE_BITS),  # of the burst last taken
                "loads": Out(1),  # pulse: a piece is made from that burst
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        burst, piece = self.bursts.payload, self.pieces.payload
        idle = Signal(init=1)
        offset = Signal(PAGE_BITS)
        # Masks of `offset`: the bits that change from piece to piece, and within one piece.
        moving = Signal(PAGE_BITS)
        span = Signal(8)
        beats_left, size, increments = Signal(8), Signal(3), Signal()
        refused, illegal, overran = Signal(), Signal(), Signal()
        context = Signal(self._context)

        m.d.comb += [
            self.bursts.ready.eq(idle),
            self.loads.eq(~idle & (self.pieces.ready | ~self.pieces.valid)),
        ]
        with m.If(idle):
            m.d.sync += idle.eq(~self.bursts.valid)
            with m.If(self.bursts.valid):
                m.d.sync += self.page.eq(burst.addr[PAGE_BITS:])
            in_beat = wire(m, "in_beat", Cat(burst.size > bit for bit in range(FULL_SIZE)))
            wraps, is_incr = burst.burst == Burst.WRAP, burst.burst == Burst.INCR
            good_wrap = burst.len.matches(*WRAP_LENGTHS) & (burst.addr & in_beat == 0)
            good_fixed = (burst.burst == Burst.FIXED) & ~burst.len[4:].any()
            run = Mux(is_incr, 0xF, Mux(wraps, burst.len[:4], 0))
            m.d.sync += [
                offset.eq(burst.addr),
                moving.eq(Mux(is_incr, -1, Mux(wraps, burst.len[:4] << burst.size, 0))),
                span.eq(Cat(in_beat, Mux(burst.size == FULL_SIZE, self._run_mask(run), 0))),
                beats_left.eq(burst.len),
                size.eq(Mux(burst.size[2], FULL_SIZE, burst.size)),
                increments.eq(is_incr),
                refused.eq(burst.refused),
                illegal.eq(
                    (burst.size > FULL_SIZE) | Mux(wraps, ~good_wrap, ~is_incr & ~good_fixed)
                ),
                overran.eq(0),
                context.eq(burst.context),
            ]

        to_boundary = wire(m, "to_boundary", (span & ~offset)[FULL_SIZE:8])
        after = wire(m, "after", (beats_left + Cat(~to_boundary, Const(0xF, 4)))[:9])
        last = ~after[-1]
        following = wire(m, "following", (offset | span) + 1)
        with m.If(self.loads):
            m.d.sync += [
                self.pieces.valid.eq(1),
                piece.address.eq(Cat(offset, self.page)),
                piece.size.eq(size),
                piece.beats.eq(Mux(last, beats_left, to_boundary)),
                piece.cover.eq(covered_bytes(offset, size)),
                piece.last.eq(last),
                piece.refused.eq(refused | illegal | overran),
                piece.context.eq(context),
                idle.eq(last),
                beats_left.eq(after),
                offset.eq(following & moving | offset & ~moving),
                # The rest of a burst that leaves its 4 KiB would land at the start of them.
                overran.eq(overran | (increments & following[-1])),
            ]
        with m.Elif(self.pieces.ready):
            m.d.sync += self.pieces.valid.eq(0)
        return m

    @staticmethod
    def _run_mask(run: Value) -> Value:
        """Only the lowest ones count, so that an illegal WRAP still makes legal requests."""
        return Cat(run[: bit + 1].all() for bit in range(4))
