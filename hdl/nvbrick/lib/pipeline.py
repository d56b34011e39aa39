"""Registers between the steps of a calculation, and logic over the slots of a word."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value

from .gates import wire
from .shaping import kept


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
    if len(values) == 1:
        return values[0]
    half = len(values) // 2
    early, late = pick_last(chosen[:half], values[:half]), pick_last(chosen[half:], values[half:])
    return Mux(Cat(chosen[half:]).any(), late, early)


def through_slots(m: Module, name: str, first: Value, sets: Value, keeps: Value) -> list[Value]:
    """A flag before each slot, and after the last. A slot `sets` it, `keeps` it or else clears it.

    What the slots do is summed up apart from `first`, so that the flag does not ripple.
    """
    shaped = kept if len(sets) > 1 else wire
    flags, is_set = [first], Const(0)
    for slot in range(len(sets)):
        is_set = sets[slot] | (is_set & keeps[slot])
        was_set = shaped(m, f"{name}_set", is_set)
        flags.append(shaped(m, name, was_set | (first & keeps[: slot + 1].all())))
    return flags


def count_ones(bits: Value) -> Value:
    return reduce(lambda total, bit: total + bit, bits)[: len(bits).bit_length()]
