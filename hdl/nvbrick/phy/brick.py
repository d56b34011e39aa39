"""The physical layer."""

from amaranth import DomainRenamer, Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from .frame import GREETING
from .lanes import FLIT_BITS, Lanes
from .receiver import Receiver
from .trainer import ROUND_TRIP_LIMIT, Trainer
from .transmitter import Transmitter


class Brick(wiring.Component):
    """Trains by itself, and then carries one flit a cycle each way, with no back-pressure.

    `tx_flit` is sent while `up`. `greeting` goes out in every training frame, and `heard` pulses
    when `far_greeting` has come in. `restart`, `hold` and `round_trip` are the `Trainer`'s.

    `phy_rx`, `rx_flit` and `rx_started` belong to the `rx` domain, which must share the clock and
    reset of `sync`. `rx_flit` is valid while `rx_started`.
    """

    phy_tx: Signal
    phy_rx: Signal
    tx_flit: Signal
    rx_flit: Signal
    rx_started: Signal
    restart: Signal
    hold: Signal
    up: Signal
    round_trip: Signal
    greeting: data.View
    far_greeting: data.View
    heard: Signal
    lane_reversed: Signal
    lane_polarity: Signal

    def __init__(self, lanes: Lanes, max_skew: int) -> None:
        self._lanes = lanes
        self._receiver = Receiver(lanes, max_skew)
        super().__init__(
            {
                "phy_tx": Out(FLIT_BITS),
                "phy_rx": In(FLIT_BITS),
                "tx_flit": In(FLIT_BITS),
                "rx_flit": Out(FLIT_BITS),
                "rx_started": Out(1),
                "restart": In(1),
                "hold": In(1),
                "up": Out(1),
                "round_trip": Out(range(ROUND_TRIP_LIMIT + 1)),
                "greeting": In(GREETING),
                "far_greeting": Out(GREETING),
                "heard": Out(1),
                "lane_reversed": Out(1),
                "lane_polarity": Out(lanes.count),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.trainer = trainer = Trainer()
        m.submodules.transmitter = transmitter = Transmitter(self._lanes)
        m.submodules.receiver = receiver = DomainRenamer("rx")(self._receiver)

        m.d.comb += [
            trainer.restart.eq(self.restart),
            trainer.hold.eq(self.hold),
            trainer.frame_end.eq(transmitter.frame_end),
            trainer.started.eq(transmitter.started),
            self.up.eq(trainer.up),
            self.heard.eq(trainer.heard),
            self.round_trip.eq(trainer.round_trip),
        ]
        m.d.comb += [
            transmitter.phase.eq(trainer.phase),
            transmitter.greeting.eq(self.greeting),
            transmitter.start.eq(trainer.start),
            transmitter.up.eq(trainer.up),
            transmitter.flit.eq(self.tx_flit),
            self.phy_tx.eq(transmitter.phy_tx),
        ]
        m.d.comb += [
            receiver.phy_rx.eq(self.phy_rx),
            self.rx_flit.eq(receiver.flit),
            self.rx_started.eq(receiver.started),
        ]
        m.d.comb += [
            receiver.armed.eq(trainer.armed),
            trainer.frame_heard.eq(receiver.heard),
            trainer.far_phase.eq(receiver.message.phase),
            trainer.far_started.eq(receiver.started),
            self.far_greeting.eq(receiver.message.greeting),
            self.lane_reversed.eq(receiver.lane_reversed),
            self.lane_polarity.eq(receiver.lane_polarity),
        ]
        return m
