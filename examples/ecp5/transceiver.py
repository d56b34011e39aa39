"""Two lanes of an ECP5-5G's SerDes, in raw mode at 5 Gb/s, with 20 bits a word.

The analog settings are those that LiteICLink (github.com/enjoy-digital/liteiclink) uses on this
part. None has been tried here.
"""

from amaranth import Instance, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

LANES, LANE_BITS = 2, 20
WORD_MHZ = 250
# Each half of a word has room for 12 bits on the SerDes's bus.
BUS_PLACES = (*range(10), *range(12, 22))

DUAL_SETTINGS = {
    "power": "MACROPDB=0b1 IB_PWDNB=0b1 TXPLL_PWDNB=0b1",
    "25 times the 200 MHz reference": "REFCK_MODE=0b100 TX_MAX_RATE=5.0 TX_VCO_CK_DIV=0b000",
    "both lanes leave in step": "BITCLK_LOCAL_EN=0b1 SYNC_LOCAL_EN=0b1",
    "the PLL's loop": "CMUSETI4CPP=0d3 CMUSETI4CPZ=0d3 CMUSETICP4P=0b01 CMUSETICP4Z=0b101"
    " CMUSETBIASI=0b00 CMUSETI4VCO=0b00 CMUSETINITVCT=0b00 CMUSETISCL4VCO=0b000"
    " CMUSETP1GM=0b000 CMUSETP2AGM=0b000 CMUSETZGM=0b000 SETPLLRC=0d1 RG_EN=0b0 RG_SET=0b00",
    "bias": "SETIRPOLY_AUX=0b01 SETICONST_AUX=0b01 SETIRPOLY_CH=0b01 SETICONST_CH=0b10"
    " REQ_ISET=0b011 PD_ISET=0b11",
}
LANE_SETTINGS = {
    "power": "RPWDNB=0b1 TPWDNB=0b1",
    "no line code": "PROTOCOL=10BSER UC_MODE=0b1 ENC_BYPASS=0b1 DEC_BYPASS=0b1 CTC_BYPASS=0b1",
    "no word alignment, which would slip on scrambled data": "WA_BYPASS=0b1 ENABLE_CG_ALIGN=0b0"
    " LSM_DISABLE=0b1",
    "words of 20 bits": "RX_GEAR_MODE=0b1 FF_RX_H_CLK_EN=0b1 FF_RX_F_CLK_DIS=0b1"
    " TX_GEAR_MODE=0b1 FF_TX_H_CLK_EN=0b1 FF_TX_F_CLK_DIS=0b1",
    "clock recovery": "CDR_MAX_RATE=5.0 RX_DCO_CK_DIV=0b000 SEL_SD_RX_CLK=0b1 AUTO_FACQ_EN=0b1"
    " AUTO_CALIB_EN=0b1 PDEN_SEL=0b1",
    "its oscillator": "DCOATDCFG=0b00 DCOATDDLY=0b00 DCOBYPSATD=0b1 DCOCALDIV=0b000 DCOCTLGI=0b011"
    " DCODISBDAVOID=0b0 DCOFLTDAC=0b00 DCOFTNRG=0b001 DCOIOSTUNE=0b010 DCOITUNE=0b00"
    " DCOITUNE4LSB=0b010 DCOIUPDNX2=0b1 DCONUOFLSB=0b100 DCOSCALEI=0b01 DCOSTARTVAL=0b010"
    " DCOSTEP=0b11",
    "a 50 ohm input, with no equaliser": "RTERM_RX=0d19 RXIN_CM=0b11 RXTERM_CM=0b11 REQ_EN=0b0"
    " RX_RATE_SEL=0d10",
    "loss of signal": "RLOS_SEL=0b1 RX_LOS_EN=0b1 RX_LOS_LVL=0b100 RX_LOS_CEQ=0b11",
    "a 50 ohm output of 1 V": "RTERM_TX=0d19 TXAMPLITUDE=0d1000 TDRV_SLICE0_CUR=0b011"
    " TDRV_SLICE0_SEL=0b01 TDRV_SLICE1_SEL=0b00 TDRV_SLICE2_CUR=0b11 TDRV_SLICE2_SEL=0b01"
    " TDRV_SLICE3_CUR=0b10 TDRV_SLICE3_SEL=0b01 TDRV_SLICE4_SEL=0b00 TDRV_SLICE5_SEL=0b00",
}

