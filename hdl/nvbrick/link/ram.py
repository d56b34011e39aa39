"""RAMs. No module relies on what they hold at power-up, since an ASIC's hold anything."""

from typing import Any

from amaranth import Module, Signal, Value
from amaranth.lib import memory
from amaranth.utils import exact_log2

# The smallest still holds the longest packet in its window. The largest is past what 127 packets
# fill.
MIN_DEPTH = 64
MAX_DEPTH = 4096


def address_bits(depth: int) -> int:
    if not MIN_DEPTH <= depth <= MAX_DEPTH or depth.bit_count() != 1:
        raise ValueError(
            f"the buffer depth must be a power of two from {MIN_DEPTH} to {MAX_DEPTH} flits,"
            f" not {depth}"
        )
    return int(exact_log2(depth))


def block_ram(shape: Any, depth: int) -> memory.Memory:
    """A RAM whose user never uses a read of the address being written.

    Told so, synthesis leaves out a register and a multiplexer for every bit.
    """
    return memory.Memory(shape=shape, depth=depth, init=[], attrs={"no_rw_check": 1})


def each_address(m: Module, bits: int, again: Value | int = 0) -> tuple[Value, Value]:
    """For filling a RAM after a reset or `again`: an address a cycle, and whether all are done."""
    cursor = Signal(bits + 1)
    with m.If(again):
        m.d.sync += cursor.eq(0)
    with m.Elif(~cursor[-1]):
        m.d.sync += cursor.eq(cursor + 1)
    return cursor[:-1], cursor[-1]
