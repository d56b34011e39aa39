"""Small combinational functions."""

from collections.abc import Sequence

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.utils import ceil_log2


def wire(m: Module, name: str, value: Value) -> Signal:
    """Names a value. Amaranth would repeat an expression at each use, which slows simulators."""
    signal = Signal(len(value), name=name)
    m.d.comb += signal.eq(value)
    return signal


def at_least(value: Value, limit: int) -> Value:
    """`value >= limit`, as gates. Synthesis would use a carry chain, which is larger and slower."""
    if not 0 < limit < 1 << len(value):
        return Const(limit <= 0)
    lowest_one = (limit & -limit).bit_length() - 1
    result = value[lowest_one]
    for place in range(lowest_one + 1, len(value)):
        result = value[place] & result if limit >> place & 1 else value[place] | result
    return result


def smaller(m: Module, a: Value, b: Value) -> Value:
    return wire(m, "smaller", Mux(a < b, a, b))


def select(values: Sequence[Value], index: Value) -> Value:
    """`values[index]`, as a tree. An `Array` is exported as one huge and slow concatenation."""
    for bit in index:
        pairs = (values[at : at + 2] for at in range(0, len(values), 2))
        values = [Mux(bit, pair[1], pair[0]) if len(pair) == 2 else pair[0] for pair in pairs]
    return values[0]


def lowest(m: Module, mask: Value) -> Value:
    """The place of the lowest bit that is set, or 0."""
    count = len(mask)
    mask = wire(m, "candidates", mask)
    alone = wire(m, "lowest", (mask & -mask)[:count])
    places = (sum(1 << n for n in range(count) if n >> bit & 1) for bit in range(ceil_log2(count)))
    return Cat((alone & with_this_bit).any() for with_this_bit in places)


def only_bytes(word: Value, mask: Value) -> Value:
    """Bytes outside `mask` become 0, since they may be private, or X, which would reach the CRC."""
    return word & Cat(bit.replicate(8) for bit in mask)
