"""One end of a link, with the options of `LinkConfig`."""

from amaranth import ClockDomain, Const, Module, ResetInserter, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer, ResetSynchronizer
from amaranth.lib.wiring import In, Out

from ..bringup import AXI_LITE, BringUp
from ..bringup.tools import ERROR_COUNTERS
from ..phy import Lanes, SerdesWatchdog
from ..phy.lanes import FLIT_BITS
from .config import LinkConfig
from .core import SIDEBAND, LinkCore
from .counter import COUNTER_BITS, SaturatingCounter
from .flit import BEAT, DELIVERED_BEAT
from .frames import DELIVERED_FRAME_BEAT, FRAME_BEAT, Reassembler, Segmenter
from .partner import TAG_BITS


def service_members(config: LinkConfig) -> dict[str, wiring.Member]:
    """The members that run the link, whatever it carries: SerDes, status and registers."""
    members = {
        "phy_tx": Out(FLIT_BITS),
        "phy_rx": In(FLIT_BITS),
        "phy_restart": In(1),
        "phy_reset_request": Out(1),
        "link_up": Out(1),
        "abandon": In(1),
        "lane_reversed": Out(1),
        "lane_polarity": Out(config.lanes),
        "version_mismatch": Out(1),
        "lanes_mismatch": Out(1),
        **{name: Out(COUNTER_BITS) for name in ERROR_COUNTERS if name != "oversize_packets"},
    }
    if config.rx_clock:
        members["rx_clk"] = In(1)
    if config.registers:
        members["s_axil"] = In(AXI_LITE)
    if config.rx_clock and config.registers:
        members["phy_loopback"] = Out(1)
    return members


class Link(wiring.Component):
    """Carries packets of 1 to 18 beats from `s_axis` to the far end's `m_axis`, once and in order.

    The members are the ports of `nvbrick_link`, with `m_axis_tuser` as `m_axis.payload.new_epoch`.
    `rx_clk`, `s_axil` and `phy_loopback` exist only with the options that add them, and those of
    `SIDEBAND` only with `sideband`.
    """

    s_axis: stream.Interface
    m_axis: stream.Interface
    phy_tx: Signal
    phy_rx: Signal
    phy_restart: Signal
    phy_reset_request: Signal
    link_up: Signal
    epoch_ended: Signal
    abandon: Signal
    identity: Signal
    lane_reversed: Signal
    lane_polarity: Signal
    version_mismatch: Signal
    lanes_mismatch: Signal
    crc_errors: Signal
    replays: Signal
    recoveries: Signal
    peer_resets: Signal
    oversize_packets: Signal
    rx_clk: Signal
    s_axil: wiring.PureInterface
    phy_loopback: Signal
    in_epoch: Signal
    hearing: Signal
    tagged: Signal
    m_axis_length: Signal

    def __init__(self, config: LinkConfig | None = None, *, sideband: bool = False) -> None:
        self.config = config = config or LinkConfig()
        self._sideband = SIDEBAND if sideband else {}
        members = {
            "s_axis": In(stream.Signature(FRAME_BEAT if config.frames else BEAT)),
            "m_axis": Out(
                stream.Signature(DELIVERED_FRAME_BEAT if config.frames else DELIVERED_BEAT)
            ),
            "identity": In(TAG_BITS),
            "epoch_ended": Out(1),
            "oversize_packets": Out(COUNTER_BITS),
            **self._sideband,
        }
        super().__init__(members | service_members(config))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.core = core = LinkCore(self.config, sideband=bool(self._sideband))
        m.submodules.watchdog = watchdog = SerdesWatchdog()

        phy_restart = Signal()
        m.submodules.restart_synchronizer = FFSynchronizer(self.phy_restart, phy_restart)
        restart, abandon, clear = phy_restart, self.abandon, Const(0)
        if self.config.registers:
            tools = self._add_registers(m, core)
            restart, abandon, clear = restart | tools.restart, abandon | tools.abandon, tools.clear
        else:
            m.d.comb += [self.phy_tx.eq(core.phy_tx), core.phy_rx.eq(self.phy_rx)]
        m.d.sync += core.abandon.eq(abandon)
        m.d.comb += [
            core.restart.eq(restart),
            core.identity.eq(self.identity),
            watchdog.excused.eq(core.link_up | restart | abandon),
        ]

        if self.config.rx_clock:
            self._add_rx_domain(m, core, phy_restart)
        self._connect_streams(m, core)
        m.d.comb += [getattr(self, name).eq(getattr(core, name)) for name in self._sideband]

        m.d.comb += [
            self.link_up.eq(core.link_up),
            self.phy_reset_request.eq(watchdog.request),
            self.lane_reversed.eq(core.lane_status.reversed),
            self.lane_polarity.eq(core.lane_status.polarity),
            self.version_mismatch.eq(core.lane_status.version_mismatch),
            self.lanes_mismatch.eq(core.lane_status.lanes_mismatch),
        ]
        for name in ERROR_COUNTERS:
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
            s_axis, m_axis, epoch_ended = (
                segmenter.frames,
                reassembler.frames,
                segmenter.epoch_ended,
            )
        wiring.connect(m, wiring.flipped(self.s_axis), s_axis)
        wiring.connect(m, m_axis, wiring.flipped(self.m_axis))
        m.d.comb += self.epoch_ended.eq(epoch_ended)

    def _add_rx_domain(self, m: Module, core: LinkCore, phy_restart: Signal) -> None:
        """Nothing in it outlasts training, so it is reset whenever its clock is in doubt."""
        m.domains += (rx := ClockDomain(self.config.rx_domain))
        was_up = Signal()
        reset = Signal(init=1)
        m.d.comb += rx.clk.eq(self.rx_clk)
        m.d.sync += [was_up.eq(core.brick_up), reset.eq(phy_restart | (was_up & ~core.brick_up))]
        m.submodules.rx_reset_synchronizer = ResetSynchronizer(reset, domain=rx.name, stages=3)

    def _add_registers(self, m: Module, core: LinkCore) -> BringUp:
        m.submodules.tools = tools = BringUp(Lanes(self.config.lanes), self.config.rx_domain)
        wiring.connect(m, wiring.flipped(self.s_axil), tools.bus)
        m.d.comb += [
            tools.link_tx.eq(core.phy_tx),
            tools.phy_rx.eq(self.phy_rx),
            core.phy_rx.eq(tools.link_rx),
            self.phy_tx.eq(tools.phy_tx),
        ]
        for name in ("link_up", "phase", "epoch", "lane_status", "lane_lead", "traffic"):
            m.d.comb += getattr(tools, name).eq(getattr(core, name))
        for name in ERROR_COUNTERS:
            m.d.comb += tools.counters[name].eq(getattr(self, name))
        if self.config.rx_clock:
            m.d.comb += self.phy_loopback.eq(tools.loopback)
        return tools
