"""One end of a link, with the options of `LinkConfig`."""

from amaranth import ClockDomain, Const, Module, ResetInserter, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer, ResetSynchronizer
from amaranth.lib.wiring import In, Out

from ..bringup import REGISTER_BUS, BringUp
from ..lib.counters import COUNTER_BITS, SaturatingCounter
from ..lib.interfaces import connect_common
from ..phy import Brick, Lanes, SerdesWatchdog
from .config import LinkConfig
from .core import ERRORS, SIDEBAND, TRAFFIC, LinkCore
from .flit import BEAT, DELIVERED_BEAT
from .partner import TAG_BITS
from .segments import DELIVERED_FRAME_BEAT, FRAME_BEAT, Reassembler, Segmenter


def service_members(config: LinkConfig) -> dict[str, wiring.Member]:
    """The members that run the link, whatever it carries. `verilog/ports.py` has their meanings."""
    word_bits = Lanes(config.lanes).word_bits
    members = {
        "phy_tx": Out(word_bits),
        "phy_rx": In(word_bits),
        "phy_restart": In(1),
        "phy_reset_request": Out(1),
        "link_up": Out(1),
        "abandon": In(1),
        "lane_reversed": Out(1),
        "lane_polarity": Out(config.lanes),
        "version_mismatch": Out(1),
        "lanes_mismatch": Out(1),
        **{name: Out(COUNTER_BITS) for name in ERRORS.members if name != "oversize_packets"},
    }
    if config.rx_clock:
        members["rx_clk"] = In(1)
    if config.registers:
        members["s_axil"] = In(REGISTER_BUS)
    if config.rx_clock and config.registers:
        members["phy_loopback"] = Out(1)
    return members


class Link(wiring.Component):
    """Carries packets of 1 to 18 beats from `s_axis` to the far end's `m_axis`, once and in order.

    The members are the ports of `nvbrick_link`, with `m_axis_tuser` as `m_axis.payload.new_epoch`.
    `rx_clk`, `s_axil` and `phy_loopback` exist only with the options that add them, and those of
    `SIDEBAND` only with `sideband`.
    """

    def __init__(self, config: LinkConfig | None = None, *, sideband: bool = False) -> None:
        self.config = config = config or LinkConfig()
        self._sideband = SIDEBAND if sideband else {}
        given, delivered = (
            (FRAME_BEAT, DELIVERED_FRAME_BEAT) if config.frames else (BEAT, DELIVERED_BEAT)
        )
        members = {
            "s_axis": In(stream.Signature(given)),  # packets or frames to send
            "m_axis": Out(stream.Signature(delivered)),  # those of the far end
            "identity": In(TAG_BITS),  # tells this chip from its twins; may be 0
            "epoch_ended": Out(1),  # pulse: nothing taken earlier will be sent
            "oversize_packets": Out(COUNTER_BITS),  # packets of over 18 beats, dropped
        }
        super().__init__(members | self._sideband | service_members(config))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self.config
        m.submodules.brick = brick = Brick(
            Lanes(config.lanes), config.max_skew, config.rx_domain, config.dimensions
        )
        m.submodules.core = core = LinkCore(config, sideband=bool(self._sideband))
        m.submodules.watchdog = watchdog = SerdesWatchdog()
        connect_common(m, brick, core.phy)

        phy_restart = Signal()
        m.submodules.restart_synchronizer = FFSynchronizer(self.phy_restart, phy_restart)
        restart, abandon, clear = phy_restart, self.abandon, Const(0)
        if config.registers:
            tools = self._add_registers(m, brick, core)
            restart, abandon, clear = restart | tools.restart, abandon | tools.abandon, tools.clear
        else:
            m.d.comb += [self.phy_tx.eq(brick.phy_tx), brick.phy_rx.eq(self.phy_rx)]
        m.d.sync += core.abandon.eq(abandon)
        m.d.comb += [
            core.restart.eq(restart),
            core.identity.eq(self.identity),
            watchdog.excused.eq(core.link_up | restart | abandon),
        ]

        if config.rx_clock:
            self._add_rx_domain(m, brick.up, phy_restart)
        self._connect_streams(m, core)
        m.d.comb += [getattr(self, name).eq(getattr(core, name)) for name in self._sideband]

        m.d.comb += [
            self.link_up.eq(core.link_up),
            self.phy_reset_request.eq(watchdog.request),
            self.lane_reversed.eq(brick.lane_status.reversed),
            self.lane_polarity.eq(brick.lane_status.polarity),
            self.version_mismatch.eq(brick.lane_status.version_mismatch),
            self.lanes_mismatch.eq(brick.lane_status.lanes_mismatch),
        ]
        for name in ERRORS.members:
            counter = SaturatingCounter()
            m.submodules[f"{name}_counter"] = ResetInserter(clear)(counter)
            m.d.comb += [counter.event.eq(core.errors[name]), getattr(self, name).eq(counter.count)]
        return m

    def _connect_streams(self, m: Module, core: LinkCore) -> None:
        s_axis, m_axis, epoch_ended = core.s_axis, core.m_axis, core.epoch_ended
        if self.config.frames:
            m.submodules.segmenter = segmenter = Segmenter()
            m.submodules.reassembler = reassembler = Reassembler()
            wiring.connect(m, segmenter.packets, s_axis)
            wiring.connect(m, m_axis, reassembler.packets)
            m.d.comb += segmenter.link_epoch_ended.eq(epoch_ended)
            s_axis, m_axis = segmenter.frames, reassembler.frames
            epoch_ended = segmenter.epoch_ended
        wiring.connect(m, wiring.flipped(self.s_axis), s_axis)
        wiring.connect(m, m_axis, wiring.flipped(self.m_axis))
        m.d.comb += self.epoch_ended.eq(epoch_ended)

    def _add_rx_domain(self, m: Module, up: Signal, phy_restart: Signal) -> None:
        """Training rebuilds all the state in it, so it is reset whenever its clock is in doubt."""
        m.domains += (rx := ClockDomain(self.config.rx_domain))
        was_up = Signal()
        reset = Signal(init=1)
        m.d.comb += rx.clk.eq(self.rx_clk)
        m.d.sync += [was_up.eq(up), reset.eq(phy_restart | (was_up & ~up))]
        m.submodules.rx_reset_synchronizer = ResetSynchronizer(reset, domain=rx.name, stages=3)

    def _add_registers(self, m: Module, brick: Brick, core: LinkCore) -> BringUp:
        lanes, rx_domain = Lanes(self.config.lanes), self.config.rx_domain
        m.submodules.tools = tools = BringUp(lanes, ERRORS.members, TRAFFIC, rx_domain)
        wiring.connect(m, wiring.flipped(self.s_axil), tools.bus)
        m.d.comb += [
            tools.link_tx.eq(brick.phy_tx),
            tools.phy_rx.eq(self.phy_rx),
            brick.phy_rx.eq(tools.link_rx),
            self.phy_tx.eq(tools.phy_tx),
            tools.phase.eq(brick.phase),
            tools.lane_status.eq(brick.lane_status),
            tools.lane_lead.eq(brick.lane_lead),
            tools.link_up.eq(core.link_up),
            tools.epoch.eq(core.epoch),
            tools.traffic.eq(core.traffic),
            *(tools.counters[name].eq(getattr(self, name)) for name in ERRORS.members),
        ]
        if self.config.rx_clock:
            m.d.comb += self.phy_loopback.eq(tools.loopback)
        return tools
