"""Splitting descrambled flits into codewords, and finding them again after an error (F8, F9)."""

from dataclasses import dataclass

from .crc import PRESET, absorb_flit
from .flit import RECEIVER_LIKENESS, RUN_MARKS, Header, likeness
from .packet import MAX_FLITS


@dataclass(slots=True)
class Codeword:
    """A header, and the payload before it that it checks (C1)."""

    header: Header
    crc_is_right: bool
    good: bool  # F8: and its length is not reserved
    payload: tuple[int, ...]
    payload_header: Header | None

    def checked_packets(self) -> list[tuple[Header, tuple[int, ...]]]:
        """The header and payload of each packet that this codeword, if good, checks (R2)."""
        packets = [(self.payload_header, self.payload)] if self.payload_header else []
        if self.header.length == 1:
            packets.append((self.header, ()))
        return packets


class Deframer:
    """Begins lost. After a run it checks from the first of the two flits that F9 allows."""

    def __init__(self) -> None:
        self.framed = False
        self.likeness = 0
        """Of the latest flit."""
        self.marks_in_a_row = 0
        self._begin_codeword(None)

    def step(self, flit: int) -> Codeword | None:
        """Take a flit, and return the codeword that it ends, if any."""
        codeword = self._take(flit) if self.framed else None
        self.likeness = likeness(flit)
        self.marks_in_a_row = self.marks_in_a_row + 1 if self.likeness >= RECEIVER_LIKENESS else 0
        if self.marks_in_a_row >= RUN_MARKS:
            self.framed = True
        return codeword

    def _begin_codeword(self, payload_header: Header | None) -> None:
        self._register = PRESET
        self._payload_header = payload_header
        self._payload_left = payload_header.length - 1 if payload_header else 0
        self._payload: list[int] = []

    def _take(self, flit: int) -> Codeword | None:
        self._register = absorb_flit(self._register, flit)
        if self._payload_left:
            self._payload_left -= 1
            self._payload.append(flit)
            return None
        header = Header.unpack(flit)
        crc_is_right = self._register == 0
        good = self.framed = crc_is_right and header.length <= MAX_FLITS
        codeword = Codeword(header, crc_is_right, good, tuple(self._payload), self._payload_header)
        self._begin_codeword(header if good and header.length > 1 else None)
        return codeword
