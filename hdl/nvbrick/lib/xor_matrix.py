"""A matrix over GF(2), as a shallow network of XORs that its rows share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, reduce
from itertools import combinations
from operator import xor

from amaranth import Cat, Module, Value

from .shaping import LUT_INPUTS, kept

Group = tuple[int, ...]


def multiply(m: Module, columns: Sequence[int], bits: Value, height: int) -> Value:
    """The XOR of those `columns` whose bit in `bits` is set. Two LUTs deep for rows of up to 16."""
    rows = _factor(tuple(columns), height)

    def term(group: Group) -> Value:
        return _parity(bits[place] for place in group)

    # The rows spell their terms out, which lets Verilator compute each row as one masked parity.
    # Synthesis merges the copies with these, and so keeps them as shared LUTs.
    shared = dict.fromkeys(group for row in rows for group in row if len(group) > 1)
    kept(m, "terms", Cat(map(term, shared)))
    return Cat(_parity(map(term, row)) for row in rows)


def _parity(bits: Iterable[Value]) -> Value:
    """A chain of XORs, since simulators gather the bits of `Cat().xor()` one by one."""
    return reduce(xor, bits)


@cache
def _factor(columns: tuple[int, ...], height: int) -> list[list[Group]]:
    """Each row as groups of at most one LUT's inputs, taking the most widely shared first."""
    left = [{k for k, column in enumerate(columns) if column >> row & 1} for row in range(height)]
    rows: list[list[Group]] = [[] for _ in left]
    for size in (LUT_INPUTS, LUT_INPUTS - 1):
        while group := _most_shared(left, size):
            for places, row in zip(left, rows, strict=True):
                if places.issuperset(group):
                    places.difference_update(group)
                    row.append(group)
    for rest, row in zip(map(sorted, left), rows, strict=True):
        row += [tuple(rest[at : at + LUT_INPUTS]) for at in range(0, len(rest), LUT_INPUTS)]
    return rows


def _most_shared(rows: Iterable[set[int]], size: int) -> Group | None:
    counts = Counter(group for row in rows for group in combinations(sorted(row), size))
    return next((group for group, users in counts.most_common(1) if users > 1), None)
