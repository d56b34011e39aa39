"""Wide gates, shaped for 4-input LUTs. This tunes them for ECP5, and is plain logic anywhere."""

from amaranth import Cat, Const, Module, Mux, Signal, Value

from .gates import wire

LUT_INPUTS = 4


def kept(m: Module, name: str, value: Value) -> Signal:
    """A `wire` that synthesis leaves in place, so that a late signal can join in the gate after it.

    Yosys lets any logic take as long as the slowest path, such as a block RAM's output, and would
    otherwise turn a tree of gates into a chain.
    """
    signal = Signal(len(value), name=name, attrs={"keep": 1})
    m.d.comb += signal.eq(value)
    return signal


def are_equal(m: Module, name: str, a: Value, b: Value, *, unless: Value | None = None) -> Value:
    """`a == b`, with no bit of `unless` set, as a tree whose last gate may merge with its user."""
    faults = [a[at : at + 2] != b[at : at + 2] for at in range(0, len(a), 2)]
    if unless is not None:
        faults += _any_of_each_four(unless)
    return is_zero(m, name, kept(m, f"{name}_pairs", Cat(faults)))


def is_zero(m: Module, name: str, bits: Value) -> Value:
    """The same kind of tree, for `bits == 0`."""
    while len(bits) > LUT_INPUTS:
        bits = kept(m, f"{name}_groups", Cat(_any_of_each_four(bits)))
    return ~bits.any()


def _any_of_each_four(bits: Value) -> list[Value]:
    return [bits[at : at + LUT_INPUTS].any() for at in range(0, len(bits), LUT_INPUTS)]


def all_or_none(m: Module, name: str, bits: Value) -> Value:
    """Whether `bits` are all the same. Groups that overlap by one bit test that in a LUT each."""
    groups = [bits[at : at + LUT_INPUTS] for at in range(0, len(bits) - 1, LUT_INPUTS - 1)]
    return kept(m, name, Cat(group.all() | ~group.any() for group in groups)).all()


def tally(m: Module, flags: Value) -> Value:
    """Bit n is set if more than n of `flags` are. Plain gates are faster here than an adder."""
    if len(flags) == 1:
        return flags
    low, high = tally(m, flags[: len(flags) // 2]), tally(m, flags[len(flags) // 2 :])
    total = low
    for count, reached in enumerate(high, start=1):
        total |= Mux(reached, Cat(Const(-1, count), low), 0)
    return wire(m, f"tally_of_{len(flags)}", total)


def shift_down(m: Module, bits: Value, amount: Value, step: int) -> Value:
    """`bits >> amount * step`, cut to the width that every amount can fill."""
    while len(amount):
        select, amount = amount[-2:], amount[:-2]
        stride = step << len(amount)
        choices = 1 << len(select)
        width = len(bits) - (choices - 1) * stride
        options = [bits[choice * stride :][:width] for choice in range(choices)]
        if choices == 4:
            bits = _choose_of_four(m, select, *options)
        else:
            bits = Mux(select, options[1], options[0])
        bits = wire(m, "shifted", bits)
    return bits


def rotate_down(m: Module, bits: Value, amount: Value, step: int) -> Value:
    """Rotates by `amount * step`, where one more than the largest `amount` is a whole turn."""
    for place, bit in enumerate(amount):
        bits = wire(m, "rotated", Mux(bit, bits.rotate_right(step << place), bits))
    return bits


def _choose_of_four(m: Module, select: Value, a: Value, b: Value, c: Value, d: Value) -> Value:
    """A 4:1 multiplexer that takes two LUTs a bit, where the plain form takes three."""
    low, high = select[0], select[1]
    partial = wire(m, "partial", Mux(high, low.replicate(len(a)), Mux(low, b, a)))
    return Mux(high, (partial & d) | (~partial & c), partial)
