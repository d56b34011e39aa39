"""What a link that is up does about errors and silence (R7 to R10, T11)."""

from amaranth import Module, Signal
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
                "tick": In(1, init=1),  # a flit time passes
                "incoming": In(INCOMING),  # from the deframer
                "progress": In(1),  # pulse: packets get through (R10)
                "overrun": In(1),  # the far end broke the window
                "round_trip": In(range(dimensions.longest_round_trip + 1)),  # from training
                "reach": In(range(len(dimensions.link_reaches))),  # the link's, coded as in T2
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
        silence = Timer(
            m, "silence", limits.link_silence, restart=incoming.header, run=self.tick, then="run on"
        )
        with m.If(silence.reaches(limits.mute_time)):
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
        m.d.sync += self.run_request.eq(retry | (incoming.header & (incoming.link.nak != far_nak)))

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
        times = [limits.link_silence * reach // limits.reach for reach in limits.link_reaches]
        silent = select([silence.reaches(time) for time in times], self.reach)
        m.d.sync += self.give_up.eq(silent | losses.expired | self.overrun)
        return m

    def _retry(self, m: Module, lost: Signal) -> Signal:
        """Pulses each time that the receiver has stayed lost for as long as an answer takes."""
        # The count begins below 0 by the time to be added to `round_trip`, which has a frame in it.
        added = self._dimensions.answer_time - self._lanes.frame_cycles
        bits = (self._dimensions.longest_round_trip + abs(added)).bit_length()
        elapsed = Signal(bits, init=-added % (1 << bits))
        retry = Signal()
        m.d.sync += retry.eq(lost & self.tick & (elapsed == self.round_trip))
        with m.If(retry | ~lost):
            m.d.sync += elapsed.eq(elapsed.init)
        with m.Elif(self.tick):
            m.d.sync += elapsed.eq(elapsed + 1)
        return retry
