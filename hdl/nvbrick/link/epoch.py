"""The handshake that tells a reset of the far end from an outage (E1 to E5, I6)."""

from amaranth import Module, Signal
from amaranth.lib import enum, wiring
from amaranth.lib.wiring import In, Out

from ..phy.frame import EpochState


class Epoch(wiring.Component):
    """Follows the far end's state in each frame `heard`.

    `hold` keeps training back while the far end is still in an epoch that this end has lost.
    `ended` pulses for a peer reset, and for each rise of `abandon`, whether or not an epoch was
    running. A `stranger`, or a frame from an end of `another_kind` than the partner, counts as a
    peer reset too; it makes this end NEW, and `restart` then asks for training.
    """

    heard: Signal
    far_state: enum.EnumView
    good_header: Signal
    abandon: Signal
    stranger: Signal
    another_kind: Signal
    restart: Signal
    state: enum.EnumView
    hold: Signal
    ended: Signal
    peer_reset: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "heard": In(1),
                "far_state": In(EpochState),
                "good_header": In(1),
                "abandon": In(1),
                "stranger": In(1),
                "another_kind": In(1),
                "restart": Out(1),
                "state": Out(EpochState),
                "hold": Out(1),
                "ended": Out(1),
                "peer_reset": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        abandoned = Signal()
        # A message is steady from the cycle before it is `heard`.
        far_end_is_new, far_end_is_foreign = Signal(), Signal()
        m.d.sync += [
            far_end_is_new.eq(self.far_state == EpochState.NEW),
            far_end_is_foreign.eq(self.another_kind & (self.far_state != EpochState.NEW)),
            abandoned.eq(self.abandon),
            self.ended.eq(self.abandon & ~abandoned),
            self.peer_reset.eq(0),
            self.restart.eq(self.stranger),
        ]

        with m.Switch(self.state):
            with m.Case(EpochState.NEW):
                m.d.comb += self.hold.eq(self.far_state == EpochState.RUNNING)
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
