"""Requests and responses as their users see them, and the bytes that they cover (P2, P4, P5)."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..bits import FLIT_BITS, FLIT_BYTES, check_width, ones
from .fields import WIDTHS, Kind, Operation, Status

ADDRESS_BITS = 48
DESTINATION_SHIFT = 41
FULL_SIZE = 4  # a beat of 16 bytes
BLOCK = 256  # no request crosses a multiple of it
MAX_BEATS = 16
MAX_ENABLED_BEATS = 8


@dataclass(frozen=True, slots=True)
class Request:
    """Any request whose fields fit. It may still be malformed: see `request_fault`."""

    kind: Kind
    address: int = 0
    size: int = FULL_SIZE
    """A beat is 2**size bytes."""
    beats: int = 1
    """A count, not less one."""
    data: tuple[int, ...] = ()
    enables: int | None = None
    """The BE flit."""
    operation: Operation | int = Operation.ADD
    source: int = 0
    chained: bool = False
    status: Status = Status.OKAY
    tag: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", Kind(self.kind))
        object.__setattr__(self, "status", Status(self.status))
        object.__setattr__(self, "data", tuple(self.data))
        if not self.kind.is_request:
            raise ValueError(f"a {self.kind.name} is not a request")
        if not 1 <= self.beats <= MAX_BEATS:
            raise ValueError(f"a request has 1 to {MAX_BEATS} beats, not {self.beats}")
        check_width("address", self.address, ADDRESS_BITS)
        check_width("enables", self.enables or 0, FLIT_BITS)
        for name in ("size", "operation", "source", "tag"):
            check_width(name, getattr(self, name), WIDTHS[name])

    @property
    def destination(self) -> int:
        return self.address >> DESTINATION_SHIFT

    @property
    def length(self) -> int:
        """How many bytes it covers, from `address` on (P4)."""
        if self.kind == Kind.FLUSH:
            return 0
        beat = 1 << self.size
        return beat - self.address % beat + FLIT_BYTES * (self.beats - 1)

    @property
    def covered(self) -> int:
        """Those bytes, in the layout of a BE flit."""
        return ones(self.length) << self.address % FLIT_BYTES

    @property
    def enabled(self) -> list[int]:
        """The addresses that are covered and that no BE flit leaves out (P5)."""
        addresses = range(self.address, self.address + self.length)
        if self.enables is None:
            return list(addresses)
        base = self.address - self.address % FLIT_BYTES
        return [address for address in addresses if self.enables >> address - base & 1]

    @property
    def has_needless_enables(self) -> bool:
        return self.enables is not None and not self.covered & ~self.enables

    @property
    def response_flits(self) -> int:
        """The data flits of an OKAY response (P2)."""
        return {Kind.READ: self.beats, Kind.ATOMIC: 1}.get(self.kind, 0)

    def bytes_in(self, flits: Iterable[int]) -> bytes:
        """The covered bytes of its own data flits, or of its response's."""
        return from_flits(flits)[self.address % FLIT_BYTES :][: self.length]


@dataclass(frozen=True, slots=True)
class Response:
    tag: int
    status: Status
    data: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "status", Status(self.status))
        object.__setattr__(self, "data", tuple(self.data))
        check_width("tag", self.tag, WIDTHS["tag"])


def to_flits(address: int, data: bytes) -> tuple[int, ...]:
    """Data flits with each byte in the place that its address gives it, and 0 elsewhere (P4)."""
    padded = bytes(address % FLIT_BYTES) + data
    starts = range(0, len(padded), FLIT_BYTES)
    return tuple(int.from_bytes(padded[start : start + FLIT_BYTES], "little") for start in starts)


def from_flits(flits: Iterable[int]) -> bytes:
    return b"".join(flit.to_bytes(FLIT_BYTES, "little") for flit in flits)


def check_span(address: int, length: int) -> None:
    check_width("address", address, ADDRESS_BITS)
    if not 0 <= length <= (1 << ADDRESS_BITS) - address:
        raise ValueError(f"{length} bytes at {address:#x} do not fit in the address space")
