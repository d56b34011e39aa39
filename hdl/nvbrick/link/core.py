"""The link layer: the part that every configuration has, above any physical layer."""

from amaranth import Cat, DomainRenamer, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..lib.clocks import synchronized
from ..lib.pipeline import count_ones
from ..lib.ticks import ALWAYS, at_tick, on_ticks, until_tick
from ..phy.interface import phy_signature, relayed, ticks_of
from ..phy.training import EpochState, is_ready
from .config import LinkConfig
from .deframer import Deframer
from .digest import Digest
from .elastic_buffer import ElasticBuffer
from .epoch import Epoch
from .flit import BEAT, DELIVERED_BEAT, LENGTH_BITS, frame_beat, labels, of_slots
from .framer import Framer
from .intake import Intake
from .partner import TAG_BITS, PartnerCheck, TagSource
from .reassembler import Reassembler
from .receive_buffer import ReceiveBuffer
from .replay_buffer import ReplayBuffer
from .segmenter import Segmenter
from .supervisor import Supervisor

# A pulse for each counter of the same name.
ERRORS = data.StructLayout(
    dict.fromkeys(("crc_errors", "replays", "recoveries", "peer_resets", "oversize_packets"), 1)
)
TRAFFIC = ("tx_flits", "tx_idles", "rx_flits", "rx_idles")

# What the transaction layer needs beyond the ports of `nvbrick_link`.
SIDEBAND = {
    "tick": Out(1),  # a flit time passes
    "in_epoch": Out(1),  # an epoch is RUNNING
    "hearing": Out(1),  # good headers are arriving
    "tagged": Out(1),  # the far end has set `identify`
    "m_axis_length": Out(LENGTH_BITS),  # a packet's flits, with its first beat on `m_axis`
}


def stream_members(config: LinkConfig) -> dict[str, wiring.Member]:
    given, delivered = BEAT, DELIVERED_BEAT
    if config.frames:
        given = frame_beat(config.data_width)
        delivered = frame_beat(config.data_width, delivered=True)
    return {
        "s_axis": In(stream.Signature(given)),  # packets or frames to send
        "m_axis": Out(stream.Signature(delivered)),  # those of the far end
    }


