"""Undoing the cable in front of one end, to learn what reached it and what was damaged."""

from collections import deque
from collections.abc import Iterator
from itertools import islice

from ..bits import FLIT_BITS, ones
from ..finder import Alignment, LaneFinder
from ..flit import MARK, Header
from ..packet import TRANSACTION_BITS
from ..scrambler import is_keystream, keystream
from ..training import frame_cycles
from .decoder import SentFlit
from .report import NEVER, Report
from .training_rules import Stage, TrainingRules

_ACK_BITS = Header(ack=ones(7), nak=1).pack()
_START_TOLERANCE = FLIT_BITS // 4  # wrong bits in a flit; anything but a start has about half wrong
_KEPT_ALIGNMENTS = 20  # each lane that moves gives one, and so does their order


class Arrivals:
    """Where it knows what the far end sent, it can tell damage from data."""

    def __init__(self, lanes: int, training: TrainingRules, report: Report) -> None:
        self.far_sent: deque[SentFlit | None] = deque()
        self._lanes = lanes
        self._frame_cycles = frame_cycles(lanes)
        self._training = training
        self._report = report
        self._finder = LaneFinder(lanes)
        self._moved_at = NEVER  # when the lanes' alignment last changed
        self._lacked_sync_at = NEVER
        self._intact_since = self._intact_at = NEVER  # the latest unbroken series of frames
        # A receiver may keep an alignment that a moved cable has since upset.
        self._alignments: deque[Alignment] = deque(maxlen=_KEPT_ALIGNMENTS)
        self._start = list(islice(keystream(), self._frame_cycles))
        self._latency: int | None = None  # None if the flits are not the far end's
        self._zeros_to_come = 0  # of a start that is intact so far
        self.stop_descrambling()

    def stop_descrambling(self) -> None:
        self._descrambler: tuple[Alignment, Iterator[int]] | None = None
        self._key: int | None = None
        self.starts = 0
        """How many keystreams have been found since the restart."""
        self.may_be_out_of_step = False
        """The end may still have been searching for a lane when the start came (T9)."""

    def step(self, word: int) -> int | None:
        """Take a received word, and return its flit if the end may be descrambling."""
        self._finder.take(word)
        stage = self._training.stage
        if self._descrambler:
            self._key = next(self._descrambler[1])
        if stage != Stage.UP:  # T11
            self._follow_frames()
            if stage >= Stage.LOCKED and self._may_be_start():
                self._training.may_see_start()
            if stage >= Stage.READY:
                if self._descrambler is None:
                    self.may_be_out_of_step = self._may_lack_a_lane()
                self._find_start()
        if self._descrambler is None and stage >= Stage.READY:
            self._find_keystream()
        if self._descrambler is None or self._key is None:
            return None
        scrambled = self._finder.flit(self._descrambler[0])
        if self._zeros_to_come:
            self._follow_start(scrambled ^ self._key)
        if self._latency is not None and stage == Stage.UP:
            sent = self.far_sent[self._latency]
            if sent and sent.scrambled != scrambled:
                self._count_hit(sent, sent.scrambled ^ scrambled)
        return scrambled ^ self._key

    def _follow_frames(self) -> None:
        finder = self._finder
        now = self._report.cycle
        alignment = finder.alignment
        for lane in finder.search():
            if not lane.has_sync:
                self._lacked_sync_at = now
            # T3 lets a receiver pick its lane, and remember SYNC on the others for any time.
            found_all = finder.lanes_with_sync == ones(self._lanes)
            if lane.message and lane.message.suits(self._lanes) and found_all:
                self._training.may_hear(lane.message)
        if finder.alignment is not alignment:
            self._moved_at = now
            if finder.alignment:
                self._alignments.appendleft(finder.alignment)
        if not finder.frame or not all(lane.intact for lane in finder.frame):
            return
        if self._moved_at > self._intact_at and finder.alignment:
            order = "reversed" if finder.reversed else "in order"
            found = f"{order}, polarity 0x{finder.polarity:02X}, skew {finder.alignment.skew} bits"
            self._report.event("lanes", found)
        if now - self._intact_at != self._frame_cycles:
            self._intact_since = now
        self._intact_at = now
        message = finder.frame[0].message
        if message and message.suits(self._lanes) and self._lanes_are_surely_found():
            self._training.surely_hear(message)

    def _lanes_are_surely_found(self) -> bool:
        return self._intact_at - self._intact_since >= self._report.deadlines.find_lanes

    def _may_lack_a_lane(self) -> bool:
        """An end that locks has all its lanes. It may take `find_lanes` to regain one."""
        had_all_at = self._training.locked_at - self._report.deadlines.phase
        upset_at = max(self._moved_at, self._lacked_sync_at)
        return (
            had_all_at < upset_at
            and self._report.cycle < upset_at + self._report.deadlines.find_lanes
        )

    def _may_be_start(self) -> bool:
        """Whether a start arrives, which a moved cable may bring from an unwatched end."""
        if self._finder.alignment is None:
            return False
        scrambled = self._finder.flit(self._finder.alignment)
        return any((scrambled ^ key).bit_count() <= _START_TOLERANCE for key in self._start)

    def _find_start(self) -> None:
        """A start outranks any keystream found so far, which may have been a stranger's."""
        for alignment in self._alignments:
            scrambled = self._finder.flit(alignment)
            if scrambled in self._start and scrambled != self._key:
                self._training.may_see_start()
                self._begin_descrambling(alignment, scrambled)
                return

    def _find_keystream(self) -> None:
        """Recognise any flit whose key can be told, so as to miss no start that a receiver saw.

        Zeros, idles and marks have a known transaction field, which lays the keystream bare.
        Payload is no guide, because its sender can give it any value on the wire.
        """
        alignment = self._finder.alignment
        if alignment is None:
            return
        scrambled = self._finder.flit(alignment)
        for sent in filter(None, self.far_sent):
            if sent.scrambled == scrambled and sent.kind != "payload":
                self._begin_descrambling(alignment, sent.key)
                return
        for key in (scrambled, scrambled ^ MARK):
            if is_keystream(key, TRANSACTION_BITS):
                self._begin_descrambling(alignment, key)
                return

    def _begin_descrambling(self, alignment: Alignment, seed: int) -> None:
        keys = keystream(seed)
        self._key = key = next(keys)
        self._descrambler = alignment, keys
        self.starts += 1
        latencies = (age for age, sent in enumerate(self.far_sent) if sent and sent.key == key)
        self._latency = next(latencies, None)
        is_start = key == self._start[0] and self._surely_looks_for_start()
        self._zeros_to_come = self._frame_cycles if is_start and self.starts == 1 else 0

    def _surely_looks_for_start(self) -> bool:
        return (
            self._intact_at == self._report.cycle - 1
            and self._lanes_are_surely_found()
            and self._moved_at < self._training.locked_at
        )

    def _follow_start(self, flit: int) -> None:
        self._zeros_to_come = 0 if flit else self._zeros_to_come - 1
        if not flit and not self._zeros_to_come:
            self._training.surely_see_start()

    def _count_hit(self, sent: SentFlit, errors: int) -> None:
        if sent.kind == "zero":
            return
        hits = self._report.statistics.hits
        hits[sent.kind] += 1
        if sent.kind != "payload" and errors & _ACK_BITS:
            hits["ack"] += 1
        if sent.replayed:
            hits["replay"] += 1
