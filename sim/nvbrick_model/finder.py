"""Finding the lanes: each one's bit offset and polarity, their skew and their order (L4, T3).

Received words are kept unstriped, where one bit time is L bits on every lane. One shift then moves
all lanes at once, and a deskewed word is already a flit.
"""

from collections import deque
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from .bits import FLIT_BITS, FLIT_MASK, ones, repeat
from .lanes import lane_width, unstripe
from .training import FRAME_BITS, SYMBOL_BITS, SYNC, LaneFrame

MAX_SKEW = FRAME_BITS // 2 - 1  # L5: with more, the slowest lane could not be told from the fastest

# Where SYNC's neighbouring bits differ, which is the same in both polarities.
_SYNC_EDGES = [(SYNC ^ SYNC >> 1) >> bit & 1 for bit in range(SYMBOL_BITS - 1)]


class _Place(NamedTuple):
    boundary: int  # the bit time, modulo a frame, at which a lane's frames begin and end
    inverted: bool


@dataclass(frozen=True)
class Alignment:
    """How to undo the cable."""

    skew: int
    slowest_lane: int
    taps: tuple[tuple[int, int], ...]  # a shift of the history, and the flit bits that it gives
    inverted_bits: int


class LaneFinder:
    """Call `take` once a cycle, and then `search` in each cycle in which frames may arrive."""

    def __init__(self, lanes: int) -> None:
        self.alignment: Alignment | None = None
        self.reversed = False
        self.lanes_with_sync = 0
        """A mask of the lanes that have ever shown SYNC, if only by chance."""
        self.frame: list[LaneFrame] | None = None
        """All lanes' frames, in the cycle in which the slowest one's arrives."""
        self._lanes = lanes
        self._width = lane_width(lanes)
        self._history = 0  # newest bits highest
        self._history_bits = (FRAME_BITS + FLIT_BITS) * lanes
        self._one_lane = repeat(1, FRAME_BITS, lanes)
        self._now = 0  # in bit times
        self._places: dict[int, _Place] = {}
        self._candidates: deque[tuple[int, int, bool]] = deque()  # frame's end, lane, inverted
        self._latest: dict[int, LaneFrame] = {}

    @property
    def polarity(self) -> int:
        """Bit i is set if receiving lane i is inverted."""
        return sum(place.inverted << lane for lane, place in self._places.items())

    def take(self, word: int) -> None:
        newest = unstripe(word, self._lanes) << self._history_bits - FLIT_BITS
        self._history = self._history >> FLIT_BITS | newest
        self._now += self._width

    def flit(self, alignment: Alignment) -> int:
        """The flit, still scrambled, whose last bit came with the latest word."""
        history = self._history
        flit = 0
        for shift, mask in alignment.taps:
            flit |= history >> shift & mask
        return flit ^ alignment.inverted_bits

    def search(self) -> list[LaneFrame]:
        """Follow SYNC on every lane, and return the lanes' frames that the latest word ended."""
        self._spot_syncs()
        self._confirm_candidates()
        ended = {}
        for lane, place in self._places.items():
            age = (self._now - place.boundary) % FRAME_BITS
            if age < self._width:
                ended[lane] = self._latest[lane] = self._read(lane, age, place.inverted)
                self._note_order(lane, ended[lane])
        complete = self.alignment is not None and self.alignment.slowest_lane in ended
        self.frame = list(self._latest.values()) if complete else None
        return list(ended.values())

    def _spot_syncs(self) -> None:
        """Try every position on every lane at once."""
        lanes = self._lanes
        span = self._width + SYMBOL_BITS - 1
        window = self._history >> self._history_bits - span * lanes
        edges = window ^ window >> lanes
        matches = FLIT_MASK
        for edge in _SYNC_EDGES:
            matches &= edges if edge else ~edges
            if not matches:
                return
            edges >>= lanes
        while matches:
            position = (matches & -matches).bit_length() - 1
            matches ^= 1 << position
            offset, lane = divmod(position, lanes)
            begin = self._now - span + offset
            inverted = window >> position & 1 != SYNC & 1
            self.lanes_with_sync |= 1 << lane
            if self._places.get(lane) != (begin % FRAME_BITS, inverted):
                self._candidates.append((begin + FRAME_BITS, lane, inverted))

    def _confirm_candidates(self) -> None:
        """Move a lane only for a SYNC with a frame behind it, since noise holds SYNCs too."""
        while self._candidates and self._candidates[0][0] <= self._now:
            end, lane, inverted = self._candidates.popleft()
            age = self._now - end
            if age < self._width and self._read(lane, age, inverted).recognisable:
                self._places[lane] = _Place(end % FRAME_BITS, inverted)
                self.alignment = self._align()

    def _read(self, lane: int, age: int, inverted: bool) -> LaneFrame:
        """The frame that ended `age` bit times ago."""
        begin = self._history_bits - (age + FRAME_BITS) * self._lanes
        bits = _gather(self._history >> begin + lane & self._one_lane, self._lanes)
        return LaneFrame.read(bits ^ ones(FRAME_BITS) if inverted else bits)

    def _note_order(self, lane: int, frame: LaneFrame) -> None:
        message = frame.message
        if message and message.suits(self._lanes) and self.reversed != (message.lane != lane):
            self.reversed = not self.reversed
            self.alignment = self._align()

    def _align(self) -> Alignment | None:
        if len(self._places) < self._lanes:
            return None
        places = [self._places[lane] for lane in range(self._lanes)]
        for slowest_lane, slowest in enumerate(places):
            leads = [(slowest.boundary - place.boundary) % FRAME_BITS for place in places]
            if max(leads) <= MAX_SKEW:
                return self._align_to(slowest_lane, leads)
        return None

    def _align_to(self, slowest_lane: int, leads: list[int]) -> Alignment:
        age = -self._places[slowest_lane].boundary % self._width
        taps = []
        inverted_bits = 0
        for lane, lead in enumerate(leads):
            source = self._lanes - 1 - lane if self.reversed else lane
            begin = self._history_bits - (age + lead + self._width) * self._lanes
            mask = (self._one_lane & FLIT_MASK) << source
            taps.append((begin + lane - source, mask))
            inverted_bits |= mask if self._places[lane].inverted else 0
        return Alignment(max(leads), slowest_lane, tuple(taps), inverted_bits)


@lru_cache(maxsize=256)
def _gather(spread: int, stride: int) -> int:
    """Bits 0, `stride`, 2 * `stride` and so on, side by side."""
    return int(f"{spread:0{FRAME_BITS * stride}b}"[stride - 1 :: stride], 2)
