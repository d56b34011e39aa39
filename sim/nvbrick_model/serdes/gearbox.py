"""Changing the width of a port's words, and nothing about each lane's stream of bits (L7)."""

from ..bits import check_width, ones, repeat
from ..lanes import lane_width


def check_lane_bits(name: str, bits: int) -> None:
    if bits < 1:
        raise ValueError(f"{name} must be 1 or more, not {bits}")


class Gearbox:
    """From words of `from_bits` on each lane to words of `to_bits`.

    All lanes wait in one integer, far enough apart that one shift moves them all.
    """

    def __init__(self, lanes: int, from_bits: int, to_bits: int) -> None:
        lane_width(lanes)
        check_lane_bits("from_bits", from_bits)
        check_lane_bits("to_bits", to_bits)
        stride = from_bits + to_bits
        self._from_bits = from_bits
        self._to_bits = to_bits
        self._port_bits = lanes * from_bits
        self._spread = _spreading(lanes, from_bits, stride)
        self._gather = [(mask << by, by) for mask, by in _spreading(lanes, to_bits, stride)[::-1]]
        self._oldest = repeat(ones(to_bits), lanes, stride)
        self._waiting = 0
        self._fill = 0  # bits on each lane

    def push(self, word: int) -> list[int]:
        """Take a word, and return those of the other width that are now complete."""
        check_width("a word", word, self._port_bits)
        to_bits = self._to_bits
        if to_bits == self._from_bits:
            return [word]
        for mask, shift in self._spread:
            moving = word & mask
            word = word ^ moving | moving << shift
        waiting = self._waiting | word << self._fill
        fill = self._fill + self._from_bits
        words = []
        while fill >= to_bits:
            word = waiting & self._oldest
            waiting = (waiting ^ word) >> to_bits
            fill -= to_bits
            for mask, shift in self._gather:
                moving = word & mask
                word = word ^ moving | moving >> shift
            words.append(word)
        self._waiting, self._fill = waiting, fill
        return words


def _spreading(lanes: int, bits: int, stride: int) -> list[tuple[int, int]]:
    """The masks and left shifts that take lanes from `bits` apart to `stride` apart.

    Each halves every group of lanes that still touch, so 8 lanes take 3 steps.
    """
    steps = []
    group = lanes
    while half := group // 2:
        upper_halves = repeat(ones(half * bits) << half * bits, lanes // group, group * stride)
        steps.append((upper_halves, half * (stride - bits)))
        group = half
    return steps
