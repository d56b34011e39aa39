"""An end from its restart until it is up (T4 to T12), and its epoch state (E1 to E5, I6)."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice

from ..bits import FLIT_BITS
from ..finder import LaneFinder
from ..lanes import stripe
from ..pace import pace_of
from ..reach import least_reach, longest_round_trip, reach_of
from ..scrambler import keystream
from ..training import Epoch, Message, Phase, frame_cycles, frame_words

SILENT_CYCLES = 4  # T4: at most 64 after a reset
DEAF_CYCLES = 1032  # T4: 1,000 at reach 1, with any registers that a bench puts around the end
TIMEOUT = 550  # T10: 512 to 600
START_TOLERANCE = 1 / 8  # T9: the share of wrong bits; anything but a start has about half wrong


class Trainer:
    def __init__(
        self,
        lanes: int,
        max_skew: int,
        max_cable: int,
        pace: int,
        compose: Callable[[Phase, Epoch], Message],
        on_peer_reset: Callable[[], None],
        on_stranger: Callable[[], None] | None,
    ) -> None:
        """`on_stranger` is None for an end that does not set `identify`."""
        self.epoch = Epoch.NEW
        self.far = Message(lanes=lanes)
        """The latest message heard."""
        self.mismatch: Message | None = None
        self.reach = least_reach(max_cable)
        self.round_trip = 0
        """Cycles from the first READY frame to the latest far start, which answered it (T12)."""
        self.cable_too_long = False
        self.start_delay = 0
        self._max_cable = max_cable
        self._pace = pace
        self._lanes = lanes
        self._max_skew = max_skew
        self._compose = compose
        self._on_peer_reset = on_peer_reset
        self._on_stranger = on_stranger
        self._finder = LaneFinder(lanes)
        self._frame_cycles = frame_cycles(lanes)
        self._start = list(islice(keystream(), self._frame_cycles))
        self._recent_flits: deque[int] = deque(maxlen=self._frame_cycles)
        self.restart()

    def restart(self) -> None:
        self._has_shown_ready = False
        self._since_ready = 0
        self._phase = Phase.SEEKING
        self._phase_sent = Phase.SEEKING
        self._may_start = False
        self._start_put_off = 0
        self._words: deque[int] = deque()
        self._age = 0
        self._quiet = 0
        self._zeros_sent = 0
        self._tx_keys: Iterator[int] | None = None
        self._rx_keys: Iterator[int] | None = None

    def fall_silent(self) -> None:
        """Send zeros before the first frame, as only a reset should (T4)."""
        self._words = deque([0] * SILENT_CYCLES)

    @property
    def link_reach(self) -> int:
        """L5."""
        return min(self.reach, reach_of(self.far))

    @property
    def up(self) -> bool:
        return self._rx_keys is not None and self._zeros_sent >= self._frame_cycles

    @property
    def lane_reversed(self) -> bool:
        return self._finder.reversed

    @property
    def lane_polarity(self) -> int:
        return self._finder.polarity

    def training_word(self) -> int:
        """The word to send while not up."""
        self._start_put_off += self._may_start
        if not self._words and self._tx_keys is None:
            self._begin_frame_or_start()
        if self._words:
            return self._words.popleft()
        self._zeros_sent += 1
        return self.encode(0)

    def encode(self, flit: int) -> int:
        assert self._tx_keys is not None, "only a started end sends flits"
        return stripe(flit ^ next(self._tx_keys), self._lanes)

    def decode(self, word: int) -> int | None:
        """Take a received word, and return its flit once the far end has started."""
        finder = self._finder
        finder.take(word)
        if self._rx_keys is not None and finder.alignment:
            return finder.flit(finder.alignment) ^ next(self._rx_keys)
        self._age += 1
        self._quiet += 1
        self._since_ready += self._has_shown_ready
        self._listen()
        if self._phase != Phase.SEEKING and self._quiet > TIMEOUT:
            self.restart()
        return None

    def _begin_frame_or_start(self) -> None:
        is_due = self._may_start and self._start_put_off > self.start_delay
        if is_due and self._phase_sent == Phase.READY:
            self._tx_keys = keystream()
            return
        self._phase_sent = Phase(min(self._phase, self._phase_sent + 1))  # T7: skip no phase
        message = self._compose(self._phase_sent, self.epoch)
        self._has_shown_ready |= message.phase == Phase.READY  # a hook may have held it back
        self._words.extend(frame_words(message, self._lanes))

    def _listen(self) -> None:
        finder = self._finder
        for lane in finder.search():
            if lane.message and lane.has_sync:
                self.mismatch = None if lane.message.suits(self._lanes) else lane.message
        if not finder.alignment or finder.alignment.skew > self._max_skew:
            return
        self._recent_flits.append(finder.flit(finder.alignment))
        if not finder.frame or self._age <= DEAF_CYCLES * self.reach:
            return
        if self._phase == Phase.READY and self._holds_start():
            self._rx_keys = islice(keystream(), self._frame_cycles, None)
            self._may_start = True
            self._quiet = 0
            self.round_trip = self._since_ready
            longest = longest_round_trip(
                self._max_cable, self.link_reach, self._pace, pace_of(self.far)
            )
            self.cable_too_long = self.round_trip > longest
        elif all(lane.has_sync for lane in finder.frame):
            for lane in finder.frame:
                if lane.message and lane.message.suits(self._lanes):
                    self._hear(lane.message)
                    break

    def _holds_start(self) -> bool:
        pairs = zip(self._recent_flits, self._start, strict=False)
        wrong_bits = sum((flit ^ key).bit_count() for flit, key in pairs)
        return wrong_bits <= START_TOLERANCE * FLIT_BITS * self._frame_cycles

    def _hear(self, message: Message) -> None:
        self._quiet = 0
        # No frame changes `identify` while the end stays RUNNING, so the last one will do for I6.
        changed = message.identify != self.far.identify and message.epoch != Epoch.NEW
        self.far = message
        if changed and self.epoch == Epoch.RUNNING and self._on_stranger:
            self._on_stranger()
            return
        if self.epoch == Epoch.NEW:  # E2
            if message.epoch == Epoch.RUNNING:
                return
            self.epoch = Epoch.PAIRED
        elif self.epoch == Epoch.RUNNING and message.epoch == Epoch.NEW:  # E5
            self.epoch = Epoch.PAIRED
            self._on_peer_reset()

        if self._phase == Phase.SEEKING:  # T5
            self._phase = Phase.LOCKED
        elif self._phase == Phase.LOCKED:  # T6
            if message.phase in (Phase.LOCKED, Phase.READY):
                self._phase = Phase.READY
        elif message.phase == Phase.READY:  # T8
            self._may_start = True
        elif message.phase == Phase.SEEKING:  # T10
            self.restart()
