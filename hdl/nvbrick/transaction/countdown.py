"""A timer."""

from amaranth import Module, Signal, Value


def countdown(m: Module, name: str, cycles: int, *, restart: Value, run: Value | int = 1) -> Value:
    """Is set once `run` has been set for more than `cycles` since the last `restart`."""
    left = Signal(range(-1, cycles + 1), name=name, init=cycles)
    with m.If(restart):
        m.d.sync += left.eq(cycles)
    with m.Elif(run & ~left[-1]):
        m.d.sync += left.eq(left - 1)
    return left[-1]
