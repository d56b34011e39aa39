"""Headers, idles and marks (F2 to F6)."""

from dataclasses import dataclass
from functools import lru_cache

from .bits import FLIT_BITS, check_width, ones, pack_fields, unpack_fields
from .crc import CRC_BITS, PRESET, crc25
from .packet import TRANSACTION_BITS

MARK = 0xCB97F28ED8A3E9C69DB4
"""The transaction field of a mark."""

RUN_MARKS = 22  # F4
SENDER_LIKENESS = 4  # F5: from here on, a flit could be damaged into a mark
RECEIVER_LIKENESS = 9  # F9: from here on, a flit is taken for a mark
SKIP_INTERVAL = 2100  # F6
NUMBERS = 128  # R1
UNOPENED = 127  # R3
MAX_UNACKNOWLEDGED = 127  # R5

_FIELDS = {
    "transaction": TRANSACTION_BITS,
    "length": 5,
    "number": 7,
    "ack": 7,
    "nak": 1,
    "crc": CRC_BITS,
}
_COVERED_BITS = FLIT_BITS - CRC_BITS
LIKENESS_BYTES = 10
_LIKENESS_MASK = ones(8 * LIKENESS_BYTES)


@dataclass(frozen=True, slots=True)
class Header:
    """The fields of a header flit. Reserved lengths can be packed, so that tests can send them."""

    transaction: int = 0
    length: int = 0
    number: int = 0
    ack: int = 0
    nak: int = 0
    crc: int = 0

    @property
    def is_idle(self) -> bool:
        return self.length == 0 and self.transaction == 0

    @property
    def is_mark(self) -> bool:
        return self.length == 0 and self.transaction == MARK

    def pack(self) -> int:
        """The flit, with `crc` as it stands."""
        return pack_fields(self, _FIELDS)

    def seal(self, register: int = PRESET, salt: int = 0) -> int:
        """The flit with a correct CRC, XOR `salt` (I3).

        `register` has absorbed the payload before it (C1).
        """
        covered = self.pack() & ones(_COVERED_BITS)
        return covered | (crc25(covered, _COVERED_BITS, register) ^ salt) << _COVERED_BITS

    @staticmethod
    @lru_cache(maxsize=1024)  # idles repeat, and a monitor sees each header at both ends
    def unpack(flit: int) -> "Header":
        check_width("a flit", flit, FLIT_BITS)
        return Header(*unpack_fields(flit, _FIELDS))


def likeness(flit: int) -> int:
    """How many of the ten lowest bytes equal the mark's (F5)."""
    return ((flit ^ MARK) & _LIKENESS_MASK).to_bytes(LIKENESS_BYTES, "little").count(0)
