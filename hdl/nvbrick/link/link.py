"""One end of a link, with the options of `LinkConfig`."""

from amaranth import ClockDomain, Const, Module, Mux, ResetInserter, Signal
from amaranth.lib import data, wiring
from amaranth.lib.cdc import FFSynchronizer, ResetSynchronizer
from amaranth.lib.wiring import In, Out

from ..bringup import REGISTER_BUS, BringUp
from ..lib.counters import COUNTER_BITS, SaturatingCounter
from ..lib.interfaces import connect_common
from ..phy import Brick, Gearing, SerdesWatchdog
from ..phy.interface import ticks_of
from .config import LinkConfig
from .core import ERRORS, SIDEBAND, LinkCore, stream_members
from .partner import TAG_BITS


def service_members(config: LinkConfig) -> dict[str, wiring.Member]:
    """The members that run the link, whatever it carries. `verilog/ports.py` has their meanings."""
    members = {
        "phy_tx": Out(config.port_bits),
        "phy_rx": In(config.port_bits),
        "phy_restart": In(1),
        "phy_reset_request": Out(1),
        "link_up": Out(1),
        "abandon": In(1),
        "lane_reversed": Out(1),
        "lane_polarity": Out(config.lanes),
        "version_mismatch": Out(1),
        "lanes_mismatch": Out(1),
        "cable_too_long": Out(1),
        **{name: Out(COUNTER_BITS) for name in ERRORS.members if name != "oversize_packets"},
    }
    if config.has_rx_clk:
        members["rx_clk"] = In(1)
    if config.tx_clock:
        members |= {"tx_clk": In(1), "clk_too_slow": Out(1)}
    if config.registers:
        members["s_axil"] = In(REGISTER_BUS)
    if config.has_rx_clk and config.registers:
        members["phy_loopback"] = Out(1)
    return members


