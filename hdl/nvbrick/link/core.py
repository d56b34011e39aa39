"""The link layer on its brick: the part that every configuration has."""

from amaranth import Cat, DomainRenamer, Module, ResetInserter, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..bringup.tools import ERROR_COUNTERS, TRAFFIC
from ..phy import Brick, Lanes
from ..phy.crossing import synchronized
from ..phy.frame import WINDOW_UNIT, EpochState, Phase
from ..phy.lanes import FLIT_BITS
from ..wire import wire
from .config import LinkConfig
from .deframer import Deframer
from .elastic_buffer import ElasticBuffer
from .epoch import Epoch
from .flit import BEAT, DELIVERED_BEAT, LENGTH_BITS
from .framer import Framer
from .intake import Intake
from .partner import TAG_BITS, PartnerCheck, TagSource
from .receive_buffer import ReceiveBuffer
from .replay_buffer import ReplayBuffer
from .supervisor import Supervisor

# What the transaction layer needs beyond the ports of `nvbrick_link`: whether an epoch is RUNNING,
# whether good headers are arriving, whether the far end set `identify`, and, with a packet's first
# beat on `m_axis`, its length in flits.
SIDEBAND = {
    "in_epoch": Out(1),
    "hearing": Out(1),
    "tagged": Out(1),
    "m_axis_length": Out(LENGTH_BITS),
}


