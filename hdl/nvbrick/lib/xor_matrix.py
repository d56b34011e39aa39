"""A matrix over GF(2), as a shallow network of XORs that its rows share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, reduce
from itertools import combinations
from operator import xor

from amaranth import Cat, Module, Value

from .gates import wire
from .shaping import LUT_INPUTS, kept

Group = tuple[int, ...]


def multiply(m: Module, columns: Sequence[int], bits: Value, height: int) -> Value:
    """The XOR of those `columns` whose bit in `bits` is set. Two LUTs deep for rows of up to 16."""
    rows = _factor(tuple(columns), height)
    users = Counter(group for row in rows for group in row)
    # Icarus selects a bit afresh for each use, unless a gate such as `any` stands between.
    inputs = [wire(m, "input", bit.any()) for bit in bits]

    def term(group: Group) -> Value:
        if len(group) == 1:
            return inputs[group[0]]
        if users[group] == 1:
            return kept(m, "term", _parity(inputs[place] for place in group))
        # Verilator folds a shared term into its rows only if it reads one value once.
        mask = sum(1 << place - group[0] for place in group)
        return kept(m, "term", (bits[group[0] : group[-1] + 1] & mask).xor())

    terms = {group: term(group) for group in users}

    def total(parts: list[Value]) -> Value:
        while len(parts) > LUT_INPUTS:
            parts = [*parts[LUT_INPUTS:], kept(m, "sum", _parity(parts[:LUT_INPUTS]))]
        return _parity(parts)

    return Cat(total([terms[group] for group in row]) for row in rows)


def _parity(bits: Iterable[Value]) -> Value:
    """A tree of XORs. Simulators gather `Cat().xor()` bit by bit, and go over a chain often."""
    level = list(bits)
    while len(level) > 1:
        level = [reduce(xor, level[at : at + 2]) for at in range(0, len(level), 2)]
    return level[0]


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
