"""The format of a training frame (T1, T2)."""

from amaranth import Cat, Value
from amaranth.lib import data, enum

from ..dimensions import WINDOW_FIELD_BITS

VERSION = 1

SYMBOL_BITS = 16
SYNC = 0x18DD
FILL = 0x5555


class Phase(enum.Enum, shape=2):  # type: ignore[call-arg]
    SEEKING = 0
    LOCKED = 1
    READY = 2


class EpochState(enum.Enum, shape=2):  # type: ignore[call-arg]
    NEW = 0
    PAIRED = 1
    RUNNING = 2


# What the link layer tells the far end's link layer during training.
GREETING = data.StructLayout(
    {
        "epoch": EpochState,
        "window": WINDOW_FIELD_BITS,
        "skip": 1,
        "identify": 1,
        "reach": 2,
        "pace": 2,
    }
)

MESSAGE = data.StructLayout(
    {"version": 4, "lanes": 4, "lane": 4, "phase": Phase, "greeting": GREETING, "reserved": 2}
)


def is_ready(own_phase: Value) -> Value:
    """One bit tells, since an end's own phase is never 3."""
    return Value.cast(own_phase)[1]


def encode(bits: Value) -> Value:
    """Each bit and then its inverse, so that every symbol has eight ones (T1)."""
    return Cat(Cat(bit, ~bit) for bit in bits)
