"""CRC-25 at one flit a cycle (C1, C2).

A remainder is held in wire order: its bit 0 is the coefficient of x^24.
"""

from functools import reduce
from operator import xor

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import FLIT_BITS
from ..lib.shaping import kept
from ..lib.xor_matrix import multiply
from .flit import CRC_BITS, HEADER

POLYNOMIAL = 0x372313B

# A flit is reduced in slices, each two LUTs deep. The last can be wider, since each bit of the CRC
# field goes to only one bit of the remainder.
SLICES = ((0, 26), (26, 52), (52, 78), (78, FLIT_BITS))


def _in_wire_order(polynomial: int) -> int:
    return int(f"{polynomial:0{CRC_BITS}b}"[::-1], 2)


def _power_of_x(exponent: int) -> int:
    remainder = 1
    for _ in range(exponent):
        remainder <<= 1
        if remainder >> CRC_BITS:
            remainder ^= POLYNOMIAL
    return _in_wire_order(remainder)


def _preset_term() -> int:
    """What the preset adds to a codeword's remainder: as much as inverting its first 25 bits."""
    return reduce(xor, (_power_of_x(FLIT_BITS - 1 - place) for place in range(CRC_BITS)))


def _reduce(m: Module, bits: Value, top_exponent: int) -> Value:
    """The remainder of `bits`, where bit 0 stands for x^`top_exponent`."""
    columns = [_power_of_x(top_exponent - place) for place in range(len(bits))]
    return multiply(m, columns, bits, CRC_BITS)


class CrcDivider(wiring.Component):
    """Divides each codeword by the polynomial. Latency: 2 cycles from its last flit.

    Only the 25 x 25 half of the matrix is in the feedback loop.
    """

    flit: In(FLIT_BITS)  # one in every cycle
    ends_codeword: In(1)  # said of the flit of the cycle before
    remainder: Out(CRC_BITS)  # 0 for a good codeword; the CRC for one whose CRC field is 0

    def elaborate(self, platform: object) -> Module:
        m = Module()
        remainder = Signal(CRC_BITS, reset_less=True)
        afresh = Signal()

        of_slices = []
        for low, high in SLICES:
            of_slice = Signal(CRC_BITS, name=f"of_bits_from_{low}", reset_less=True)
            m.d.sync += of_slice.eq(_reduce(m, self.flit[low:high], FLIT_BITS - 1 - low))
            of_slices.append(of_slice)
        of_flit = kept(m, "of_flit", reduce(xor, of_slices))
        carried = Mux(afresh, _preset_term(), _reduce(m, remainder, FLIT_BITS + CRC_BITS - 1))
        m.d.sync += [remainder.eq(carried ^ of_flit), afresh.eq(self.ends_codeword)]
        m.d.comb += self.remainder.eq(remainder)
        return m


class CrcGenerator(wiring.Component):
    """XORs the CRC of each header into its CRC field. Latency: 2 cycles."""

    flit: In(FLIT_BITS)  # one in every cycle
    is_header: In(1)  # `flit` is a header, and so ends a codeword
    enable: In(1, init=1)  # without it, the next `sealed` is 0
    sealed: Out(FLIT_BITS)  # `flit`, with the CRC

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.divider = divider = CrcDivider()

        flit_1 = Signal(FLIT_BITS, reset_less=True)
        flit_2 = Signal(FLIT_BITS)
        is_header_2 = Signal()
        m.d.sync += [
            flit_1.eq(self.flit),
            flit_2.eq(Mux(self.enable, flit_1, 0)),
            divider.ends_codeword.eq(self.is_header),
            is_header_2.eq(self.enable & divider.ends_codeword),
        ]
        m.d.comb += [divider.flit.eq(self.flit), self.sealed.eq(flit_2)]
        with m.If(is_header_2):
            m.d.comb += HEADER(self.sealed).crc.eq(divider.remainder)
        return m
