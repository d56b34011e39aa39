"""What stands on a machine's ports: memories, managers with their bursts, and copiers."""

import ctypes
from collections.abc import Sequence
from enum import IntEnum
from typing import Self

from .engine import load_engine
from .shared import BurstState, CopierState, CopyState, JobState, ManagerState, StoreState

BEAT_BYTES = 16
PAGE_BYTES = 4096
ALL_STROBES = 0xFFFF


class BurstKind(IntEnum):
    FIXED = 0
    INCR = 1
    WRAP = 2


class Store(StoreState):
    """A sparse memory, which begins as zeros and has an exclusive monitor. `write` is local."""

    handle: ctypes.c_void_p

    def read(self, address: int, length: int) -> bytes:
        buffer = ctypes.create_string_buffer(length)
        self._copy(address, buffer, length, into_store=False)
        return buffer.raw

    def write(self, address: int, data: bytes) -> None:
        self._copy(address, data, len(data), into_store=True)

    def _copy(self, address: int, buffer: object, length: int, *, into_store: bool) -> None:
        span = ctypes.c_uint64(address), buffer, ctypes.c_uint64(length)
        load_engine().store_copy(self.handle, *span, ctypes.c_bool(into_store))


class Burst(BurstState):
    """One AXI burst. `job` says when it is done, and with what worst status."""

    _lanes: ctypes.Array[ctypes.c_char]
    _strobes: ctypes.Array[ctypes.c_uint16]

    @classmethod
    def of(
        cls,
        address: int,
        beats: int,
        data: bytes | None = None,
        strobes: Sequence[int] | None = None,
        *,
        size: int = 4,
        kind: int = BurstKind.INCR,
        id: int = 0,
        atop: int = 0,
        after: JobState | None = None,
    ) -> Self:
        """A write if it has `data`: 16 bytes for each beat. It waits for the job `after`."""
        burst = cls(
            write=data is not None,
            address=address,
            beats=beats,
            size=size,
            kind=kind,
            id=id,
            atop=atop,
        )
        burst._lanes = ctypes.create_string_buffer(data or b"", beats * BEAT_BYTES)
        burst._strobes = (ctypes.c_uint16 * beats)(*(strobes or [ALL_STROBES] * beats))
        burst.data, burst.strobes = ctypes.addressof(burst._lanes), ctypes.addressof(burst._strobes)
        burst.job.after = ctypes.addressof(after) if after else 0
        return burst

    @property
    def lanes(self) -> bytes:
        """The whole of each beat: as written, or as read."""
        return self._lanes.raw


class Manager(ManagerState):
    """Issues its writes in order, and its reads in order, but a read may pass a write."""

    handle: ctypes.c_void_p
    bursts: list[Burst]

    def submit(self, burst: Burst) -> Burst:
        self.bursts.append(burst)
        load_engine().manager_submit(self.handle, ctypes.byref(burst))
        return burst

    def write(self, address: int, data: bytes, burst_bytes: int = PAGE_BYTES) -> list[Burst]:
        """In whole beats and aligned bursts, all on ID 0."""
        parts = ((at, data[at : at + burst_bytes]) for at in range(0, len(data), burst_bytes))
        return [
            self.submit(Burst.of(address + at, len(part) // BEAT_BYTES, part)) for at, part in parts
        ]

    def read(self, address: int, length: int, burst_bytes: int = PAGE_BYTES) -> list[Burst]:
        return [
            self.submit(Burst.of(address + at, min(burst_bytes, length - at) // BEAT_BYTES))
            for at in range(0, length, burst_bytes)
        ]


class Copier(CopierState):
    """Hands copies to a node's copy engine, in order."""

    handle: ctypes.c_void_p
    copies: list[CopyState]

    def copy(
        self, source: int, destination: int, length: int, after: JobState | None = None
    ) -> JobState:
        copy = CopyState(source=source, destination=destination, length=length)
        copy.job.after = ctypes.addressof(after) if after else 0
        self.copies.append(copy)
        load_engine().copier_submit(self.handle, ctypes.byref(copy))
        job: JobState = copy.job
        return job