class LinkCore(wiring.Component):
    """`Link` without its brick, counters and optional parts.

    With `ticks`, the wire may be slower than the clock. The framer and the deframer then move with
    it, while the buffers and the user's streams still move in every cycle.
    """

    def __init__(self, config: LinkConfig, *, sideband: bool = False, ticks: bool = False) -> None:
        self._config, self._sideband = config, sideband
        lanes, dimensions, depth = config.striping, config.dimensions, config.buffer_depth
        frames, traffic = config.frames, dict.fromkeys(TRAFFIC, range(config.pace + 1))
        super().__init__(
            {
                **stream_members(config),
                "phy": In(phy_signature(lanes, dimensions, ticks=ticks)),  # to a `Brick`
                "restart": In(1),  # retrains, and loses nothing
                "abandon": In(1),  # retrains, and ends the epoch
                "identity": In(TAG_BITS),  # tells this chip from its twins
                "link_up": Out(1),  # both ends are trained
                "epoch": Out(EpochState),  # this end's state
                "epoch_ended": Out(1),  # pulse: nothing taken earlier on `s_axis` will be sent
                "errors": Out(ERRORS),  # pulses to count
                "traffic": Out(data.StructLayout(traffic)),  # this cycle's flits, to add up
                **(SIDEBAND if sideband else {}),
            }
        )
        self._tx_tick, self._rx_tick = ticks_of(self.phy)
        self._intake = Segmenter(config.data_width) if frames else Intake(dimensions)
        self._replay = ReplayBuffer(depth, dimensions, frames=frames, slow_reader=ticks)
        self._framer = Framer(dimensions, frames=frames)
        self._receive = ReceiveBuffer(depth, dimensions, frames=frames, sideband=sideband)
        self._supervisor = Supervisor(lanes, dimensions)
        self._epoch = Epoch()
        self._partner = PartnerCheck()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        trusted = ~self._partner.shut
        no_epoch = Signal(init=1)
        m.d.sync += no_epoch.eq(self._epoch.state != EpochState.RUNNING)
        m.submodules.epochs = self._epoch
        m.submodules.partner = self._partner
        m.submodules.supervisor = ResetInserter(self._partner.shut)(self._supervisor)
        m.submodules.intake = self._intake
        m.submodules.replay = ResetInserter(no_epoch)(self._replay)
        m.submodules.framer = on_ticks(self._tx_tick, self._framer)
        m.submodules.receive = self._receive

        self._send(m)
        word, early = self._deframe(m)
        m.submodules.digest = digest = Digest(self._config.pace)
        m.d.comb += [
            digest.word.eq(word),
            digest.early.eq(early),
            self._supervisor.nak_changed.eq(digest.nak_changed),
        ]
        self._deliver(m, word, trusted)
        self._recover(m, digest.flit)
        self._keep_epochs(m, digest.flit.header & trusted, no_epoch)
        self._know_partner(m, digest.flit, digest.upcoming)
        self._report_errors(m, digest.flit, trusted)
        self._report_traffic(m, word)
        if self._sideband:
            m.d.comb += [
                self.tick.eq(self._tx_tick),
                self.in_epoch.eq(~no_epoch),
                self.hearing.eq(self._supervisor.may_send),
                self.tagged.eq(self._framer.tagged),
                self.m_axis_length.eq(self._receive.length),
            ]
        return m

    def _send(self, m: Module) -> None:
        """From the user to the lanes."""
        intake, replay, framer = self._intake, self._replay, self._framer
        wiring.connect(m, wiring.flipped(self.s_axis), intake.beats)
        wiring.connect(m, intake.writer, replay.writer)
        m.d.comb += [
            framer.outgoing.eq(replay.outgoing),
            replay.tick.eq(self._tx_tick),
            replay.may_begin.eq(framer.may_begin),
            replay.rewind.eq(framer.rewind),
            framer.up.eq(relayed(m, "up", self.phy.up, self._config.pace)),
            framer.far_pace.eq(self.phy.far_pace),
            self.phy.tx_flit.eq(framer.flits),
        ]

    def _deliver(self, m: Module, word: data.View, trusted: Value) -> None:
        receive = self._receive
        m.d.comb += [
            receive.incoming.eq(word),
            receive.up.eq(trusted),
            receive.stranger.eq(self._partner.meets_stranger),
        ]
        if self._config.frames:
            reassembler = Reassembler(self._config.data_width, receive.pointer_bits)
            m.submodules.reassembler = reassembler
            wiring.connect(m, receive.source, reassembler.source)
            wiring.connect(m, reassembler.beats, wiring.flipped(self.m_axis))
        else:
            wiring.connect(m, receive.beats, wiring.flipped(self.m_axis))

    def _deframe(self, m: Module) -> tuple[data.View, Signal]:
        """Returns received words in `sync`, labelled for one cycle, and their first flit early."""
        config, tick = self._config, self._rx_tick
        deframer = Deframer(config.dimensions)
        m.submodules.deframer = DomainRenamer(config.rx_domain)(on_ticks(tick, deframer))
        m.d.comb += [
            deframer.flits.eq(self.phy.rx_flit),
            deframer.enable.eq(self.phy.rx_started),
            deframer.tagged.eq(synchronized(m, self._framer.tagged, "sync", config.rx_domain)),
        ]
        incoming = deframer.incoming
        if tick is not ALWAYS:
            incoming, is_new = Signal.like(deframer.incoming, name="incoming"), Signal()
            m.d[config.rx_domain] += is_new.eq(tick)
            m.d.comb += incoming.eq(deframer.incoming)
            with m.If(~is_new):
                m.d.comb += labels(incoming).eq(0)
        if config.rx_domain == "sync":
            return incoming, deframer.upcoming
        m.submodules.elastic = elastic = ElasticBuffer(config.rx_domain, config.pace)
        m.d.comb += elastic.i.eq(incoming)
        m.d.sync += elastic.enable.eq(is_ready(self.phy.phase))
        return elastic.o, elastic.upcoming

    def _recover(self, m: Module, incoming: data.View) -> None:
        """Acknowledgements, replay and retraining."""
        supervisor, receive, framer = self._supervisor, self._receive, self._framer
        retrains = supervisor.give_up | self._epoch.restart | self.restart | self.abandon
        m.d.comb += [
            supervisor.tick.eq(self._tx_tick),
            supervisor.incoming.eq(incoming),
            supervisor.progress.eq(receive.progress),
            supervisor.overrun.eq(receive.overrun),
            supervisor.round_trip.eq(self.phy.round_trip),
            supervisor.reach.eq(self.phy.reach),
            supervisor.far_pace.eq(self.phy.far_pace),
            self._replay.far_ack.eq(supervisor.far_ack),
            self._replay.far_ack_valid.eq(supervisor.alive),
            framer.ack.eq(receive.ack),
            framer.ask_replay.eq(until_tick(m, self._tx_tick, supervisor.ask_replay)),
            framer.run_request.eq(until_tick(m, self._tx_tick, supervisor.run_request)),
            framer.may_send.eq(supervisor.may_send),
            self.phy.restart.eq(retrains),
        ]

    def _keep_epochs(self, m: Module, good_header: Value, no_epoch: Signal) -> None:
        """Epochs, and what the ends tell each other in training."""
        phy, epoch, framer = self.phy, self._epoch, self._framer
        with m.If(phy.heard):
            # The window stays for the epoch. A stranger's could be less than the buffer holds.
            with m.If(no_epoch):
                m.d.sync += self._replay.far_window.eq(phy.far_greeting.window)
            m.d.sync += [
                framer.skip.eq(phy.far_greeting.skip),
                framer.tagged.eq(phy.far_greeting.identify),
            ]
        m.d.comb += [
            phy.greeting.epoch.eq(epoch.state),
            phy.greeting.window.eq(self._receive.window // self._config.dimensions.window_unit),
            phy.greeting.skip.eq(self._config.rx_domain != "sync"),
            phy.greeting.reach.eq(exact_log2(self._config.dimensions.reach)),
            phy.greeting.pace.eq(exact_log2(self._config.pace)),
            phy.greeting.identify.eq(1),
            phy.hold.eq(epoch.hold),
            epoch.heard.eq(phy.heard),
            epoch.far_state.eq(phy.far_greeting.epoch),
            epoch.another_kind.eq(phy.far_greeting.identify != framer.tagged),
            epoch.good_header.eq(good_header),
            epoch.stranger.eq(self._partner.stranger),
            epoch.abandon.eq(self.abandon),
            self._intake.end_epoch.eq(epoch.ended),
            self._receive.end_epoch.eq(epoch.ended),
            self.epoch.eq(epoch.state),
            self.epoch_ended.eq(self._intake.epoch_ended),
        ]

    def _know_partner(self, m: Module, incoming: data.View, upcoming: Signal) -> None:
        """Epoch tags (I1 to I6)."""
        epoch, partner, framer = self._epoch, self._partner, self._framer
        found, ready = self.phy.lane_status, is_ready(self.phy.phase)
        findings = Cat(found.offsets, found.polarity, found.reversed)
        m.submodules.tag_source = source = TagSource(len(findings))
        # The tag is fixed from READY, since the framer's pipeline fills before the end is up.
        with m.If(epoch.ended | (epoch.state == EpochState.NEW)):
            m.d.sync += source.hold.eq(0)
        with m.Elif(ready):
            m.d.sync += source.hold.eq(1)
        m.d.comb += [
            source.identity.eq(self.identity),
            source.findings.eq(findings),
            framer.tag.eq(source.tag),
            framer.echo.eq(partner.partner_tag),
            framer.echoes.eq(partner.known),
            partner.upcoming.eq(upcoming),
            partner.arrives.eq(incoming.tag_idle),
            partner.arriving_tag.eq(incoming.data),
            partner.up_next.eq(self.phy.up_next),
            partner.listening.eq(ready),
            partner.running.eq(epoch.state == EpochState.RUNNING),
            partner.own_tag.eq(source.tag),
        ]

    def _report_errors(self, m: Module, incoming: data.View, trusted: Value) -> None:
        alive, tick = self._supervisor.alive, self._tx_tick
        m.d.comb += [
            self.link_up.eq(alive),
            self.errors.crc_errors.eq(incoming.error & trusted),
            self.errors.replays.eq(at_tick(tick, self._framer.run_begins) & alive),
            self.errors.recoveries.eq(alive & ~trusted & ~self._epoch.ended),
            self.errors.peer_resets.eq(self._epoch.peer_reset),
        ]
        if isinstance(self._intake, Intake):
            m.d.comb += self.errors.oversize_packets.eq(self._intake.oversize)

    def _report_traffic(self, m: Module, word: data.View) -> None:
        sent, header = of_slots(self._replay.outgoing, "valid"), of_slots(word, "header")
        got_idle = (header & of_slots(word, "empty")) | of_slots(word, "tag_idle")
        got_flit = (header | of_slots(word, "payload")) & ~got_idle
        with m.If(self.phy.up):
            m.d.comb += [
                self.traffic.tx_flits.eq(Mux(self._tx_tick, count_ones(sent), 0)),
                self.traffic.tx_idles.eq(Mux(self._tx_tick, count_ones(~sent), 0)),
                self.traffic.rx_flits.eq(count_ones(got_flit)),
                self.traffic.rx_idles.eq(count_ones(got_idle)),
            ]
