"""A name for a combinational value."""

from amaranth import Module, Signal, Value


def wire(m: Module, name: str, value: Value) -> Signal:
    """Amaranth repeats an expression at each use, which slows simulators. A signal is shared."""
    signal = Signal(len(value), name=name)
    m.d.comb += signal.eq(value)
    return signal
