"""Training frames and their message (T1, T2)."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache

from .bits import FLIT_BITS, check_width, ones, pack_fields, repeat, unpack_fields
from .lanes import LANE_COUNTS, lane_width

VERSION = 1
FRAME_BITS = 512
SYMBOL_BITS = 16
SYNC = 0x18DD
FILL = 0x5555
WINDOW_UNIT = 16
MIN_WINDOW_UNITS = 2

_MESSAGE_BITS = 32
_CODED_BITS = 2 * _MESSAGE_BITS
_COPIES = 4
_ROW_BITS = FRAME_BITS // _COPIES  # SYNC or FILL, a copy of the message, and three FILLs
_ROW_TAIL = repeat(FILL, 3, SYMBOL_BITS)
_EVEN_BITS = repeat(1, FLIT_BITS // 2, 2)
_FIRST_SYMBOLS = {lanes: repeat(1, lanes, lane_width(lanes)) for lanes in LANE_COUNTS}
_FIELDS = {
    "version": 4,
    "lanes": 4,
    "lane": 4,
    "phase": 2,
    "epoch": 2,
    "window": 8,
    "skip": 1,
    "identify": 1,
    "reach": 2,
    "pace": 2,
    "reserved": 2,
}


class Phase(IntEnum):
    SEEKING = 0
    LOCKED = 1
    READY = 2


class Epoch(IntEnum):
    NEW = 0
    PAIRED = 1
    RUNNING = 2


@dataclass(frozen=True, slots=True)
class Message:
    """The fields of a training message as they are sent.

    So `window` is in units of 16 flits, `reach` is 0 to 3 for a reach of 1, 2, 4 or 8, and `pace`
    is 0 to 2 for a pace of 1, 2 or 4.
    """

    version: int = VERSION
    lanes: int = 8
    lane: int = 0
    phase: int = Phase.SEEKING
    epoch: int = Epoch.NEW
    window: int = 24
    skip: int = 0
    identify: int = 0
    reserved: int = 0
    reach: int = 0
    pace: int = 0

    @property
    def state(self) -> str:
        """Such as "LOCKED, epoch PAIRED"."""
        phase, epoch = (*Phase.__members__, "3")[self.phase], (*Epoch.__members__, "3")[self.epoch]
        return f"{phase}, epoch {epoch}"

    def pack(self) -> int:
        return pack_fields(self, _FIELDS)

    @staticmethod
    def unpack(bits: int) -> "Message":
        check_width("a message", bits, _MESSAGE_BITS)
        return Message(**dict(zip(_FIELDS, unpack_fields(bits, _FIELDS), strict=True)))

    def suits(self, lanes: int) -> bool:
        """Whether an end with this many lanes may act on the message (T3)."""
        return self.version == VERSION and self.lanes == lanes


def frame_cycles(lanes: int) -> int:
    return FRAME_BITS // lane_width(lanes)


def lane_frame(message: Message) -> int:
    """The 512 bits of one lane's frame."""
    packed = message.pack()
    coded = sum((0b01 if packed >> bit & 1 else 0b10) << 2 * bit for bit in range(_MESSAGE_BITS))
    row = FILL | (coded | _ROW_TAIL << _CODED_BITS) << SYMBOL_BITS
    return repeat(row, _COPIES, _ROW_BITS) ^ FILL ^ SYNC


def frame_words(message: Message, lanes: int) -> list[int]:
    """The words of one frame. Each lane carries `message` with its own number in `lane`."""
    return list(_frame_words(message, lanes))


@lru_cache(maxsize=64)
def _frame_words(message: Message, lanes: int) -> tuple[int, ...]:
    width = lane_width(lanes)
    frames = [lane_frame(replace(message, lane=lane)) for lane in range(lanes)]
    return tuple(
        sum((frame >> offset & ones(width)) << lane * width for lane, frame in enumerate(frames))
        for offset in range(0, FRAME_BITS, width)
    )


def is_well_coded(value: int, bits: int) -> bool:
    """Whether each odd bit is the complement of the one before, as in every symbol but SYNC."""
    even_bits = _EVEN_BITS & ones(bits)
    return (value ^ value >> 1) & even_bits == even_bits


def begins_frame(word: int, lanes: int) -> bool:
    """Whether a word has SYNC at the beginning of every lane, and is well coded after that."""
    each_lane = _FIRST_SYMBOLS[lanes]
    return word & ones(SYMBOL_BITS) * each_lane == SYNC * each_lane and is_well_coded(
        word ^ (SYNC ^ FILL) * each_lane, FLIT_BITS
    )


@dataclass(frozen=True, slots=True)
class LaneFrame:
    """What one lane held in the place of a frame."""

    message: Message | None  # if the four copies are well coded and equal (T3)
    has_sync: bool
    recognisable: bool  # at least one copy is well coded and has its FILLs after it
    intact: bool  # not one bit is wrong

    @staticmethod
    @lru_cache(maxsize=256)
    def read(bits: int) -> "LaneFrame":
        rows = [
            bits >> offset + SYMBOL_BITS & ones(_ROW_BITS - SYMBOL_BITS)
            for offset in range(0, FRAME_BITS, _ROW_BITS)
        ]
        copy, *other_copies = {row & ones(_CODED_BITS) for row in rows}
        message = None
        if not other_copies and is_well_coded(copy, _CODED_BITS):
            packed = sum((copy >> 2 * bit & 1) << bit for bit in range(_MESSAGE_BITS))
            message = Message.unpack(packed)
        return LaneFrame(
            message,
            has_sync=bits & ones(SYMBOL_BITS) == SYNC,
            recognisable=any(
                row >> _CODED_BITS == _ROW_TAIL and is_well_coded(row, _CODED_BITS) for row in rows
            ),
            intact=message is not None and bits == lane_frame(message),
        )
