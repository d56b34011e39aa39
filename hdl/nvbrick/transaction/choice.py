"""Choosing one of several."""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Value
from amaranth.utils import ceil_log2

from ..wire import wire


def select(values: Sequence[Value], index: Value) -> Value:
    """As a tree. An `Array` would be exported as one huge concatenation, which simulators build."""
    for bit in index:
        pairs = (values[at : at + 2] for at in range(0, len(values), 2))
        values = [Mux(bit, pair[1], pair[0]) if len(pair) == 2 else pair[0] for pair in pairs]
    return values[0]


def lowest(m: Module, mask: Value) -> Value:
    """The place of the lowest bit that is set, or 0."""
    count = len(mask)
    mask = wire(m, "candidates", mask)
    alone = wire(m, "winner", (mask & -mask)[:count])
    places = (sum(1 << n for n in range(count) if n >> bit & 1) for bit in range(ceil_log2(count)))
    return Cat((alone & with_this_bit).any() for with_this_bit in places)


def next_in_turn(m: Module, wants: Value, previous: Value) -> Value:
    """The first place after `previous` whose bit is set, going round."""
    later = wire(m, "later", wants & (-2 << previous)[: len(wants)])
    return lowest(m, Mux(later.any(), later, wants))
