"""Flits made by hand, which go down the cable in place of the partner's."""

from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import reduce
from typing import Any

from nvbrick_model import Header, Packet, TagIdle
from nvbrick_model.bits import FLIT_BITS
from nvbrick_model.crc import CRC_BITS, PRESET, absorb_flit
from nvbrick_model.flit import MARK, NUMBERS, RUN_MARKS
from nvbrick_model.tags import salt_of

from .rig import Rig

CRC_SHIFT = FLIT_BITS - CRC_BITS


def hook(rig: Rig, name: str, function: Any) -> None:
    """Gives the partner one of its `alter_` methods, or with None takes it back."""
    vars(rig.partner).pop(name, None)
    if function:
        setattr(rig.partner, name, function)


async def in_slot(rig: Rig, slot: int, act: Callable[[], None]) -> None:
    """Acts between two of the partner's flits, at this place in a word of the design's."""

    def watch(word: int) -> int:
        if rig.slot == slot % rig.pace:
            hook(rig, "alter_word", None)
            act()
        return word

    if rig.pace == 1:
        act()
    else:
        hook(rig, "alter_word", watch)
        await rig.happens(lambda: "alter_word" not in vars(rig.partner), rig.patience)


class Forger:
    """Sends good idles when it has nothing else. The partner goes on hearing the design.

    `probe` is the packet that the design expects next. The partner holds it as sent, so its fate
    tells what the design made of the flits before it.
    """

    def __init__(self, rig: Rig, probe: Packet) -> None:
        self.probe, self._rig = probe, rig
        self._salt = salt_of(rig.partner.tag or 0)
        self._queue: deque[int] = deque()
        self._true: Header | None = None
        self._first: Header | None = None
        self._taken = False
        self._waits_for_slot: int | None = None
        self.nak = 0
        """XORed into `nak`."""
        self.ack: int | None = None
        """In place of the true one."""

    @property
    def true_ack(self) -> int:
        assert self._true
        return self._true.ack

    def header(self, after: Iterable[int] = (), *, salted: bool = True, **fields: Any) -> int:
        """An idle but for `fields`, whose `number` is relative. It follows the payload `after`."""
        assert self._first
        number = (self._first.number + self._taken + fields.pop("number", 0)) % NUMBERS
        ack = self.true_ack if self.ack is None else self.ack
        header = replace(Header(number=number, ack=ack, nak=self._first.nak ^ self.nak), **fields)
        return header.seal(reduce(absorb_flit, after, PRESET), self._salt if salted else 0)

    def bad_header(self) -> int:
        return self.header() ^ 1 << CRC_SHIFT

    def marks(self, count: int = RUN_MARKS, **fields: Any) -> list[int]:
        return [self.header(transaction=MARK, **fields)] * count

    def tag_idle(self) -> TagIdle:
        partner = self._rig.partner
        return TagIdle(partner.tag or 0, salt_of(partner.partner_tag or 0), echoes=1)

    def closing(self, **fields: Any) -> int:
        """What ends a run."""
        field = self.tag_idle().pack() if self._rig.partner.tagged else 0
        return self.header(salted=False, **{"transaction": field, **fields})

    def run(self, **fields: Any) -> list[int]:
        return [*self.marks(**fields), self.closing(**fields)]

    def packet(self, **fields: Any) -> list[int]:
        """The probe, and the idle that checks it."""
        probe = self.probe
        header = self.header(**{"transaction": probe.transaction, "length": probe.flits, **fields})
        return [header, *probe.payload, self.header(probe.payload)]

    async def play(self, *flits: int, slot: int | None = None) -> None:
        """Idles come first, until the flits begin in this slot of a word, or in a random one."""
        rig = self._rig
        if rig.pace > 1:
            self._waits_for_slot = rig.rng.randrange(rig.pace) if slot is None else slot
        self._queue += flits
        await rig.happens(lambda: not self._queue, 2 * (len(self._queue) + rig.pace))

    async def refused(self) -> None:
        """The probe must not have been accepted."""
        rig = self._rig
        if await rig.happens(self._was_accepted, rig.answer):
            rig.fail("R2", "no ack for the packet", "the design accept it")

    async def accepted(self) -> None:
        rig = self._rig
        if not await rig.happens(self._was_accepted, rig.patience // 8):
            rig.fail("R2", "an ack for the packet", "none")
        self._taken = True

    def _was_accepted(self) -> bool:
        return not self._rig.partner.pending or not self._rig.inbound.outstanding

    async def _partner_idles(self) -> None:
        """No run is then under way, so a change of hands damages nothing."""
        await self._rig.happens(lambda: self._true and self._true.is_idle, self._rig.patience)

    def _see(self, header: Header) -> Header:
        self._true = header
        self._first = self._first or header
        return header

    def _next_flit(self, _: int) -> int:
        if self._waits_for_slot not in (None, self._rig.slot):
            return self.header()
        self._waits_for_slot = None
        return self._queue.popleft() if self._queue else self.header()


@asynccontextmanager
async def forging(rig: Rig, flits: int = 1) -> AsyncIterator[Forger]:
    """Takes over a quiet link. Afterwards a true run brings back the probe, of about `flits`."""
    forger = Forger(rig, *rig.packets(1, [flits]))
    hook(rig, "alter_header", forger._see)
    await rig.wait(2 * rig.pace)
    await forger._partner_idles()
    hook(rig, "alter_flit", forger._next_flit)
    rig.send(inbound=[forger.probe])
    await rig.wait(2 * rig.pace)
    yield forger
    await forger._partner_idles()
    rig.partner.send_run()
    hook(rig, "alter_header", None)
    hook(rig, "alter_flit", None)
    await rig.wait(RUN_MARKS + 2)
    await rig.drain(quiet=0)
