"""Striping a flit across the lanes (L1, L2)."""

from functools import cache, lru_cache
from operator import getitem

from .bits import FLIT_BITS, FLIT_BYTES

LANE_COUNTS = (8, 4, 2, 1)


def lane_width(lanes: int) -> int:
    """W, the bits that one lane carries in a cycle."""
    if lanes not in LANE_COUNTS:
        raise ValueError(f"lanes must be 8, 4, 2 or 1, not {lanes}")
    return FLIT_BITS // lanes


def stripe(flit: int, lanes: int) -> int:
    """The word that carries a scrambled flit: bit k goes on lane k mod L."""
    return _permute(flit, _byte_tables(lanes, False))


@lru_cache(maxsize=1024)  # a word is read as it leaves, as it arrives, and by the partner
def unstripe(word: int, lanes: int) -> int:
    """The inverse of `stripe`."""
    return _permute(word, _byte_tables(lanes, True))


def _permute(value: int, tables: list[list[int]]) -> int:
    try:
        octets = value.to_bytes(FLIT_BYTES, "little")
    except OverflowError:
        raise ValueError(f"a flit or word must fit in 128 unsigned bits, not {value:#x}") from None
    return sum(map(getitem, tables, octets))


@cache
def _byte_tables(lanes: int, inverse: bool) -> list[list[int]]:
    """For each byte of the input and each value of it, where its bits go."""
    width = lane_width(lanes)
    targets = [bit % lanes * width + bit // lanes for bit in range(FLIT_BITS)]
    if inverse:
        targets = [targets.index(bit) for bit in range(FLIT_BITS)]
    tables = []
    for first in range(0, FLIT_BITS, 8):
        table = [0]
        for target in targets[first : first + 8]:
            table += [entry | 1 << target for entry in table]
        tables.append(table)
    return tables
