"""Flits that look like marks, to a chosen degree (F5, F9)."""

from collections.abc import Collection
from random import Random

from nvbrick_model.bits import FLIT_BITS
from nvbrick_model.flit import LIKENESS_BYTES, MARK


def unlike_mark(rng: Random, kept: Collection[int]) -> int:
    """A random flit that has exactly these bytes of the mark."""
    others = (byte for byte in range(LIKENESS_BYTES) if byte not in kept)
    above = rng.getrandbits(FLIT_BITS - 8 * LIKENESS_BYTES) << 8 * LIKENESS_BYTES
    return above | MARK ^ sum(rng.randrange(1, 256) << 8 * byte for byte in others)
