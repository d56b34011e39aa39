"""The additive scrambler's keystream (L3)."""

from collections.abc import Iterator

from .bits import FLIT_BITS, FLIT_MASK, ones

SEED = 0x5A3C96E1
LONG_TAP = 31
SHORT_TAP = 28

# Squaring a polynomial over GF(2) doubles its taps, so s[j] = s[j - 248] ^ s[j - 224] too.
# Those taps are more than a flit back, so one XOR makes a whole flit.
_STATE_BITS = 8 * LONG_TAP
_TAP_GAP = 8 * (LONG_TAP - SHORT_TAP)


def is_keystream(value: int, bits: int) -> bool:
    """Whether the lowest `bits` bits of `value` are a stretch of the keystream, from anywhere."""
    faults = value ^ value >> LONG_TAP - SHORT_TAP ^ value >> LONG_TAP
    return value & ones(bits) != 0 and faults & ones(bits - LONG_TAP) == 0


def keystream(seed: int = SEED) -> Iterator[int]:
    """The flits to XOR with what an end sends: from its start, or from any 31 bits in `seed`."""
    state = seed & ones(LONG_TAP)
    for j in range(LONG_TAP, _STATE_BITS):
        state |= ((state >> j - LONG_TAP ^ state >> j - SHORT_TAP) & 1) << j
    while True:
        yield state & FLIT_MASK
        fresh = (state ^ state >> _TAP_GAP) & FLIT_MASK
        state = (state | fresh << _STATE_BITS) >> FLIT_BITS
