"""The transaction field of a header, bit for bit (P1, P2)."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

from ..bits import pack_fields, unpack_fields

TAGS = 256
MAX_CREDITS = 63  # in one packet
MIN_ALLOWANCE = 64  # V3
MAX_ALLOWANCE = 4096  # V2
BUSY = 1  # in a CREDIT, `busy` is this bit of the place of `tag` (P1)


class Kind(IntEnum):
    CREDIT = 0
    RESPONSE = 1
    READ = 2
    FLUSH = 3
    POSTED = 4
    WRITE = 5
    ATOMIC = 6
    RESERVED = 7

    @property
    def is_request(self) -> bool:
        return self >= Kind.READ

    @property
    def is_write(self) -> bool:
        return self in (Kind.POSTED, Kind.WRITE)

    @property
    def is_chainable(self) -> bool:
        return self in (Kind.POSTED, Kind.WRITE, Kind.FLUSH)

    @property
    def is_answered(self) -> bool:
        return self in (Kind.READ, Kind.FLUSH, Kind.WRITE, Kind.ATOMIC)


class Status(IntEnum):
    """The larger is the worse, so `max` combines outcomes."""

    OKAY = 0
    SLVERR = 2
    DECERR = 3


class Operation(IntEnum):
    ADD = 0
    CLEAR = 1
    XOR = 2
    OR = 3
    SMAX = 4
    SMIN = 5
    UMAX = 6
    UMIN = 7
    EXCHANGE = 8
    COMPARE_SWAP = 9
    AND = 10


class Credits(NamedTuple):
    """A number for each virtual channel (V1)."""

    request: int = 0
    response: int = 0

    def plus(self, other: "Credits") -> "Credits":
        return Credits(self.request + other.request, self.response + other.response)

    def minus(self, other: "Credits") -> "Credits":
        return Credits(self.request - other.request, self.response - other.response)

    def covers(self, cost: "Credits") -> bool:
        """A debt on one channel does not hold up the other (V4)."""
        return all(spent <= max(held, 0) for held, spent in zip(self, cost, strict=True))


NO_CREDITS = Credits()

WIDTHS = {
    "kind": 3,
    "request_credits": 6,
    "response_credits": 6,
    "tag": 8,
    "status": 2,
    "ae": 1,
    "be": 1,
    "chained": 1,
    "beats": 4,
    "size": 3,
    "operation": 4,
    "source": 9,
    "destination": 7,
    "address": 28,
}


def _unused(kind: Kind) -> tuple[str, ...]:
    used = {"kind", "request_credits", "response_credits"}
    if kind != Kind.CREDIT:
        used |= {"status"} if kind == Kind.POSTED else {"status", "tag"}
    if kind.is_request:
        used |= {"ae", "be", "beats", "size", "source", "destination", "address"}
    if kind.is_chainable:
        used.add("chained")
    if kind == Kind.ATOMIC:
        used.add("operation")
    return tuple(name for name in WIDTHS if name not in used)


UNUSED = {kind: _unused(kind) for kind in Kind}
"""The fields that each kind sends as 0, and that a receiver ignores, but for `BUSY`."""


@dataclass(frozen=True, slots=True)
class Fields:
    """As on the wire, lawful or not: `beats` is less one, and `address` is bits 27:0."""

    kind: int = 0
    request_credits: int = 0
    response_credits: int = 0
    tag: int = 0
    status: int = 0
    ae: int = 0
    be: int = 0
    chained: int = 0
    beats: int = 0
    size: int = 0
    operation: int = 0
    source: int = 0
    destination: int = 0
    address: int = 0

    def pack(self) -> int:
        return pack_fields(self, WIDTHS)

    @classmethod
    def unpack(cls, transaction: int) -> Self:
        return cls(*unpack_fields(transaction, WIDTHS))
