"""One direction of a cable: its wiring (L4), its errors and its outages."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass
from random import Random
from typing import Literal, get_args

from .bits import FLIT_BITS, FLIT_MASK, check_width, ones
from .lanes import lane_width
from .serdes.gearbox import Gearbox, check_lane_bits

Fill = Literal["zeros", "ones", "noise"]


@dataclass(frozen=True)
class Wiring:
    """How a cable is plugged in. Lanes are numbered at the receiver."""

    lanes: int = 8
    delay: int = 0
    """Cycles, on all lanes."""
    skew: tuple[int, ...] = ()
    """More delay for each lane, in bit times. Empty means none."""
    reverse: bool = False
    invert: int = 0
    """Bit i is set if lane i arrives inverted."""

    def __post_init__(self) -> None:
        lane_width(self.lanes)
        check_width("invert", self.invert, self.lanes)
        if self.delay < 0:
            raise ValueError(f"delay must be 0 or more, not {self.delay}")
        if self.skew and (len(self.skew) != self.lanes or min(self.skew) < 0):
            raise ValueError(f"skew must be {self.lanes} delays of 0 or more, not {self.skew}")


class Channel:
    """Carries one word a cycle. Errors strike as a word enters, and cuts as it leaves.

    `tx_bits` and `rx_bits` are a lane's share of the SerDes words that `carry` takes and gives.
    """

    def __init__(
        self,
        wiring: Wiring | None = None,
        ber: float = 0.0,
        seed: int = 0,
        *,
        tx_bits: int | None = None,
        rx_bits: int | None = None,
    ) -> None:
        self.bit_errors = 0
        """Bits flipped so far by `ber`, `flip` and `burst`. A cut adds none."""
        self._wiring = wiring or Wiring()
        self._rng = Random(seed)
        self._in_flight: deque[int] = deque()  # newest first
        self._planned_errors = 0  # the masks of the next words, the first lowest
        self._cut_bits = 0
        self._fill: Fill = "zeros"
        self.ber = ber
        self.rewire(self._wiring)
        lanes = self._wiring.lanes
        width = lane_width(lanes)
        tx_bits, rx_bits = (width if bits is None else bits for bits in (tx_bits, rx_bits))
        check_lane_bits("tx_bits", tx_bits)
        check_lane_bits("rx_bits", rx_bits)
        self._entry = Gearbox(lanes, tx_bits, width)
        self._exit = Gearbox(lanes, width, rx_bits)

    @property
    def wiring(self) -> Wiring:
        return self._wiring

    @property
    def ber(self) -> float:
        """The chance that each bit is flipped."""
        return self._ber

    @ber.setter
    def ber(self, ber: float) -> None:
        if not 0 <= ber <= 1:
            raise ValueError(f"ber must be from 0 to 1, not {ber}")
        self._ber = ber
        self._next_error = self._draw_gap() if ber else 0

    def step(self, word: int) -> int:
        """Take this cycle's word from the transmitter, and return the receiver's."""
        check_width("a word", word, FLIT_BITS)
        if self._ber or self._planned_errors:
            word ^= self._next_errors()
        in_flight = self._in_flight
        in_flight.appendleft(word)
        moved = 0
        for age, mask, shift in self._taps:
            moved |= (in_flight[age] & mask) << shift
        word = moved >> FLIT_BITS ^ self._inverted_bits
        if self._cut_bits:
            word = word & ~self._cut_bits | self._fill_word() & self._cut_bits
        return word

    def carry(self, word: int) -> list[int]:
        """Take a SerDes word from the transmitter, and return those that it completes (L7)."""
        words = []
        for entering in self._entry.push(word):
            words += self._exit.push(self.step(entering))
        return words

    def flip(self, mask: int) -> None:
        """XOR `mask` into the next word that enters the cable."""
        check_width("mask", mask, FLIT_BITS)
        self._planned_errors ^= mask

    def burst(self, lane: int, bits: int) -> None:
        """Damage a stretch of one sending lane, beginning somewhere in the next word to enter.

        Its first and last bits are wrong, and those between are wrong at random.
        """
        if not 0 <= lane < self._wiring.lanes:
            raise ValueError(f"lane must be from 0 to {self._wiring.lanes - 1}, not {lane}")
        if bits < 1:
            raise ValueError(f"a burst has 1 bit or more, not {bits}")
        width = lane_width(self._wiring.lanes)
        pattern = self._rng.getrandbits(bits) | 1 | 1 << bits - 1
        pattern <<= self._rng.randrange(width)
        position = lane * width
        while pattern:
            self._planned_errors ^= (pattern & ones(width)) << position
            pattern >>= width
            position += FLIT_BITS

    def cut(self, fill: Fill = "zeros", lanes: int | None = None) -> None:
        """From now on, give `fill` on the receiving lanes in the mask `lanes`, or on all."""
        if fill not in get_args(Fill):
            raise ValueError(f"fill must be 'zeros', 'ones' or 'noise', not {fill!r}")
        if lanes is not None:
            check_width("lanes", lanes, self._wiring.lanes)
        self._fill = fill
        self._cut_bits = FLIT_MASK if lanes is None else self._bits_of(lanes)

    def restore(self) -> None:
        self._cut_bits = 0

    def rewire(self, wiring: Wiring) -> None:
        """Change the wiring at once. Words in flight stay, and leave by the new wiring."""
        if wiring.lanes != self._wiring.lanes:
            raise ValueError(f"the channel has {self._wiring.lanes} lanes, not {wiring.lanes}")
        self._wiring = wiring
        self._inverted_bits = self._bits_of(wiring.invert)
        self._taps = _taps(wiring)
        depth = 1 + max(age for age, _, _ in self._taps)
        self._in_flight = deque([*self._in_flight, *[0] * depth][:depth], maxlen=depth)

    def _bits_of(self, lane_mask: int) -> int:
        lanes = self._wiring.lanes
        width = lane_width(lanes)
        return sum(ones(width) << lane * width for lane in range(lanes) if lane_mask >> lane & 1)

    def _fill_word(self) -> int:
        if self._fill == "noise":
            return self._rng.getrandbits(FLIT_BITS)
        return FLIT_MASK if self._fill == "ones" else 0

    def _next_errors(self) -> int:
        errors = self._planned_errors & FLIT_MASK
        self._planned_errors >>= FLIT_BITS
        if self._ber:
            while self._next_error < FLIT_BITS:
                errors ^= 1 << self._next_error
                self._next_error += 1 + self._draw_gap()
            self._next_error -= FLIT_BITS
        self.bit_errors += errors.bit_count()
        return errors

    def _draw_gap(self) -> int:
        """The good bits before the next error: one geometric draw an error, not one a bit."""
        if self._ber == 1:
            return 0
        return int(math.log1p(-self._rng.random()) / math.log1p(-self._ber))


def _taps(wiring: Wiring) -> list[tuple[int, int, int]]:
    """The output as pieces of earlier words: each one's age, mask and shift.

    Shifts are 128 too large, so that all are to the left. Pieces that move alike are merged.
    """
    width = lane_width(wiring.lanes)
    masks: defaultdict[tuple[int, int], int] = defaultdict(int)
    for lane, skew in enumerate(wiring.skew or [0] * wiring.lanes):
        source = wiring.lanes - 1 - lane if wiring.reverse else lane
        age, late_bits = divmod(wiring.delay * width + skew, width)
        shift = FLIT_BITS + (lane - source) * width + late_bits
        on_time = ones(width - late_bits)
        masks[age, shift] |= on_time << source * width
        if late_bits:
            masks[age + 1, shift - width] |= (ones(width) ^ on_time) << source * width
    return [(age, mask, shift) for (age, shift), mask in masks.items()]
