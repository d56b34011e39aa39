"""CRC-25, at one or more flits a cycle (C1, C2).

A remainder is held in wire order: its bit 0 is the coefficient of x^24.
"""

from functools import reduce
from itertools import pairwise
from operator import xor

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import FLIT_BITS
from ..lib.gates import wire
from ..lib.pipeline import delayed, staged
from ..lib.shaping import kept
from ..lib.xor_matrix import multiply
from .flit import CRC_BITS, HEADER

POLYNOMIAL = 0x372313B

# A flit is reduced in slices, each two or three LUTs deep. The last can be wider, since each bit of
# the CRC field goes to only one bit of the remainder.
SLICES = tuple(pairwise((0, 26, 52, 78, FLIT_BITS)))
# A wide word has longer wires, and a cycle to add up more slices. Its earlier slots are shifted,
# which spreads their CRC fields too.
LAST_SLOTS_SLICES = tuple(pairwise((0, 21, 42, 63, 84, FLIT_BITS)))
SHIFTED_SLICES = tuple(pairwise((0, 21, 42, 64, 85, 106, FLIT_BITS)))


def _in_wire_order(polynomial: int) -> int:
    return int(f"{polynomial:0{CRC_BITS}b}"[::-1], 2)


def _power_of_x(exponent: int) -> int:
    remainder = 1
    for _ in range(exponent):
        remainder <<= 1
        if remainder >> CRC_BITS:
            remainder ^= POLYNOMIAL
    for _ in range(-exponent):
        remainder = (remainder ^ POLYNOMIAL * (remainder & 1)) >> 1
    return _in_wire_order(remainder)


def _preset_term(shift: int) -> int:
    """What the preset adds to a codeword's remainder: as much as inverting its first 25 bits."""
    return reduce(xor, (_power_of_x(shift + FLIT_BITS - 1 - place) for place in range(CRC_BITS)))


def _reduce(m: Module, bits: Value, top_exponent: int) -> Value:
    """The remainder of `bits`, where bit 0 stands for x^`top_exponent`."""
    columns = [_power_of_x(top_exponent - place) for place in range(len(bits))]
    return multiply(m, columns, bits, CRC_BITS)


def _running_sums(m: Module, shares: list[Value], begins: Value) -> list[Value]:
    """For each slot, the sum of the shares since a codeword began. It is a tree, not a chain."""
    if len(shares) == 1:
        return shares
    half = len(shares) // 2
    early = _running_sums(m, shares[:half], begins[:half])
    late = _running_sums(m, shares[half:], begins[half:])
    before = kept(m, "running", early[-1]) if half > 1 else early[-1]
    return early + [
        total ^ Mux(begins[half:][: slot + 1].any(), 0, before) for slot, total in enumerate(late)
    ]


class CrcDivider(wiring.Component):
    """Divides each codeword by the polynomial, wherever in a word it begins and ends.

    Each slot's share is worked out as if zeros followed it to the end of the word. Shares then add
    up by XOR alone, and only one 25 x 25 matrix is in the feedback loop. The zeros are taken off
    again at the end.
    """

    def __init__(self, pace: int = 1) -> None:
        self._pace, self._wait = pace, int(pace > 1)
        self.begins_after = 1 + self._wait
        self.latency = 2 + 3 * self._wait
        super().__init__(
            {
                "flits": In(FLIT_BITS * pace),  # a word in every cycle
                "begins": In(pace),  # its slots that begin a codeword, `begins_after` cycles later
                # After `latency` cycles: 0 for a good codeword, or its CRC if its CRC field is 0.
                "remainders": Out(data.ArrayLayout(CRC_BITS, pace)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pace, wait = self._pace, self._wait
        sums = [Signal(CRC_BITS, name=f"sum_{slot}", reset_less=True) for slot in range(pace)]
        carried = wire(m, "carried", _reduce(m, sums[-1], pace * FLIT_BITS + CRC_BITS - 1))

        shifts = [(pace - 1 - slot) * FLIT_BITS for slot in range(pace)]
        shares = [
            staged(m, f"share_{slot}", self._share(m, slot, shift), wait)
            ^ Mux(self.begins[slot], _preset_term(shift), 0)
            for slot, shift in enumerate(shifts)
        ]
        in_words = _running_sums(m, shares, self.begins)
        for slot, (total, running, shift) in enumerate(zip(sums, in_words, shifts, strict=True)):
            in_word = delayed(m, f"in_word_{slot}", running, wait)
            afresh = delayed(m, f"afresh_{slot}", self.begins[: slot + 1].any(), wait)
            m.d.sync += total.eq(Mux(afresh, 0, carried) ^ in_word)
            unshifted = _reduce(m, total, CRC_BITS - 1 - shift) if shift else total
            m.d.comb += self.remainders[slot].eq(delayed(m, f"remainder_{slot}", unshifted, wait))
        return m

    def _share(self, m: Module, slot: int, shift: int) -> Value:
        flit, top = self.flits.word_select(slot, FLIT_BITS), shift + FLIT_BITS - 1
        slices = SHIFTED_SLICES if shift else LAST_SLOTS_SLICES if slot else SLICES
        of_slices = (
            delayed(m, f"of_bits_from_{low}", _reduce(m, flit[low:high], top - low))
            for low, high in slices
        )
        return kept(m, "of_flit", reduce(xor, of_slices))


class CrcGenerator(wiring.Component):
    """XORs the CRC of each header into its CRC field. Its latency is the divider's."""

    def __init__(self, pace: int = 1) -> None:
        self._divider = CrcDivider(pace)
        self.latency = self._divider.latency
        super().__init__(
            {
                "flits": In(FLIT_BITS * pace),  # a word in every cycle
                "is_header": In(pace),  # its slots that hold a header, and so end a codeword
                "enable": In(1, init=1),  # without it, the next `sealed` is 0
                "sealed": Out(FLIT_BITS * pace),  # `flits`, with the CRCs
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.divider = divider = self._divider

        ends = delayed(m, "ends", self.is_header, divider.begins_after)
        ended = delayed(m, "ended", ends[-1])
        headers = delayed(m, "headers", ends, self.latency - 1 - divider.begins_after)
        waiting = delayed(m, "waiting", self.flits, self.latency - 1)
        flits = delayed(m, "flits", Mux(self.enable, waiting, 0))
        is_header = delayed(m, "is_header", Mux(self.enable, headers, 0))
        m.d.comb += [
            divider.flits.eq(self.flits),
            divider.begins.eq(Cat(ended, ends[:-1])),
            self.sealed.eq(flits),
        ]
        for slot, remainder in enumerate(divider.remainders):
            with m.If(is_header[slot]):
                m.d.comb += HEADER(self.sealed.word_select(slot, FLIT_BITS)).crc.eq(remainder)
        return m
