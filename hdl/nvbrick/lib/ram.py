"""RAMs. No module relies on what they hold at power-up, since an ASIC's hold anything."""

from typing import Any

from amaranth import Module, Value
from amaranth.lib import memory

from .timer import Timer


def block_ram(shape: Any, depth: int) -> memory.Memory:
    """A RAM whose user never uses a read of the address being written.

    Told so, synthesis leaves out a register and a multiplexer for every bit.
    """
    return memory.Memory(shape=shape, depth=depth, init=[], attrs={"no_rw_check": 1})


def each_address(m: Module, bits: int, again: Value | int = 0) -> tuple[Value, Value]:
    """For filling a RAM after a reset or `again`: an address a cycle, and whether all are done."""
    cursor = Timer(m, "cursor", 1 << bits, restart=again)
    return cursor.count[:bits], cursor.expired
