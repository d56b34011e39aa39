"""One end of a link: the brick, and the link layer on it."""

from amaranth import DomainRenamer, Module, ResetInserter, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..phy import Brick, Lanes
from ..phy.frame import WINDOW_UNIT, EpochState
from ..phy.lanes import FLIT_BITS
from .config import LinkConfig
from .counter import COUNTER_BITS, SaturatingCounter
from .deframer import Deframer
from .epoch import Epoch
from .flit import BEAT, DELIVERED_BEAT
from .framer import Framer
from .intake import Intake
from .receive_buffer import ReceiveBuffer
from .replay_buffer import ReplayBuffer
from .supervisor import Supervisor

COUNTERS = ("crc_errors", "replays", "recoveries", "peer_resets", "oversize_packets")


class Link(wiring.Component):
    """Carries packets of 1 to 18 beats from `s_axis` to the far end's `m_axis`, once and in order.

    The members are the ports of `nvbrick_link`, with `m_axis_tuser` as `m_axis.payload.new_epoch`.
    """

    s_axis: stream.Interface
    m_axis: stream.Interface
    phy_tx: Signal
    phy_rx: Signal
    link_up: Signal
    epoch_ended: Signal
    abandon: Signal
    lane_reversed: Signal
    lane_polarity: Signal
    crc_errors: Signal
    replays: Signal
    recoveries: Signal
    peer_resets: Signal
    oversize_packets: Signal

    def __init__(self, config: LinkConfig | None = None) -> None:
        self.config = config or LinkConfig()
        super().__init__(
            {
                "s_axis": In(stream.Signature(BEAT)),
                "m_axis": Out(stream.Signature(DELIVERED_BEAT)),
                "phy_tx": Out(FLIT_BITS),
                "phy_rx": In(FLIT_BITS),
                "link_up": Out(1),
                "epoch_ended": Out(1),
                "abandon": In(1),
                "lane_reversed": Out(1),
                "lane_polarity": Out(self.config.lanes),
                **{name: Out(COUNTER_BITS) for name in COUNTERS},
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self.config
        lanes = Lanes(config.lanes)

        m.submodules.brick = brick = Brick(lanes, config.max_skew)
        m.submodules.epoch = epoch = Epoch()
        m.submodules.supervisor = supervisor = ResetInserter(~brick.up)(Supervisor(lanes))
        m.submodules.intake = intake = Intake()
        no_epoch = Signal(init=1)
        m.submodules.replay = replay = ResetInserter(no_epoch)(ReplayBuffer(config.buffer_depth))
        m.submodules.framer = framer = Framer()
        m.submodules.deframer = deframer = DomainRenamer("rx")(Deframer())
        m.submodules.receive = receive = ReceiveBuffer(config.buffer_depth)

        # From the user to the lanes.
        wiring.connect(m, wiring.flipped(self.s_axis), intake.beats)
        wiring.connect(m, intake.writer, replay.writer)
        wiring.connect(m, replay.packets, framer.packets)
        m.d.comb += [
            replay.rewind.eq(framer.rewind),
            framer.unsent_number.eq(replay.unsent_number),
            framer.up.eq(brick.up),
            brick.tx_flit.eq(framer.flit),
            self.phy_tx.eq(brick.phy_tx),
        ]

        # From the lanes to the user.
        incoming = deframer.incoming
        wiring.connect(m, receive.beats, wiring.flipped(self.m_axis))
        m.d.comb += [
            brick.phy_rx.eq(self.phy_rx),
            deframer.flit.eq(brick.rx_flit),
            deframer.enable.eq(brick.rx_started),
            receive.incoming.eq(incoming),
            receive.up.eq(brick.up),
        ]

        # Acknowledgements, replay and retraining.
        abandon = Signal()
        m.d.sync += abandon.eq(self.abandon)
        m.d.comb += [
            supervisor.incoming.eq(incoming),
            supervisor.progress.eq(receive.progress),
            supervisor.round_trip.eq(brick.round_trip),
            replay.far_ack.eq(supervisor.far_ack),
            replay.far_ack_valid.eq(supervisor.alive),
            framer.ack.eq(receive.ack),
            framer.ask_replay.eq(supervisor.ask_replay),
            framer.run_request.eq(supervisor.run_request),
            framer.may_send.eq(supervisor.may_send),
            brick.restart.eq(supervisor.give_up | receive.overrun | abandon),
        ]

        # Epochs, and what the ends tell each other in training.
        m.d.sync += no_epoch.eq(epoch.state != EpochState.RUNNING)
        with m.If(brick.heard):
            m.d.sync += [
                replay.far_window.eq(brick.far_greeting.window),
                framer.skip.eq(brick.far_greeting.skip),
            ]
        m.d.comb += [
            brick.greeting.epoch.eq(epoch.state),
            brick.greeting.window.eq(receive.window // WINDOW_UNIT),
            brick.hold.eq(epoch.hold),
            epoch.heard.eq(brick.heard),
            epoch.far_state.eq(brick.far_greeting.epoch),
            epoch.good_header.eq(incoming.header & brick.up),
            epoch.abandon.eq(abandon),
            intake.end_epoch.eq(epoch.ended),
            receive.end_epoch.eq(epoch.ended),
            self.epoch_ended.eq(intake.epoch_ended),
        ]

        # Status.
        m.d.comb += [
            self.link_up.eq(supervisor.alive),
            self.lane_reversed.eq(brick.lane_reversed),
            self.lane_polarity.eq(brick.lane_polarity),
        ]
        events = {
            "crc_errors": incoming.error & brick.up,
            "replays": framer.run_begins & supervisor.alive,
            "recoveries": supervisor.alive & ~brick.up & ~epoch.ended,
            "peer_resets": epoch.peer_reset,
            "oversize_packets": intake.oversize,
        }
        for name in COUNTERS:
            m.submodules[f"{name}_counter"] = counter = SaturatingCounter()
            m.d.comb += [counter.event.eq(events[name]), getattr(self, name).eq(counter.count)]

        return DomainRenamer({"rx": "sync"})(m)
