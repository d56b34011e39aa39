"""CRC-25 at one flit a cycle (C1, C2).

A remainder is held in wire order: its bit 0 is the coefficient of x^24.
"""

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..phy.lanes import FLIT_BITS
from ..wire import wire
from .flit import CRC_BITS, HEADER

POLYNOMIAL = 0x372313B

# A flit is reduced in slices, each two LUTs deep. The last has the CRC field, which is nearly free.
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


def _start_state() -> int:
    """The preset of all ones, divided by x^25.

    A serial CRC multiplies its input by x^25. Here the CRC field's own 25 bits do that, which
    leaves 25 columns of the matrix trivial, so the preset has to start 25 steps earlier.
    """
    state = (1 << CRC_BITS) - 1
    for _ in range(CRC_BITS):
        state = (state ^ POLYNOMIAL if state & 1 else state) >> 1
    return _in_wire_order(state)


def _terms(bits: Value, top_exponent: int) -> list[Value]:
    """The remainder of each of `bits`, where bit 0 stands for x^`top_exponent`."""
    # Whole columns simulate some ten times faster than one parity for each output bit.
    return [
        Mux(bit, Const(_power_of_x(top_exponent - place), CRC_BITS), 0)
        for place, bit in enumerate(bits)
    ]


def _sum(terms: list[Value]) -> Value:
    while len(terms) > 1:
        terms = [*terms[2:], terms[0] ^ terms[1]]
    return terms[0]


class CrcDivider(wiring.Component):
    """The remainder of a codeword, 2 cycles after its last flit.

    `ends_codeword` follows that flit by 1 cycle. The remainder is zero for a good codeword, and is
    the CRC for one whose CRC field is zero. Only the 25 x 25 half of the matrix is in the loop.
    """

    flit: Signal
    ends_codeword: Signal
    remainder: Signal

    def __init__(self) -> None:
        super().__init__(
            {"flit": In(FLIT_BITS), "ends_codeword": In(1), "remainder": Out(CRC_BITS)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        of_slices = [Signal(CRC_BITS, name=f"of_bits_from_{low}", reset_less=True) for low, _ in SLICES]
        state = Signal(CRC_BITS, init=_start_state(), reset_less=True)
        remainder = Signal(CRC_BITS, reset_less=True)

        for of_slice, (low, high) in zip(of_slices, SLICES, strict=True):
            m.d.sync += of_slice.eq(_sum(_terms(self.flit[low:high], FLIT_BITS - 1 - low)))
        total = wire(m, "total", _sum([*_terms(state, FLIT_BITS + CRC_BITS - 1), *of_slices]))
        m.d.sync += [
            state.eq(Mux(self.ends_codeword, state.init, total)),
            remainder.eq(total),
        ]
        m.d.comb += self.remainder.eq(remainder)
        return m


class CrcGenerator(wiring.Component):
    """Fills in the CRC of each header, whose CRC field must be zero. Latency: 2 cycles.

    `sealed` is zero after a cycle without `enable`.
    """

    flit: Signal
    is_header: Signal
    enable: Signal
    sealed: Signal

    def __init__(self) -> None:
        super().__init__({"flit": In(FLIT_BITS), "is_header": In(1), "enable": In(1, init=1), "sealed": Out(FLIT_BITS)})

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
