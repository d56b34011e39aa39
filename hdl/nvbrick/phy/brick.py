"""The physical layer."""

from amaranth import DomainRenamer, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import STANDARD, Dimensions
from ..lib.clocks import synchronized
from ..lib.ticks import at_tick, on_ticks
from .crossing import Crossing
from .interface import phy_signature, relayed, ticks_of
from .lanes import Lanes
from .receiver import Receiver
from .trainer import Trainer
from .training import MESSAGE
from .transmitter import Transmitter


class Brick(wiring.Component):
    """Trains by itself, and then carries flits. Its other members are those of `phy_signature`.

    The receiver runs in `rx_domain`, which may have a recovered clock. Latency: 1 word to the
    lanes, and at a flit a clock 3 from the slowest lane.
    """

    def __init__(
        self,
        lanes: Lanes,
        max_skew: int,
        rx_domain: str = "sync",
        dimensions: Dimensions = STANDARD,
        *,
        ticks: bool = False,
    ) -> None:
        self._lanes, self._rx, self._dimensions = lanes, rx_domain, dimensions
        self._receiver = Receiver(lanes, max_skew)
        rate = {
            "phy_tx_ready": In(1),  # the SerDes takes `phy_tx`; this is `tx_tick`
            "phy_rx_valid": In(1),  # the SerDes gives `phy_rx`; this is `rx_tick`
        }
        super().__init__(
            {
                "phy_tx": Out(lanes.word_bits),  # a word for each lane
                "phy_rx": In(lanes.word_bits),  # the same, at any bit offset, in `rx_domain`
                "rx_reset": In(1, init=1),  # `rx_domain` is being reset, if that is not "sync"
                **(rate if ticks else {}),
                **phy_signature(lanes, dimensions, ticks=ticks).members,
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        rx = self._rx
        tx_tick, rx_tick = ticks_of(self)
        if has_ticks := "tx_tick" in self.signature.members:
            m.d.comb += [tx_tick.eq(self.phy_tx_ready), rx_tick.eq(self.phy_rx_valid)]
        # The trainer runs in every cycle, so that `restart` works while the ticks have stopped.
        m.submodules.trainer = trainer = Trainer(self._dimensions)
        transmitter = on_ticks(tx_tick, Transmitter(self._lanes, ticks=has_ticks))
        m.submodules.transmitter = transmitter
        m.submodules.receiver = receiver = DomainRenamer(rx)(on_ticks(rx_tick, self._receiver))

        m.d.comb += [
            trainer.tick.eq(tx_tick),
            trainer.restart.eq(self.restart),
            trainer.hold.eq(self.hold),
            trainer.frame_end.eq(at_tick(tx_tick, transmitter.frame_end)),
            trainer.started.eq(transmitter.started),
            self.phase.eq(trainer.phase),
            self.up.eq(trainer.up),
            self.up_next.eq(trainer.up_next),
            self.heard.eq(trainer.heard),
            self.round_trip.eq(trainer.round_trip),
            self.too_long.eq(trainer.too_long),
            self.reach.eq(trainer.reach),
            self.far_pace.eq(trainer.far_pace),
        ]
        m.d.comb += [
            transmitter.phase.eq(trainer.phase),
            transmitter.greeting.eq(self.greeting),
            transmitter.start.eq(relayed(m, "start", trainer.start, self._lanes.pace)),
            transmitter.flit.eq(self.tx_flit),
            self.phy_tx.eq(transmitter.phy_tx),
        ]
        m.d.comb += [
            receiver.phy_rx.eq(self.phy_rx),
            self.rx_flit.eq(receiver.flit),
            self.rx_started.eq(receiver.started),
            self.lane_lead.eq(receiver.lead),
        ]

        # Messages repeat, so the crossing may drop some.
        m.submodules.message_crossing = messages = Crossing(MESSAGE, rx)
        m.submodules.status_crossing = status = Crossing(self._lanes.status_layout, rx)
        # A receiver whose clock has stopped would go on showing `started` after a restart.
        far_started = synchronized(m, receiver.started, rx, "sync") & trainer.armed
        m.d.comb += [
            receiver.armed.eq(synchronized(m, trainer.armed, "sync", rx)),
            messages.i.eq(receiver.message),
            messages.i_valid.eq(at_tick(rx_tick, receiver.heard)),
            trainer.frame_heard.eq(messages.o_valid),
            trainer.far_phase.eq(messages.o.phase),
            trainer.far_greeting.eq(messages.o.greeting),
            trainer.far_started.eq(far_started),
            self.far_greeting.eq(messages.o.greeting),
            status.clear.eq(self.rx_reset),
            status.i.eq(receiver.status),
            self.lane_status.eq(status.o),
        ]
        return m
