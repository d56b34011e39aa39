"""Splitting descrambled flits into codewords, and finding them after an error (F8, F9, I3)."""

from collections.abc import Iterable
from dataclasses import dataclass

from .crc import PRESET, absorb_flit
from .flit import RECEIVER_LIKENESS, RUN_MARKS, Header, likeness
from .packet import MAX_FLITS
from .tags import TagIdle


@dataclass(slots=True)
class Codeword:
    """A header, and the payload before it that it checks (C1)."""

    header: Header
    crc_is_right: bool
    good: bool  # F8: and its length is not reserved
    payload: tuple[int, ...]
    payload_header: Header | None
    salted: bool = False  # its CRC is not that of C2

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
        self.tagged = False
        """While set, only a mark can be good after a run, and a sound tag idle is passed over."""
        self.tag_idle: TagIdle | None = None
        """The latest flit, if it was a sound tag idle (I3)."""
        self.accept_salts([0])
        self._begin_codeword(None)

    def accept_salts(self, salts: Iterable[int]) -> None:
        """A CRC is right with any of these salts (I3). With none, the deframer stays lost (I5)."""
        # The CRC is linear, so each salt leaves a residue of its own in place of 0.
        self._residues = {absorb_flit(0, Header(crc=salt).pack()) for salt in salts}
        if not self._residues:
            self.framed = False
            self._begin_codeword(None)

    def step(self, flit: int) -> Codeword | None:
        """Take a flit, and return the codeword that it ends, if any."""
        self.likeness = likeness(flit)
        self.tag_idle = None
        if self.marks_in_a_row >= RUN_MARKS and not self._payload_left:
            codeword = self._take_after_run(flit)
        else:
            codeword = self._take(flit) if self.framed else None
        self.marks_in_a_row = self.marks_in_a_row + 1 if self.likeness >= RECEIVER_LIKENESS else 0
        if self.marks_in_a_row >= RUN_MARKS and self._residues:
            self.framed = True
        return codeword

    def _take_after_run(self, flit: int) -> Codeword | None:
        is_marklike = self.likeness >= RECEIVER_LIKENESS
        if not is_marklike and absorb_flit(PRESET, flit) == 0:
            self.tag_idle = TagIdle.of(Header.unpack(flit))
        if self.tagged and self.tag_idle:
            self._begin_codeword(None)
            return None
        return self._take(flit, is_marklike or not self.tagged) if self.framed else None

    def _begin_codeword(self, payload_header: Header | None) -> None:
        self._register = PRESET
        self._payload_header = payload_header
        self._payload_left = payload_header.length - 1 if payload_header else 0
        self._payload: list[int] = []

    def _take(self, flit: int, may_be_good: bool = True) -> Codeword | None:
        self._register = absorb_flit(self._register, flit)
        if self._payload_left:
            self._payload_left -= 1
            self._payload.append(flit)
            return None
        header = Header.unpack(flit)
        crc_is_right = self._register in self._residues
        good = self.framed = crc_is_right and header.length <= MAX_FLITS and may_be_good
        payload, salted = tuple(self._payload), self._register != 0
        codeword = Codeword(header, crc_is_right, good, payload, self._payload_header, salted)
        self._begin_codeword(header if good and header.length > 1 else None)
        return codeword
