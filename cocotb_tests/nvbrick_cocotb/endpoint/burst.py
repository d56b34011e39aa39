"""An AXI burst, the bytes that it covers, and the bursts that stand for atomics."""

from dataclasses import dataclass

from nvbrick_model.transaction import Operation

FIXED, INCR, WRAP = range(3)
BEAT_BYTES = 16
ATOMIC_STORE, ATOMIC_LOAD, ATOMIC_SWAP, ATOMIC_COMPARE = 0b010000, 0b100000, 0b110000, 0b110001


@dataclass(frozen=True)
class Burst:
    """What goes on AW or AR, legal or not. `beats` is a count, and a beat is 2**`size` bytes."""

    address: int
    beats: int = 1
    size: int = 4
    kind: int = INCR
    id: int = 15
    lock: bool = False
    atop: int = 0

    def spans(self) -> list[range]:
        """The addresses that each beat of a legal burst covers."""
        step, address, spans = 1 << self.size, self.address, []
        whole = step * self.beats
        for _ in range(self.beats):
            end = address - address % step + step
            spans.append(range(address, end))
            if self.kind != FIXED:
                address = end - whole if self.kind == WRAP and end % whole == 0 else end
        return spans


def strobes_of(span: range, bus_bytes: int = BEAT_BYTES) -> int:
    return (1 << len(span)) - 1 << span.start % bus_bytes


def bytes_in(span: range, beat: int, bus_bytes: int = BEAT_BYTES) -> bytes:
    return beat.to_bytes(bus_bytes, "little")[span.start % bus_bytes :][: len(span)]


def atomic_burst(
    address: int, operation: Operation, size: int, *, store: bool = False
) -> tuple[Burst, range]:
    """AXI5's form of an atomic on 2**`size` bytes, and the bytes that hold its operands."""
    if operation == Operation.AND:
        raise ValueError("AXI has no AND: use CLEAR with the operand inverted")
    if store and operation > Operation.UMIN:
        raise ValueError(f"{operation.name} always returns the old value")
    kind, atop = INCR, (ATOMIC_STORE if store else ATOMIC_LOAD) | operation
    if operation == Operation.EXCHANGE:
        atop = ATOMIC_SWAP
    elif operation == Operation.COMPARE_SWAP:
        # A COMPARE_SWAP carries two values, and is a WRAP burst if the compared one is the upper.
        kind, atop, size = WRAP if address >> size & 1 else INCR, ATOMIC_COMPARE, size + 1
    start = address - address % (1 << size)
    return Burst(address, 1, size, kind, atop=atop), range(start, start + (1 << size))
