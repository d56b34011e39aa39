"""The handshake that tells a reset of the far end from an outage (E1 to E5, I6)."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..phy.training import EpochState


class Epoch(wiring.Component):
    """Keeps this end's epoch state, from the far end's state in each training frame.

    A stranger, or a frame from another kind of end than the partner, counts as a peer reset. It
    also makes this end NEW, so that the stranger learns that it has no epoch here.
    """

    heard: In(1)  # pulse: a training frame has come
    far_state: In(EpochState)  # in that frame
    another_kind: In(1)  # that frame's `identify` is not the partner's
    good_header: In(1)  # pulse: one has come, so the far end is up
    stranger: In(1)  # the far end's tag is not the partner's (I6)
    abandon: In(1)  # ends the epoch, and keeps this end NEW
    state: Out(EpochState)  # for this end's frames
    hold: Out(1)  # keeps training back while the far end is in an epoch that this end has lost
    restart: Out(1)  # asks for training, after a stranger
    ended: Out(1)  # pulses for a peer reset, and for each rise of `abandon`, epoch or none
    peer_reset: Out(1)  # pulse: the far end has lost a running epoch

    def elaborate(self, platform: object) -> Module:
        m = Module()
        abandoned = Signal()
        # A message is steady from the cycle before it is `heard`.
        far_end_is_new, far_end_is_running, far_end_is_foreign = Signal(), Signal(), Signal()
        m.d.sync += [
            far_end_is_new.eq(self.far_state == EpochState.NEW),
            far_end_is_running.eq(self.far_state == EpochState.RUNNING),
            far_end_is_foreign.eq(self.another_kind & (self.far_state != EpochState.NEW)),
            abandoned.eq(self.abandon),
            self.ended.eq(self.abandon & ~abandoned),
            self.peer_reset.eq(0),
            self.restart.eq(self.stranger),
        ]

        with m.Switch(self.state):
            with m.Case(EpochState.NEW):
                m.d.comb += self.hold.eq(far_end_is_running)
                with m.If(self.heard & ~self.hold):
                    m.d.sync += self.state.eq(EpochState.PAIRED)
            with m.Case(EpochState.PAIRED):
                with m.If(self.good_header):
                    m.d.sync += self.state.eq(EpochState.RUNNING)
            with m.Default():
                m.d.comb += self.hold.eq(far_end_is_foreign)
                with m.If(self.heard & self.hold):
                    m.d.sync += self.restart.eq(1)
                with m.If((self.heard & far_end_is_new) | self.restart):
                    m.d.sync += [
                        self.state.eq(EpochState.PAIRED),
                        self.ended.eq(1),
                        self.peer_reset.eq(1),
                    ]
        with m.If(self.abandon | self.restart):
            m.d.sync += self.state.eq(EpochState.NEW)
        return m
