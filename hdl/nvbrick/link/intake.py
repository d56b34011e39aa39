"""The user's side of the replay buffer: whole packets in, and the end of an epoch (E6, E7)."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..phy.lanes import FLIT_BITS
from .flit import BEAT, LENGTH_BITS, MAX_PACKET_FLITS

# A beat is written with `store`; `length` counts its packet so far. `commit` (with the last
# `store`) makes the packet final, and `discard` takes it back. After `room`, one more beat still
# fits.
PACKET_WRITER = wiring.Signature(
    {
        "data": Out(FLIT_BITS),
        "length": Out(LENGTH_BITS),
        "store": Out(1),
        "commit": Out(1),
        "discard": Out(1),
        "room": In(1),
    }
)


class Intake(wiring.Component):
    """Passes on packets of 1 to 18 beats, and drops longer ones whole. Adds no latency.

    The source may pause anywhere, and `ready` is a register. After `end_epoch`, a packet that has
    begun is read to its end and dropped; `epoch_ended` then pulses in a cycle that takes no beat.
    """

    beats: stream.Interface
    writer: wiring.PureInterface
    end_epoch: Signal
    epoch_ended: Signal
    oversize: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "beats": In(stream.Signature(BEAT)),
                "writer": Out(PACKET_WRITER),
                "end_epoch": In(1),
                "epoch_ended": Out(1),
                "oversize": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        beats, writer = self.beats, self.writer

        length = Signal(LENGTH_BITS, init=1)
        in_packet = Signal()
        too_long = Signal()
        ending = Signal()

        taken = beats.valid & beats.ready
        last = beats.payload.last
        m.d.comb += [
            writer.data.eq(beats.payload.data),
            writer.length.eq(length),
            writer.store.eq(taken & ~too_long & ~ending),
            writer.commit.eq(writer.store & last),
            writer.discard.eq(too_long),
        ]

        with m.If(taken):
            m.d.sync += [
                in_packet.eq(~last),
                length.eq(Mux(last, 1, length + 1)),
                too_long.eq(~last & (too_long | (length == MAX_PACKET_FLITS))),
            ]
        m.d.sync += self.oversize.eq(taken & last & too_long)

        between_packets = ~in_packet & ~beats.ready
        m.d.sync += [
            ending.eq(self.end_epoch | (ending & ~between_packets)),
            self.epoch_ended.eq(ending & between_packets),
        ]
        with m.If(self.end_epoch | ending):
            m.d.sync += beats.ready.eq(Mux(taken, ~last, in_packet))
        with m.Else():
            m.d.sync += beats.ready.eq(writer.room)
        return m