class Link(wiring.Component):
    """Carries packets of 1 to 18 beats from `s_axis` to the far end's `m_axis`, once and in order.

    The members are the ports of `nvbrick_link`, with `m_axis_tuser` as `m_axis.payload.new_epoch`.
    Those of an option exist only with it, and those of `SIDEBAND` only with `sideband`.
    """

    def __init__(self, config: LinkConfig | None = None, *, sideband: bool = False) -> None:
        self.config = config = config or LinkConfig()
        self._sideband = SIDEBAND if sideband else {}
        members = {
            **stream_members(config),
            "identity": In(TAG_BITS),  # tells this chip from its twins; may be 0
            "epoch_ended": Out(1),  # pulse: nothing taken earlier will be sent
            "oversize_packets": Out(COUNTER_BITS),  # packets of over 18 beats, dropped
        }
        super().__init__(members | self._sideband | service_members(config))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        config = self.config
        ticks = config.tx_clock
        m.submodules.brick = brick = Brick(
            config.striping, config.max_skew, config.rx_domain, config.dimensions, ticks=ticks
        )
        m.submodules.core = core = LinkCore(config, sideband=bool(self._sideband), ticks=ticks)
        m.submodules.watchdog = watchdog = SerdesWatchdog(config.watchdog)
        connect_common(m, brick, core.phy)

        phy_restart = Signal()
        m.submodules.restart_synchronizer = FFSynchronizer(self.phy_restart, phy_restart)
        sent, received, slipped, found = self.phy_tx, self.phy_rx, Const(0), brick.lane_status
        if config.tx_clock:
            gearing = self._add_gearing(m, brick, phy_restart)
            sent, received, slipped = gearing.link_tx, gearing.link_rx, gearing.slipped
            found = found.shape()(Mux(gearing.deaf, 0, found))
        if config.rx_domain != "sync":
            self._add_rx_domain(m, brick, phy_restart)

        restart, abandon, clear = phy_restart, self.abandon, Const(0)
        if config.registers:
            tools = self._add_registers(m, brick, core, found)
            restart, abandon, clear = restart | tools.restart, abandon | tools.abandon, tools.clear
            m.d.comb += [sent.eq(tools.phy_tx), tools.phy_rx.eq(received)]
        else:
            m.d.comb += [sent.eq(brick.phy_tx), brick.phy_rx.eq(received)]
        m.d.sync += core.abandon.eq(abandon)
        m.d.comb += [
            core.restart.eq(restart | slipped),
            core.identity.eq(self.identity),
            watchdog.excused.eq(core.link_up | restart | abandon),
        ]
        wiring.connect(m, wiring.flipped(self.s_axis), core.s_axis)
        wiring.connect(m, core.m_axis, wiring.flipped(self.m_axis))
        m.d.comb += self.epoch_ended.eq(core.epoch_ended)
        m.d.comb += [getattr(self, name).eq(getattr(core, name)) for name in self._sideband]

        m.d.comb += [
            self.link_up.eq(core.link_up),
            self.phy_reset_request.eq(watchdog.request),
            self.lane_reversed.eq(found.reversed),
            self.lane_polarity.eq(found.polarity),
            self.version_mismatch.eq(found.version_mismatch),
            self.lanes_mismatch.eq(found.lanes_mismatch),
            self.cable_too_long.eq(brick.too_long),
        ]
        for name in ERRORS.members:
            counter = SaturatingCounter()
            m.submodules[f"{name}_counter"] = ResetInserter(clear)(counter)
            m.d.comb += [counter.event.eq(core.errors[name]), getattr(self, name).eq(counter.count)]
        return m

    def _add_gearing(self, m: Module, brick: Brick, phy_restart: Signal) -> Gearing:
        m.submodules.gearing = gearing = Gearing(self.config.striping, self.config.lane_bits)
        connect_common(m, wiring.flipped(self), gearing)
        m.d.comb += [
            brick.phy_tx_ready.eq(gearing.tx_tick),
            brick.phy_rx_valid.eq(gearing.rx_tick),
            gearing.unlocked.eq(phy_restart),
            self.clk_too_slow.eq(gearing.too_slow),
        ]
        return gearing

    def _add_rx_domain(self, m: Module, brick: Brick, phy_restart: Signal) -> None:
        """Training rebuilds all the state in it, so it is reset whenever its clock is in doubt."""
        m.domains += (rx := ClockDomain(self.config.rx_domain))
        was_up = Signal()
        in_doubt = phy_restart | (was_up & ~brick.up)
        # A register of its own, since the synchroniser takes it as an asynchronous reset.
        reset = Signal(init=1)
        m.d.comb += rx.clk.eq(self.rx_clk)
        m.d.sync += [was_up.eq(brick.up), reset.eq(in_doubt), brick.rx_reset.eq(in_doubt)]
        m.submodules.rx_reset_synchronizer = ResetSynchronizer(reset, domain=rx.name, stages=3)

    def _add_registers(self, m: Module, brick: Brick, core: LinkCore, found: data.View) -> BringUp:
        config = self.config
        m.submodules.tools = tools = BringUp(
            config.striping,
            ERRORS.members,
            core.traffic.shape(),
            config.rx_domain,
            ticks_of(brick),
            loops_back=not config.has_rx_clk,
        )
        wiring.connect(m, wiring.flipped(self.s_axil), tools.bus)
        m.d.comb += [
            tools.link_tx.eq(brick.phy_tx),
            brick.phy_rx.eq(tools.link_rx),
            tools.rx_reset.eq(brick.rx_reset),
            tools.phase.eq(brick.phase),
            tools.lane_status.eq(found),
            tools.lane_lead.eq(brick.lane_lead),
            tools.round_trip.eq(brick.round_trip * config.pace),
            tools.cable_too_long.eq(brick.too_long),
            tools.link_up.eq(core.link_up),
            tools.epoch.eq(core.epoch),
            tools.traffic.eq(core.traffic),
            *(tools.counters[name].eq(getattr(self, name)) for name in ERRORS.members),
        ]
        if config.tx_clock:
            m.d.comb += tools.clk_too_slow.eq(self.clk_too_slow)
        if config.has_rx_clk:
            m.d.comb += self.phy_loopback.eq(tools.loopback)
        return tools
