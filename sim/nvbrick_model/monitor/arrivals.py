"""Undoing the cable in front of one end, to learn what reached it and what was damaged."""

from collections import deque
from collections.abc import Iterator
from itertools import islice

from ..bits import ones
from ..finder import Alignment, LaneFinder
from ..flit import Header
from ..scrambler import keystream
from ..training import frame_cycles
from .deadlines import Deadlines
from .decoder import SentFlit
from .report import NEVER, Report
from .training_rules import Stage, TrainingRules

_ACK_BITS = Header(ack=ones(7), nak=1).pack()


class Arrivals:
    """Knows what the far end sent, so it can tell damage from data."""

    far_sent: deque[SentFlit | None]

    def __init__(
        self, lanes: int, deadlines: Deadlines, training: TrainingRules, report: Report
    ) -> None:
        self._lanes = lanes
        self._frame_cycles = frame_cycles(lanes)
        self._deadlines = deadlines
        self._training = training
        self._report = report
        self._finder = LaneFinder(lanes)
        self._moved_at = NEVER  # when the lanes' alignment last changed
        self._intact_since = self._intact_at = NEVER  # the latest unbroken series of frames
        self._descrambler: tuple[Alignment, Iterator[int]] | None = None
        self._latency = 0
        self._start_is_intact = False

    def stop_descrambling(self) -> None:
        self._descrambler = None

    def step(self, word: int) -> int | None:
        """Take a received word, and return its flit if the end may be descrambling."""
        self._finder.take(word)
        stage = self._training.stage
        if stage != Stage.UP:  # T11
            self._follow_frames()
        if self._descrambler is None and stage >= Stage.READY:
            self._find_keystream()
        if self._descrambler is None:
            return None
        alignment, keys = self._descrambler
        return self._descramble(self._finder.flit(alignment), next(keys))

    def _descramble(self, scrambled: int, key: int) -> int:
        sent = self.far_sent[self._latency]
        if self._start_is_intact:
            self._follow_start(sent, scrambled)
        if sent and sent.scrambled != scrambled and self._training.stage == Stage.UP:
            self._count_hit(sent, sent.scrambled ^ scrambled)
        return scrambled ^ key

    def _follow_frames(self) -> None:
        finder = self._finder
        now = self._report.cycle
        alignment = finder.alignment
        for lane in finder.search():
            # T3 lets a receiver pick its lane, and remember SYNC on the others for any time.
            found_all = finder.lanes_with_sync == ones(self._lanes)
            if lane.message and lane.message.suits(self._lanes) and found_all:
                self._training.may_hear(lane.message)
        if finder.alignment is not alignment:
            self._moved_at = now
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
        return self._intact_at - self._intact_since >= self._deadlines.find_lanes

    def _find_keystream(self) -> None:
        """Recognise any flit that the far end sent, so as to miss no start that a receiver saw.

        Payload is no guide, because its sender can give it any value on the wire.
        """
        alignment = self._finder.alignment
        if alignment is None:
            return
        scrambled = self._finder.flit(alignment)
        for latency, sent in enumerate(self.far_sent):
            if sent and sent.scrambled == scrambled and sent.kind != "payload":
                self._descrambler = alignment, islice(keystream(), sent.index, None)
                self._latency = latency
                self._start_is_intact = sent.index == 0 and self._surely_looks_for_start()
                return

    def _surely_looks_for_start(self) -> bool:
        return (
            self._intact_at == self._report.cycle - 1
            and self._lanes_are_surely_found()
            and self._moved_at < self._training.locked_at
        )

    def _follow_start(self, sent: SentFlit | None, scrambled: int) -> None:
        if not sent or sent.scrambled != scrambled:
            self._start_is_intact = False
        elif sent.index == self._frame_cycles - 1:
            self._start_is_intact = False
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
