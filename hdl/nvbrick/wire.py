"""Names for combinational values, and the shaping of wide gates."""

from amaranth import Cat, Module, Signal, Value

LUT_INPUTS = 4


def wire(m: Module, name: str, value: Value, *, keep: bool = False) -> Signal:
    """Amaranth repeats an expression at each use, which slows simulators. A signal is shared.

    `keep` asks synthesis to leave the signal in place. Yosys takes a block RAM's slow output for
    the time that any logic may use, and would otherwise turn a tree of gates into a chain.
    """
    signal = Signal(len(value), name=name, attrs={"keep": 1} if keep else {})
    m.d.comb += signal.eq(value)
    return signal


def is_zero(m: Module, name: str, value: Value) -> Value:
    """As a balanced tree, of which the last gate is left free to merge with its user."""
    while len(value) > LUT_INPUTS:
        groups = (value[at : at + LUT_INPUTS].any() for at in range(0, len(value), LUT_INPUTS))
        value = wire(m, f"{name}_groups", Cat(groups), keep=True)
    return ~value.any()


def are_equal(m: Module, name: str, a: Value, b: Value, *, unless: Value | None = None) -> Value:
    """In the same way. A LUT compares two pairs of bits. Any set bit of `unless` denies it."""
    differences = [a[at : at + 2] != b[at : at + 2] for at in range(0, len(a), 2)]
    if unless is not None:
        differences += [unless[at:][:LUT_INPUTS].any() for at in range(0, len(unless), LUT_INPUTS)]
    return is_zero(m, name, wire(m, f"{name}_pairs", Cat(differences), keep=True))
