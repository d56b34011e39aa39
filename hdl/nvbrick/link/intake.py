"""The user's side of the replay buffer: whole packets in, and the end of an epoch (E6, E7)."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import STANDARD, Dimensions
from .flit import BEAT, LENGTH_BITS
from .replay_buffer import packet_writer


class Intake(wiring.Component):
    """Passes on packets of 1 to 18 beats, and drops longer ones whole. Adds no latency."""

    beats: In(stream.Signature(BEAT))  # the source may pause anywhere; `ready` is a register
    writer: Out(packet_writer())  # to the replay buffer
    end_epoch: In(1)  # pulse: a packet that has begun is to be read to its end, and dropped
    epoch_ended: Out(1)  # pulses when that is done, in a cycle that takes no beat
    oversize: Out(1)  # pulse: a packet was dropped for its length

    def __init__(self, dimensions: Dimensions = STANDARD) -> None:
        self._longest = dimensions.longest_packet
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        beats, writer = self.beats, self.writer

        length = Signal(LENGTH_BITS, init=1)
        in_packet = Signal()
        too_long = Signal()
        ending = Signal()
        # It is `beats.ready & ~too_long & ~ending`, worked out a cycle ahead.
        storing = Signal()

        taken = beats.valid & beats.ready
        last = beats.payload.last
        m.d.comb += [
            writer.data.eq(beats.payload.data),
            writer.length.eq(length),
            writer.last.eq(last),
            writer.store.eq(beats.valid & storing),
            writer.commit.eq(writer.store & last),
            writer.discard.eq(too_long),
        ]

        with m.If(taken):
            m.d.sync += [in_packet.eq(~last), length.eq(Mux(last, 1, length + 1))]
        overflows = Mux(taken, ~last & (too_long | (length == self._longest)), too_long)
        m.d.sync += [too_long.eq(overflows), self.oversize.eq(taken & last & too_long)]

        between_packets = ~in_packet & ~beats.ready
        m.d.sync += [
            ending.eq(self.end_epoch | (ending & ~between_packets)),
            self.epoch_ended.eq(ending & between_packets),
        ]
        with m.If(self.end_epoch | ending):
            m.d.sync += [beats.ready.eq(Mux(taken, ~last, in_packet)), storing.eq(0)]
        with m.Else():
            m.d.sync += [beats.ready.eq(writer.room), storing.eq(writer.room & ~overflows)]
        return m
