"""The things that NVLinks join, and the links themselves."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import total_ordering
from typing import Literal

from ..errors import ToolError

Kind = Literal["gpu", "cpu", "switch"]
PREFIXES: dict[Kind, str] = {"gpu": "GPU", "cpu": "CPU", "switch": "SW"}
_RANKS = {kind: rank for rank, kind in enumerate(PREFIXES)}
_SPELLINGS: dict[str, Kind] = {
    "": "gpu",
    "gpu": "gpu",
    "cpu": "cpu",
    "sw": "switch",
    "switch": "switch",
}


@total_ordering
@dataclass(frozen=True)
class Device:
    """GPUs sort first, then CPUs, then switches."""

    kind: Kind
    index: int

    def __str__(self) -> str:
        return f"{PREFIXES[self.kind]}{self.index}"

    def __lt__(self, other: "Device") -> bool:
        return (_RANKS[self.kind], self.index) < (_RANKS[other.kind], other.index)

    @staticmethod
    def parse(text: str) -> "Device":
        found = re.fullmatch(r"([a-z]*) ?([0-9]{1,6})", text.strip().lower())
        if not found or found[1] not in _SPELLINGS:
            raise ToolError(f"{text[:40]!r} is not a device, such as 3, gpu3, cpu0 or sw2")
        return Device(_SPELLINGS[found[1]], int(found[2]))


@dataclass(frozen=True)
class Link:
    """One NVLink, both ways."""

    number: int
    a: Device
    a_port: int
    b: Device
    b_port: int

    def port(self, end: Device) -> int:
        return self.a_port if end == self.a else self.b_port

    def other(self, end: Device) -> Device:
        return self.b if end == self.a else self.a

    def __str__(self) -> str:
        return f"link {self.number} ({self.a}-{self.b})"


Bundle = tuple[Device, Device, int]
"""Two devices, and how many links join them."""


def connect(bundles: Iterable[Bundle]) -> tuple[Link, ...]:
    """Numbers the links, and each device's ports, in the order given."""
    links: list[Link] = []
    used: Counter[Device] = Counter()
    for a, b, count in bundles:
        for _ in range(count):
            links.append(Link(len(links), a, used[a], b, used[b]))
            used.update((a, b))
    return tuple(links)
