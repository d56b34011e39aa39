"""What a link that is up does about errors and silence (R7 to R10, T11)."""

from amaranth import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..phy.lanes import Lanes
from ..phy.trainer import ROUND_TRIP_LIMIT
from .flit import INCOMING, NUMBER_BITS

MUTE_CYCLES = 256
TIME_OUT_CYCLES = 2048
FRUITLESS_LOSSES = 32

# What an answer takes beyond the cable and the bricks: a wait for a header slot at each end, the
# run, and the pipelines.
ANSWER_CYCLES = 72


class Supervisor(wiring.Component):
    """Asks for replays, answers the far end's requests, and gives up on a dead link.

    Hold it in reset while the brick is not up. `alive` rises with the first good header, and from
    then `far_ack` holds the latest acknowledgement.
    """

    incoming: data.View
    progress: Signal
    overrun: Signal
    round_trip: Signal
    alive: Signal
    far_ack: Signal
    ask_replay: Signal
    run_request: Signal
    may_send: Signal
    give_up: Signal

    def __init__(self, lanes: Lanes) -> None:
        self._lanes = lanes
        super().__init__(
            {
                "incoming": In(INCOMING),
                "progress": In(1),
                "overrun": In(1),
                "round_trip": In(range(ROUND_TRIP_LIMIT + 1)),
                "alive": Out(1),
                "far_ack": Out(NUMBER_BITS),
                "ask_replay": Out(1),
                "run_request": Out(1),
                "may_send": Out(1),
                "give_up": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        incoming = self.incoming

        far_nak = Signal()
        lost = Signal(init=1)
        silence = Signal(range(TIME_OUT_CYCLES + 1))
        m.d.sync += silence.eq(silence + 1)
        with m.If((silence & MUTE_CYCLES).any()):
            m.d.sync += self.may_send.eq(0)
        with m.If(incoming.header):
            m.d.sync += [
                self.alive.eq(1),
                self.may_send.eq(1),
                self.far_ack.eq(incoming.link.ack),
                far_nak.eq(incoming.link.nak),
                lost.eq(0),
                silence.eq(0),
            ]
        with m.If(incoming.error):
            m.d.sync += lost.eq(1)

        retry = self._retry_timer(m, lost)
        m.d.sync += self.run_request.eq(retry | (incoming.header & (incoming.link.nak != far_nak)))

        # Runs rarely fail, so at the first retry the far end has most likely not heard the request.
        # The run lets it hear; a second change of `nak` would cancel the first.
        retried = Signal()
        m.d.sync += retried.eq(lost & (retried ^ retry))
        m.d.comb += self.ask_replay.eq(incoming.error | (retry & retried))

        losses = Signal(range(FRUITLESS_LOSSES + 1))
        with m.If(self.progress):
            m.d.sync += losses.eq(0)
        with m.Elif(incoming.error):
            m.d.sync += losses.eq(losses + 1)
        m.d.sync += self.give_up.eq(silence[-1] | losses[-1] | self.overrun)
        return m

    def _retry_timer(self, m: Module, lost: Signal) -> Signal:
        """Pulses each time that the receiver has stayed lost for as long as an answer takes."""
        # `round_trip` already includes at least one training frame.
        head_start = ANSWER_CYCLES - self._lanes.frame_cycles
        elapsed = Signal(len(self.round_trip), init=-head_start % (1 << len(self.round_trip)))
        retry = Signal()
        m.d.sync += [elapsed.eq(elapsed + 1), retry.eq(lost & (elapsed == self.round_trip))]
        with m.If(retry | ~lost):
            m.d.sync += elapsed.eq(elapsed.init)
        return retry
