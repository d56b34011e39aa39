"""The training handshake (T4 to T11)."""

from amaranth import Module, Signal
from amaranth.lib import enum, wiring
from amaranth.lib.wiring import In, Out

from .frame import Phase

# T4 asks for 1,000 cycles at the lanes. The rest covers a frame in progress and the pipelines.
DEAF_CYCLES = 1024 + 64
SILENCE_CYCLES = 512
ROUND_TRIP_LIMIT = 768


class Trainer(wiring.Component):
    """Steps through the phases of training, one for each frame heard.

    `heard` repeats `frame_heard` once the deaf time is over. `hold` keeps the end SEEKING (E2).
    `restart` takes `up` down in the next cycle, and may be held.

    `round_trip` counts the cycles from the first READY frame to the far start that answers it: the
    cable both ways, and one to two frames.
    """

    restart: Signal
    hold: Signal
    frame_heard: Signal
    far_phase: enum.EnumView
    far_started: Signal
    frame_end: Signal
    started: Signal
    heard: Signal
    phase: enum.EnumView
    armed: Signal
    start: Signal
    up: Signal
    round_trip: Signal

    def __init__(self) -> None:
        super().__init__(
            {
                "restart": In(1),
                "hold": In(1),
                "frame_heard": In(1),
                "far_phase": In(Phase),
                "far_started": In(1),
                "frame_end": In(1),
                "started": In(1),
                "heard": Out(1),
                "phase": Out(Phase),
                "armed": Out(1),
                "start": Out(1),
                "up": Out(1),
                "round_trip": Out(range(ROUND_TRIP_LIMIT + 1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()

        timer = Signal(range(DEAF_CYCLES + 1))
        listening = Signal()
        shown = Signal()
        gave_up = Signal()
        zeros_sent = Signal()

        m.d.sync += [timer.eq(timer + 1), self.heard.eq(self.frame_heard & listening)]
        with m.If(timer & DEAF_CYCLES == DEAF_CYCLES):
            m.d.sync += listening.eq(1)
        with m.If(self.heard | self.far_started):
            m.d.sync += timer.eq(0)
        with m.If(self.frame_end):
            m.d.sync += [shown.eq(1), zeros_sent.eq(self.started)]

        far_seeking = self.far_phase == Phase.SEEKING
        may_step = self.heard & (shown | self.frame_end)
        m.d.comb += self.armed.eq(self.phase == Phase.READY)
        with m.Switch(self.phase):
            with m.Case(Phase.SEEKING):
                with m.If(self.heard & ~self.hold):
                    m.d.sync += [self.phase.eq(Phase.LOCKED), shown.eq(0)]
            with m.Case(Phase.LOCKED):
                with m.If(may_step & ~far_seeking):
                    m.d.sync += [self.phase.eq(Phase.READY), shown.eq(0), self.round_trip.eq(0)]
            with m.Default():
                with m.If((may_step & (self.far_phase == Phase.READY)) | self.far_started):
                    m.d.sync += self.start.eq(1)
                at_limit = self.round_trip & ROUND_TRIP_LIMIT == ROUND_TRIP_LIMIT
                with m.If(shown & ~self.far_started & ~at_limit):
                    m.d.sync += self.round_trip.eq(self.round_trip + 1)
        m.d.sync += self.up.eq(self.start & zeros_sent & self.far_started)

        silent = (self.phase != Phase.SEEKING) & (timer & SILENCE_CYCLES).any()
        m.d.sync += gave_up.eq(silent | (self.armed & self.heard & far_seeking))
        with m.If(self.restart | gave_up):
            m.d.sync += [
                self.phase.eq(Phase.SEEKING),
                timer.eq(0),
                listening.eq(0),
                self.heard.eq(0),
                self.start.eq(0),
                self.up.eq(0),
            ]
        return m
