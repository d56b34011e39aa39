"""What a link that is up does about errors and silence (R7 to R10, T11)."""

from amaranth import Const, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import STANDARD, Dimensions
from ..lib.gates import select
from ..lib.timer import Timer
from ..phy.lanes import Lanes
from .flit import INCOMING, NUMBER_BITS


class Supervisor(wiring.Component):
    """Asks for replays, answers the far end's requests, and gives up on a dead link.

    Hold it in reset while the brick is not up.
    """

    def __init__(self, lanes: Lanes, dimensions: Dimensions = STANDARD) -> None:
        self._lanes, self._dimensions = lanes, dimensions
        super().__init__(
            {
                "tick": In(1, init=1),  # a word's time passes
                "incoming": In(INCOMING),  # from the deframer, or a `Digest` of its word
                "nak_changed": In(1),  # two headers of that word differ in `nak`
                "progress": In(1),  # pulse: packets get through (R10)
                "overrun": In(1),  # the far end broke the window
                "round_trip": In(range(dimensions.longest_round_trip + 1)),  # from training
                "reach": In(range(len(dimensions.link_reaches))),  # the link's, coded as in T2
                "far_pace": In(range(len(dimensions.far_paces))),  # coded as in T2
                "alive": Out(1),  # a good header has come
                "far_ack": Out(NUMBER_BITS),  # the latest acknowledgement, once `alive`
                "ask_replay": Out(1),  # pulse: this end has lost framing (R7)
                "run_request": Out(1),  # pulse: the far end has, or may have (R7, R8)
                "may_send": Out(1),  # a good header has come lately (R9)
                "give_up": Out(1),  # asks for training (R10, T11)
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        incoming, limits = self.incoming, self._dimensions

        far_nak = Signal()
        lost = Signal(init=1)
        longest = limits.cycles(limits.link_silence)
        silence = Timer(
            m, "silence", longest, restart=incoming.header, run=self.tick, then="run on"
        )
        with m.If(silence.reaches(limits.cycles(limits.mute_time))):
            m.d.sync += self.may_send.eq(0)
        with m.If(incoming.header):
            m.d.sync += [
                self.alive.eq(1),
                self.may_send.eq(1),
                self.far_ack.eq(incoming.link.ack),
                far_nak.eq(incoming.link.nak),
                lost.eq(0),
            ]
        with m.If(incoming.error):
            m.d.sync += lost.eq(1)

        retry = self._retry(m, lost)
        asked = incoming.header & (self.nak_changed | (incoming.link.nak != far_nak))
        m.d.sync += self.run_request.eq(retry | asked)

        # Runs rarely fail, so at the first retry the far end has most likely not heard the request.
        # The run lets it hear; a second change of `nak` would cancel the first.
        retried = Signal()
        m.d.sync += retried.eq(lost & (retried ^ retry))
        m.d.comb += self.ask_replay.eq(incoming.error | (retry & retried))

        losses = Timer(
            m,
            "losses",
            limits.fruitless_losses,
            restart=self.progress,
            run=incoming.error,
            then="run on",
        )
        times = [longest * reach // limits.reach for reach in limits.link_reaches]
        silent = select([silence.reaches(time) for time in times], self.reach)
        m.d.sync += self.give_up.eq(silent | losses.expired | self.overrun)
        return m

    def _retry(self, m: Module, lost: Signal) -> Signal:
        """Pulses each time that the receiver has stayed lost for as long as an answer takes."""
        # The count begins below 0 by the time to be added to `round_trip`, which has a frame in it.
        limits = self._dimensions
        answers = (limits.cycles(limits.answer_time_with(pace)) for pace in limits.far_paces)
        added = [answer - self._lanes.frame_cycles for answer in answers]
        bits = (limits.longest_round_trip + abs(added[-1])).bit_length()
        starts = [Const(-cycles % (1 << bits), bits) for cycles in added]
        elapsed = Signal(bits, init=starts[-1])
        retry = Signal()
        m.d.sync += retry.eq(lost & self.tick & (elapsed == self.round_trip))
        with m.If(retry | ~lost):
            m.d.sync += elapsed.eq(select(starts, self.far_pace))
        with m.Elif(self.tick):
            m.d.sync += elapsed.eq(elapsed + 1)
        return retry
