"""The physical layer."""

from amaranth import DomainRenamer, Module, Signal
from amaranth.lib import data, enum, wiring
from amaranth.lib.wiring import In, Out

from .crossing import Crossing, synchronized
from .frame import GREETING, MESSAGE, Phase
from .lanes import FLIT_BITS, Lanes
from .receiver import Receiver
from .trainer import ROUND_TRIP_LIMIT, Trainer
from .transmitter import Transmitter


class Brick(wiring.Component):
    """Trains by itself, and then carries one flit a cycle each way, with no back-pressure.

    `tx_flit` must be zero unless `up` was high in the cycle before. `greeting` goes out in every
    training frame, and `heard` pulses when `far_greeting` has come in. `restart`, `hold` and
    `round_trip` are the `Trainer`'s.

    `phy_rx`, `rx_flit`, `rx_started` and `lane_lead` belong to `rx_domain`, which may run on a
    recovered clock. `rx_flit` is valid while `rx_started`.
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
    phase: enum.EnumView
    lane_status: data.View
    lane_lead: data.View

    def __init__(self, lanes: Lanes, max_skew: int, rx_domain: str = "sync") -> None:
        self._lanes, self._rx = lanes, rx_domain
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
                "phase": Out(Phase),
                "lane_status": Out(lanes.status_layout),
                "lane_lead": Out(lanes.lead_layout),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        rx = self._rx
        m.submodules.trainer = trainer = Trainer()
        m.submodules.transmitter = transmitter = Transmitter(self._lanes)
        m.submodules.receiver = receiver = DomainRenamer(rx)(self._receiver)

        m.d.comb += [
            trainer.restart.eq(self.restart),
            trainer.hold.eq(self.hold),
            trainer.frame_end.eq(transmitter.frame_end),
            trainer.started.eq(transmitter.started),
            self.phase.eq(trainer.phase),
            self.up.eq(trainer.up),
            self.heard.eq(trainer.heard),
            self.round_trip.eq(trainer.round_trip),
        ]
        m.d.comb += [
            transmitter.phase.eq(trainer.phase),
            transmitter.greeting.eq(self.greeting),
            transmitter.start.eq(trainer.start),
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
        # A receiver whose clock has stopped goes on showing `started`.
        far_started = synchronized(m, receiver.started, rx, "sync") & trainer.armed
        m.d.comb += [
            receiver.armed.eq(synchronized(m, trainer.armed, "sync", rx)),
            messages.i.eq(receiver.message),
            messages.i_valid.eq(receiver.heard),
            trainer.frame_heard.eq(messages.o_valid),
            trainer.far_phase.eq(messages.o.phase),
            trainer.far_started.eq(far_started),
            self.far_greeting.eq(messages.o.greeting),
            status.i.eq(receiver.status),
            self.lane_status.eq(status.o),
        ]
        return m