PADS = wiring.Signature(
    {
        "reference_p": In(1),
        "reference_n": In(1),
        "rx_p": In(LANES),
        "rx_n": In(LANES),
        "tx_p": Out(LANES),
        "tx_n": Out(LANES),
    }
)
CONTROL = wiring.Signature(
    {
        "pll_reset": In(1),  # resets everything
        "tx_reset": In(1),  # of the transmitters' logic
        "cdr_reset": In(1),  # of the receivers' clock recovery
        "rx_reset": In(1),  # of their logic
        "pll_unlocked": Out(1),  # these three belong to no clock
        "no_signal": Out(LANES),
        "cdr_unlocked": Out(LANES),
    }
)


def _parameters(prefix: str, settings: dict[str, str]) -> dict[str, object]:
    pairs = (word.split("=") for group in settings.values() for word in group.split())
    return {f"p_{prefix}_{name}": value for name, value in pairs}


class Transceiver(wiring.Component):
    """The second of the part's two duals, which is the one with the board's reference clock."""

    pads: Out(PADS)
    control: Out(CONTROL)
    tx_clk: Out(1)  # the first lane's word clocks, which serve both
    rx_clk: Out(1)
    tx: In(LANES * LANE_BITS)
    rx: Out(LANES * LANE_BITS)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        reference, control = Signal(), self.control
        m.submodules.reference = Instance(
            "EXTREFB",
            a_LOC="EXTREF1",
            p_REFCK_PWDNB="0b1",
            p_REFCK_RTERM="0b1",
            i_REFCLKP=self.pads.reference_p,
            i_REFCLKN=self.pads.reference_n,
            o_REFCLKO=reference,
        )
        m.submodules.dual = Instance(
            "DCUA",
            a_LOC="DCU1",
            i_D_FFC_MACROPDB=1,
            i_D_REFCLKI=reference,
            i_D_FFC_MACRO_RST=control.pll_reset,
            i_D_FFC_DUAL_RST=control.pll_reset,
            i_D_FFC_TRST=control.pll_reset,
            o_D_FFS_PLOL=control.pll_unlocked,
            o_CH0_FF_TX_PCLK=self.tx_clk,
            o_CH0_FF_RX_PCLK=self.rx_clk,
            **_parameters("D", DUAL_SETTINGS),
            **self._lane(0, reference),
            **self._lane(1, reference),
        )
        return m

    def _lane(self, lane: int, reference: Value) -> dict[str, object]:
        pads, control = self.pads, self.control
        inputs = {
            "FFC_TXPWDNB": 1,
            "FFC_RXPWDNB": 1,
            "RX_REFCLK": reference,
            "FF_TXI_CLK": self.tx_clk,
            "FF_RXI_CLK": self.rx_clk,
            "FFC_LANE_TX_RST": control.tx_reset,
            "FFC_RRST": control.cdr_reset,
            "FFC_LANE_RX_RST": control.rx_reset,
            "HDINP": pads.rx_p[lane],
            "HDINN": pads.rx_n[lane],
        }
        outputs = {
            "HDOUTP": pads.tx_p[lane],
            "HDOUTN": pads.tx_n[lane],
            "FFS_RLOS": control.no_signal[lane],
            "FFS_RLOL": control.cdr_unlocked[lane],
        }
        for bit, place in enumerate(BUS_PLACES, start=lane * LANE_BITS):
            inputs[f"FF_TX_D_{place}"], outputs[f"FF_RX_D_{place}"] = self.tx[bit], self.rx[bit]
        return {
            **_parameters(f"CH{lane}", LANE_SETTINGS),
            **{f"i_CH{lane}_{name}": value for name, value in inputs.items()},
            **{f"o_CH{lane}_{name}": value for name, value in outputs.items()},
        }