class LinkCore(wiring.Component):
    """`Link` without its counters and optional parts. `errors` and `traffic` pulse what they count.

    `restart` retrains and loses nothing. `phy_rx` and `lane_lead` belong to `config.rx_domain`.
    """

    s_axis: stream.Interface
    m_axis: stream.Interface
    phy_tx: Signal
    phy_rx: Signal
    restart: Signal
    abandon: Signal
    identity: Signal
    link_up: Signal
    brick_up: Signal
    epoch_ended: Signal
    phase: Signal
    epoch: Signal
    lane_status: data.View
    lane_lead: data.View
    errors: data.View
    traffic: data.View
    in_epoch: Signal
    hearing: Signal
    tagged: Signal
    m_axis_length: Signal

    def __init__(self, config: LinkConfig, *, sideband: bool = False) -> None:
        self._config, self._sideband = config, sideband
        self._lanes = lanes = Lanes(config.lanes)
        super().__init__(
            {
                "s_axis": In(stream.Signature(BEAT)),
                "m_axis": Out(stream.Signature(DELIVERED_BEAT)),
                "phy_tx": Out(FLIT_BITS),
                "phy_rx": In(FLIT_BITS),
                "restart": In(1),
                "abandon": In(1),
                "identity": In(TAG_BITS),
                "link_up": Out(1),
                "brick_up": Out(1),
                "epoch_ended": Out(1),
                "phase": Out(2),
                "epoch": Out(2),
                "lane_status": Out(lanes.status_layout),
                "lane_lead": Out(lanes.lead_layout),
                "errors": Out(data.StructLayout(dict.fromkeys(ERROR_COUNTERS, 1))),
                "traffic": Out(TRAFFIC),
                **(SIDEBAND if sideband else {}),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config, lanes = self._config, self._lanes

        m.submodules.brick = brick = Brick(lanes, config.max_skew, config.rx_domain)
        m.submodules.epochs = epoch = Epoch()
        m.submodules.partner = partner = PartnerCheck()
        # What follows a stranger's tag is kept out for the cycles that a restart takes.
        trusted = wire(m, "trusted", brick.up & ~partner.stranger)
        m.submodules.supervisor = supervisor = ResetInserter(~trusted)(Supervisor(lanes))
        m.submodules.intake = intake = Intake()
        no_epoch = Signal(init=1)
        m.submodules.replay = replay = ResetInserter(no_epoch)(ReplayBuffer(config.buffer_depth))
        m.submodules.framer = framer = Framer()
        m.submodules.deframer = deframer = DomainRenamer(config.rx_domain)(Deframer())
        m.submodules.receive = receive = ReceiveBuffer(config.buffer_depth, sideband=self._sideband)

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
        incoming, upcoming = deframer.incoming, deframer.upcoming
        if config.rx_clock:
            m.submodules.elastic = elastic = ElasticBuffer(config.rx_domain)
            m.d.comb += elastic.i.eq(deframer.incoming)
            incoming, upcoming = elastic.o, elastic.upcoming
        wiring.connect(m, receive.beats, wiring.flipped(self.m_axis))
        m.d.comb += [
            brick.phy_rx.eq(self.phy_rx),
            deframer.flit.eq(brick.rx_flit),
            deframer.enable.eq(brick.rx_started),
            receive.incoming.eq(incoming),
            receive.up.eq(trusted),
        ]

        # Acknowledgements, replay and retraining.
        m.d.comb += [
            supervisor.incoming.eq(incoming),
            supervisor.progress.eq(receive.progress),
            supervisor.overrun.eq(receive.overrun),
            supervisor.round_trip.eq(brick.round_trip),
            replay.far_ack.eq(supervisor.far_ack),
            replay.far_ack_valid.eq(supervisor.alive),
            framer.ack.eq(receive.ack),
            framer.ask_replay.eq(supervisor.ask_replay),
            framer.run_request.eq(supervisor.run_request),
            framer.may_send.eq(supervisor.may_send),
            brick.restart.eq(supervisor.give_up | epoch.restart | self.restart | self.abandon),
        ]

        # Epochs, and what the ends tell each other in training.
        m.d.sync += no_epoch.eq(epoch.state != EpochState.RUNNING)
        with m.If(brick.heard):
            m.d.sync += [
                replay.far_window.eq(brick.far_greeting.window),
                framer.skip.eq(brick.far_greeting.skip),
                framer.tagged.eq(brick.far_greeting.identify),
            ]
        m.d.comb += [
            brick.greeting.epoch.eq(epoch.state),
            brick.greeting.window.eq(receive.window // WINDOW_UNIT),
            brick.greeting.skip.eq(config.rx_clock),
            brick.greeting.identify.eq(1),
            brick.hold.eq(epoch.hold),
            epoch.heard.eq(brick.heard),
            epoch.far_state.eq(brick.far_greeting.epoch),
            epoch.good_header.eq(incoming.header & trusted),
            epoch.abandon.eq(self.abandon),
            intake.end_epoch.eq(epoch.ended),
            receive.end_epoch.eq(epoch.ended),
            self.epoch_ended.eq(intake.epoch_ended),
        ]

        # Epoch tags.
        own_tag = self._draw_tag(m, brick, epoch)
        m.d.comb += [
            framer.tag.eq(own_tag),
            framer.echo.eq(partner.partner_tag),
            framer.echoes.eq(partner.known),
            deframer.tagged.eq(synchronized(m, framer.tagged, "sync", config.rx_domain)),
            partner.upcoming.eq(upcoming),
            partner.arrives.eq(incoming.tag_idle),
            partner.arriving_tag.eq(incoming.data),
            partner.listening.eq(brick.phase == Phase.READY),
            partner.running.eq(epoch.state == EpochState.RUNNING),
            partner.own_tag.eq(own_tag),
            epoch.stranger.eq(partner.stranger),
            epoch.another_kind.eq(brick.far_greeting.identify != framer.tagged),
        ]

        if self._sideband:
            m.d.comb += [
                self.in_epoch.eq(~no_epoch),
                self.hearing.eq(supervisor.may_send),
                self.tagged.eq(framer.tagged),
                self.m_axis_length.eq(receive.length),
            ]

        # Status.
        sent_packet_flit = replay.packets.valid & replay.packets.ready
        got_idle = (incoming.header & incoming.empty) | incoming.tag_idle
        m.d.comb += [
            self.link_up.eq(supervisor.alive),
            self.brick_up.eq(brick.up),
            self.phase.eq(brick.phase),
            self.epoch.eq(epoch.state),
            self.lane_status.eq(brick.lane_status),
            self.lane_lead.eq(brick.lane_lead),
            self.errors.crc_errors.eq(incoming.error & trusted),
            self.errors.replays.eq(framer.run_begins & supervisor.alive),
            self.errors.recoveries.eq(supervisor.alive & ~trusted & ~epoch.ended),
            self.errors.peer_resets.eq(epoch.peer_reset),
            self.errors.oversize_packets.eq(intake.oversize),
        ]
        with m.If(brick.up):
            m.d.comb += [
                self.traffic.tx_flits.eq(sent_packet_flit),
                self.traffic.tx_idles.eq(~sent_packet_flit),
                self.traffic.rx_flits.eq((incoming.header | incoming.payload) & ~got_idle),
                self.traffic.rx_idles.eq(got_idle),
            ]
        return m

    def _draw_tag(self, m: Module, brick: Brick, epoch: Epoch) -> Signal:
        """It is fixed from READY, since the framer's pipeline fills before the end is up (I1)."""
        found = brick.lane_status
        findings = Cat(found.offsets, found.polarity, found.reversed)
        m.submodules.tag_source = source = TagSource(len(findings))
        m.d.comb += [source.identity.eq(self.identity), source.findings.eq(findings)]
        with m.If(epoch.ended | (epoch.state == EpochState.NEW)):
            m.d.sync += source.hold.eq(0)
        with m.Elif(brick.phase == Phase.READY):
            m.d.sync += source.hold.eq(1)
        return source.tag
