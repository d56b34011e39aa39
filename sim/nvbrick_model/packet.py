"""A packet as its user sees it (F1)."""

from collections.abc import Iterable
from dataclasses import dataclass
from random import Random
from typing import Self

from .bits import FLIT_BITS, check_width, differing_bits, ones

TRANSACTION_BITS = 83
MAX_FLITS = 18


@dataclass(frozen=True, slots=True)
class Packet:
    """An 83-bit transaction field and 0 to 17 payload flits."""

    transaction: int
    payload: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        # A list would make equal packets compare unequal.
        object.__setattr__(self, "payload", tuple(self.payload))
        _check_flits(self.flits)
        check_width("transaction", self.transaction, TRANSACTION_BITS)
        for flit in self.payload:
            check_width("a payload flit", flit, FLIT_BITS)

    def __str__(self) -> str:
        return f"{self.flits}-flit packet {self.transaction:#x}"

    @property
    def flits(self) -> int:
        """The length on the wire, header included."""
        return 1 + len(self.payload)

    @property
    def beats(self) -> tuple[int, ...]:
        """The packet on a 128-bit stream: the transaction field, then the payload."""
        return (self.transaction, *self.payload)

    @classmethod
    def from_beats(cls, beats: Iterable[int]) -> Self:
        """The inverse of `beats`. Bits of the first beat above the transaction field are lost."""
        flits = tuple(beats)
        _check_flits(len(flits))
        return cls(flits[0] & ones(TRANSACTION_BITS), flits[1:])

    @classmethod
    def random(cls, rng: Random, flits: int) -> Self:
        _check_flits(flits)
        return cls.from_beats(rng.getrandbits(FLIT_BITS) for _ in range(flits))

    def difference(self, seen: "Packet") -> str:
        """Say where `seen` first differs from this packet."""
        for index, (ours, theirs) in enumerate(zip(self.beats, seen.beats, strict=False)):
            if ours != theirs:
                return f"{theirs:#x} for {ours:#x} in flit {index} ({differing_bits(ours, theirs)})"
        return f"{seen.flits} flits for {self.flits}"


def _check_flits(flits: int) -> None:
    if not 1 <= flits <= MAX_FLITS:
        raise ValueError(f"a packet has 1 to {MAX_FLITS} flits, not {flits}")
