"""The training handshake (T4 to T10)."""

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import STANDARD, Dimensions
from ..lib.timer import Timer
from .training import Phase


class Trainer(wiring.Component):
    """Steps through the phases of training, one for each frame heard, and then starts."""

    def __init__(self, dimensions: Dimensions = STANDARD) -> None:
        self._dimensions = dimensions
        super().__init__(
            {
                "tick": In(1, init=1),  # a flit time passes
                "restart": In(1),  # takes `up` down in the next cycle; may be held
                "hold": In(1),  # keeps this end SEEKING (E2)
                "frame_heard": In(1),  # pulse: the receiver has a good frame
                "far_phase": In(Phase),  # in that frame
                "far_started": In(1),  # the receiver has seen the far end's start
                "frame_end": In(1),  # pulse: the transmitter chooses its next frame
                "started": In(1),  # the transmitter sends flits
                "heard": Out(1),  # repeats `frame_heard`, once the deaf time is over (T4)
                "phase": Out(Phase),  # for the transmitter to show
                "armed": Out(1),  # the receiver is to look for the far end's start
                "start": Out(1),  # the transmitter is to send flits in place of frames
                "up": Out(1),  # both ends have started, and this one has sent its zeros (T9)
                "up_next": Out(1),  # `up`, a cycle early
                # Flit times from the first READY frame to the far start that answers it.
                "round_trip": Out(range(dimensions.longest_round_trip + 1)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        times = self._dimensions
        gave_up = Signal()
        restarts = self.restart | gave_up
        # One timer serves both waits, since a deaf end is SEEKING and so cannot fall silent.
        quiet = Timer(
            m,
            "quiet",
            max(times.deaf_time, times.training_silence),
            restart=restarts | self.heard | self.far_started,
            run=self.tick,
            then="run on",
        )
        listening = Signal()
        m.d.sync += self.heard.eq(self.frame_heard & listening)
        with m.If(quiet.reaches(times.deaf_time)):
            m.d.sync += listening.eq(1)

        # An end shows each phase in at least one frame (T7).
        shown, zeros_sent = Signal(), Signal()
        with m.If(self.frame_end):
            m.d.sync += [shown.eq(1), zeros_sent.eq(self.started)]
        may_step = self.heard & (shown | self.frame_end)

        far_seeking = self.far_phase == Phase.SEEKING
        becomes_ready = Signal()
        m.d.comb += self.armed.eq(self.phase == Phase.READY)
        with m.Switch(self.phase):
            with m.Case(Phase.SEEKING):
                with m.If(self.heard & ~self.hold):
                    m.d.sync += [self.phase.eq(Phase.LOCKED), shown.eq(0)]
            with m.Case(Phase.LOCKED):
                with m.If(may_step & ~far_seeking):
                    m.d.sync += [self.phase.eq(Phase.READY), shown.eq(0)]
                    m.d.comb += becomes_ready.eq(1)
            with m.Default():
                with m.If((may_step & (self.far_phase == Phase.READY)) | self.far_started):
                    m.d.sync += self.start.eq(1)
        trained = self.start & zeros_sent & self.far_started
        m.d.comb += self.up_next.eq(trained & (self.up | self.tick) & ~restarts)
        m.d.sync += self.up.eq(self.up_next)

        unanswered = self.armed & shown & ~self.far_started & self.tick
        trip = Timer(m, "trip", times.longest_round_trip, restart=becomes_ready, run=unanswered)
        m.d.comb += self.round_trip.eq(trip.count)

        silent = (self.phase != Phase.SEEKING) & quiet.reaches(times.training_silence)
        m.d.sync += gave_up.eq(silent | (self.armed & self.heard & far_seeking))
        with m.If(restarts):
            m.d.sync += [
                self.phase.eq(Phase.SEEKING),
                listening.eq(0),
                self.heard.eq(0),
                self.start.eq(0),
            ]
        return m
