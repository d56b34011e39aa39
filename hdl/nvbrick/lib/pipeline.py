"""Registers between the steps of a calculation, and logic over the slots of a word."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value

from .gates import wire


def delayed(m: Module, name: str, value: Any, cycles: int = 1, *, reset: bool = False) -> Any:
    """`value`, with its shape, that many cycles later. Only with `reset` does a reset clear it."""
    for age in range(1, cycles + 1):
        register = Signal(value.shape(), name=f"{name}_{age}", reset_less=not reset)
        m.d.sync += register.eq(value)
        value = register
    return value


def staged(m: Module, name: str, value: Value, cycles: int, *, reset: bool = False) -> Any:
    """The same for an expression, which gets a name even if there is no delay."""
    return delayed(m, name, value, cycles, reset=reset) if cycles else wire(m, name, value)


def any_of(values: Iterable[Value]) -> Value:
    return Cat(values).any()


def pick(chosen: Iterable[Value], values: Iterable[Value]) -> Value:
    """The one of `values` whose bit of `chosen` is set, or 0."""
    return reduce(or_, (Mux(bit, value, 0) for bit, value in zip(chosen, values, strict=True)))


def pick_last(chosen: Sequence[Value] | Value, values: Sequence[Value]) -> Value:
    """The last of `values` whose bit of `chosen` is set, or else the first."""
    result = values[0]
    for place in range(1, len(values)):
        result = Mux(chosen[place], values[place], result)
    return result


def count_ones(bits: Value) -> Value:
    return reduce(lambda total, bit: total + bit, bits)[: len(bits).bit_length()]
