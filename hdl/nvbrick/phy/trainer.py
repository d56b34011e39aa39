"""The training handshake (T4 to T10, T12)."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import STANDARD, Dimensions
from ..lib.gates import at_least, select
from ..lib.pipeline import delayed
from ..lib.shaping import kept
from ..lib.timer import Timer
from .training import GREETING, Phase, is_ready


class Trainer(wiring.Component):
    """Steps through the phases of training, one for each frame heard, and then starts."""

    def __init__(self, dimensions: Dimensions = STANDARD) -> None:
        self._dimensions = dimensions
        super().__init__(
            {
                "tick": In(1, init=1),  # a word's time passes
                "restart": In(1),  # takes `up` down in the next cycle; may be held
                "hold": In(1),  # keeps this end SEEKING (E2)
                "frame_heard": In(1),  # pulse: the receiver has a good frame
                "far_phase": In(Phase),  # in that frame
                "far_greeting": In(GREETING),  # the same
                "far_started": In(1),  # the receiver has seen the far end's start
                "frame_end": In(1),  # pulse: the transmitter chooses its next frame
                "started": In(1),  # the transmitter sends flits
                "heard": Out(1),  # repeats `frame_heard`, once the deaf time is over (T4)
                "phase": Out(Phase),  # for the transmitter to show
                "armed": Out(1),  # the receiver is to look for the far end's start
                "start": Out(1),  # the transmitter is to send flits in place of frames
                "up": Out(1),  # both ends have started, and this one has sent its zeros (T9)
                "up_next": Out(1),  # `up`, a cycle early
                # Ticks from the first READY frame to the far start that answers it.
                "round_trip": Out(range(dimensions.longest_round_trip + 1)),
                "too_long": Out(1),  # the last round trip was (T12)
                "reach": Out(range(len(dimensions.link_reaches))),  # the link's, coded as in T2
                "far_pace": Out(range(len(dimensions.far_paces))),  # coded as in T2
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        times = self._dimensions
        deaf_time, silence = times.cycles(times.deaf_time), times.cycles(times.training_silence)
        gave_up = Signal()
        restarts = kept(m, "restarts", self.restart | gave_up)
        # One timer serves both waits, since a deaf end is SEEKING and so cannot fall silent.
        quiet = Timer(
            m,
            "quiet",
            max(deaf_time, silence),
            restart=restarts | self.heard | self.far_started,
            run=self.tick,
            then="run on",
        )
        listening = Signal()
        m.d.sync += self.heard.eq(self.frame_heard & listening)
        with m.If(quiet.reaches(deaf_time)):
            m.d.sync += listening.eq(1)

        # An end shows each phase in at least one frame (T7).
        shown, zeros_sent = Signal(), Signal()
        with m.If(self.frame_end):
            m.d.sync += [shown.eq(1), zeros_sent.eq(self.started)]
        may_step = self.heard & (shown | self.frame_end)

        # A message is steady from the cycle before it is `heard`.
        far_seeking = delayed(m, "far_seeking", self.far_phase == Phase.SEEKING)
        far_ready = delayed(m, "far_ready", self.far_phase == Phase.READY)
        m.d.comb += self.armed.eq(is_ready(self.phase))
        with m.Switch(self.phase):
            with m.Case(Phase.SEEKING):
                with m.If(self.heard & ~self.hold):
                    m.d.sync += [self.phase.eq(Phase.LOCKED), shown.eq(0)]
            with m.Case(Phase.LOCKED):
                with m.If(may_step & ~far_seeking):
                    m.d.sync += [self.phase.eq(Phase.READY), shown.eq(0)]
            with m.Default():
                with m.If((may_step & far_ready) | self.far_started):
                    m.d.sync += self.start.eq(1)
        unanswered = self.armed & shown & ~self.far_started & self.tick
        overdue = self._measure_cable(m, self.phase == Phase.LOCKED, unanswered)
        trained = kept(m, "trained", self.start & zeros_sent & self.far_started)
        m.d.comb += self.up_next.eq(trained & ~overdue & (self.up | self.tick) & ~restarts)
        m.d.sync += self.up.eq(self.up_next)

        silent = (self.phase != Phase.SEEKING) & quiet.reaches(silence)
        # Its own start goes out first, so that the far end can measure the cable too.
        refused = trained & overdue
        m.d.sync += gave_up.eq(silent | refused | (self.armed & self.heard & far_seeking))
        with m.If(restarts):
            m.d.sync += [
                self.phase.eq(Phase.SEEKING),
                listening.eq(0),
                self.heard.eq(0),
                self.start.eq(0),
            ]
        return m

    def _measure_cable(self, m: Module, begins: Value, runs: Value) -> Signal:
        """Returns whether the round trip has taken too long."""
        times = self._dimensions
        with m.If(self.heard):
            m.d.sync += [
                self.reach.eq(_capped(self.far_greeting.reach, len(times.link_reaches) - 1)),
                self.far_pace.eq(_capped(self.far_greeting.pace, len(times.far_paces) - 1)),
            ]
        overdue = Signal()
        trip = Timer(m, "trip", times.longest_round_trip, restart=begins, run=runs)

        def at_limit_of(reach: int) -> Value:
            limits = (times.round_trip_limit(reach, pace) for pace in times.far_paces)
            return select([trip.reaches(limit) for limit in limits], self.far_pace)

        at_limit = select([at_limit_of(reach) for reach in times.link_reaches], self.reach)
        m.d.comb += self.round_trip.eq(trip.count)
        with m.If(~self.far_started):
            m.d.sync += overdue.eq(self.armed & (overdue | at_limit))
        with m.Else():
            m.d.sync += self.too_long.eq(overdue)
        return overdue


def _capped(code: Value, most: int) -> Value:
    return Mux(at_least(code, most), most, code)
