"""The whole design: clocks, the SerDes, the link, its traffic and eight LEDs."""

from amaranth import Cat, ClockDomain, Instance, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import ResetSynchronizer
from amaranth.lib.wiring import In, Out

from nvbrick import Link, LinkConfig

from .resets import ResetSequence
from .traffic import Checker, Generator
from .transceiver import LANE_BITS, LANES, PADS, Transceiver

# The wire carries 78.125 million flits a second, so any clock of 89 MHz or more fills it.
OSCILLATOR_MHZ, CLK_MHZ = 12, 96
# About 1.4 ms, for which a lock has to last before it is trusted.
SETTLING_CYCLES = 1 << 17

LINK = LinkConfig(lanes=LANES, lane_bits=LANE_BITS, tx_clock=True, frames=True)


class Board(wiring.Component):
    """A simulation gives a shorter `settling`, which also makes the LEDs blink faster."""

    oscillator: In(1)
    button_n: In(1)  # resets everything
    leds_n: Out(8, init=0xFF)
    serdes: Out(PADS)

    def __init__(self, settling: int = SETTLING_CYCLES) -> None:
        self._settling = settling
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        self._add_clock(m)
        m.submodules.transceiver = transceiver = Transceiver()
        m.submodules.resets = resets = ResetSequence(self._settling)
        m.submodules.link = link = Link(LINK)
        m.submodules.generator = generator = Generator()
        m.submodules.checker = checker = Checker()

        # The constraints find the SerDes's clocks by these names.
        tx_clk = Signal(attrs={"keep": 1})
        rx_clk = Signal(attrs={"keep": 1})
        wiring.connect(m, wiring.flipped(self.serdes), transceiver.pads)
        wiring.connect(m, transceiver.control, resets.control)
        wiring.connect(m, generator.frames, link.s_axis)
        wiring.connect(m, link.m_axis, checker.frames)
        m.d.comb += [
            tx_clk.eq(transceiver.tx_clk),
            rx_clk.eq(transceiver.rx_clk),
            link.tx_clk.eq(tx_clk),
            link.rx_clk.eq(rx_clk),
            transceiver.tx.eq(link.phy_tx),
            link.phy_rx.eq(transceiver.rx),
            link.phy_restart.eq(~resets.rx_ready),
            resets.reset_receiver.eq(link.phy_reset_request),
        ]

        blink = self._settling.bit_length() + 7
        uptime = Signal(blink + 1)
        misbuilt = link.clk_too_slow | link.cable_too_long
        misbuilt |= link.version_mismatch | link.lanes_mismatch
        lit = Cat(
            uptime[blink],
            resets.tx_ready,
            resets.rx_ready,
            link.link_up,
            checker.beats[blink - 1],
            link.crc_errors.any(),
            misbuilt,
            checker.failed,
        )
        m.d.sync += [uptime.eq(uptime + 1), self.leds_n.eq(~lit)]
        return m

    def _add_clock(self, m: Module) -> None:
        m.domains.sync = sync = ClockDomain()
        locked = Signal()
        m.submodules.pll = Instance(
            "EHXPLLL",
            p_CLKI_DIV=1,
            p_CLKFB_DIV=CLK_MHZ // OSCILLATOR_MHZ,
            # The oscillator inside then runs at 576 MHz, near the middle of its range.
            p_CLKOP_DIV=6,
            p_CLKOP_CPHASE=5,
            p_CLKOP_ENABLE="ENABLED",
            p_FEEDBK_PATH="CLKOP",
            a_ICP_CURRENT="12",
            a_LPF_RESISTOR="8",
            a_MFG_ENABLE_FILTEROPAMP="1",
            a_MFG_GMCREF_SEL="2",
            i_CLKI=self.oscillator,
            i_CLKFB=sync.clk,
            i_RST=0,
            o_CLKOP=sync.clk,
            o_LOCK=locked,
        )
        m.submodules.reset_synchronizer = ResetSynchronizer(~locked | ~self.button_n)
