"""Bit fields and range checks."""

import re
from collections.abc import Mapping

FLIT_BITS = 128
FLIT_BYTES = FLIT_BITS // 8
FLIT_MASK = (1 << FLIT_BITS) - 1
_MOST_SPANS = 6


def ones(bits: int) -> int:
    return (1 << bits) - 1


def repeat(value: int, times: int, stride: int) -> int:
    """`value`, `times` over, every `stride` bits."""
    return sum(value << index * stride for index in range(times))


def byte_mask(enables: int) -> int:
    """The bits of a flit that are in the bytes whose bit in `enables` is set."""
    if ~enables & ones(FLIT_BYTES) == 0:
        return FLIT_MASK
    return sum(0xFF << 8 * byte for byte in range(FLIT_BYTES) if enables >> byte & 1)


def check_width(name: str, value: int, bits: int) -> None:
    if value >> bits:  # also true of every negative value
        raise ValueError(f"{name} must fit in {bits} unsigned bits, not {value:#x}")


def pack_fields(record: object, widths: Mapping[str, int]) -> int:
    """Join the attributes that `widths` names, the first at bit 0."""
    packed = position = 0
    for name, width in widths.items():
        value = getattr(record, name)
        check_width(name, value, width)
        packed |= value << position
        position += width
    return packed


def unpack_fields(packed: int, widths: Mapping[str, int]) -> list[int]:
    values = []
    for width in widths.values():
        values.append(packed & (1 << width) - 1)
        packed >>= width
    return values


def differing_bits(expected: int, seen: int) -> str:
    """Such as "bits 3 and 40:33 differ"."""
    faults = f"{expected ^ seen:b}"[::-1]
    spans = [(run.end() - 1, run.start()) for run in re.finditer("1+", faults)]
    count = faults.count("1")
    if len(spans) > _MOST_SPANS:
        return f"{count} bits differ: {expected ^ seen:#x}"
    *others, last = (str(low) if high == low else f"{high}:{low}" for high, low in spans)
    if count == 1:
        return f"bit {last} differs"
    return f"bits {', '.join(others)}{' and ' * bool(others)}{last} differ"
