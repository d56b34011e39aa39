"""Decoding what one end sends, which no cable has touched (L2, L3, T1, C2, I3)."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Protocol

from ..bits import FLIT_BITS, differing_bits, ones
from ..crc import PRESET, absorb_flit
from ..deframer import Codeword, Deframer
from ..flit import RUN_MARKS, SENDER_LIKENESS, Header
from ..lanes import lane_width, stripe, unstripe
from ..packet import MAX_FLITS
from ..scrambler import keystream
from ..serdes import CutWord
from ..tags import SALT_BITS, TagIdle
from ..training import LaneFrame, Message, Phase, begins_frame, frame_cycles, is_well_coded
from .report import Report


class Listener(Protocol):
    def on_restart(self) -> None: ...
    def on_frame(self, messages: list[Message], began: int) -> None: ...
    def on_start(self) -> None: ...
    def on_zero(self) -> None: ...
    def on_codeword(self, codeword: Codeword, tag_idle: TagIdle | None) -> bool:
        """Take a good codeword, and say whether its header begins a replayed packet."""


@dataclass(slots=True)
class SentFlit:
    scrambled: int
    key: int
    kind: str = "zero"  # or a key of `Statistics.hits`
    replayed: bool = False


class Decoder:
    def __init__(self, lanes: int, cable: int, listener: Listener, report: Report) -> None:
        self.sent: deque[SentFlit | None] = deque()
        """The flits that may still be in the cable, newest first."""
        self.salt = 0
        """What the first header since the start had XORed into its CRC."""
        self._identifies = False
        self._lanes = lanes
        self._listener = listener
        self._report = report
        self._frame_cycles = frame_cycles(lanes)
        self._start_word = stripe(next(keystream()), lanes)
        self._frame: list[int] = []
        self._after_ready_frame = False
        self._keys: Iterator[int] | None = None
        self._sending_zeros = False
        self._recent_words: deque[int] = deque(maxlen=MAX_FLITS)
        self._hidden_cycles = 0  # for which frames may have passed for payload
        self.remember(cable)

    def remember(self, cable: int) -> None:
        """Make `sent` long enough for a cable of this many cycles."""
        self.sent.extend([None] * (cable + self._frame_cycles - len(self.sent)))

    def step(self, word: int) -> None:
        whole = word
        if isinstance(word, CutWord):  # L7
            # The first header gives the salt, so its CRC proves nothing. No far end uses it (T9).
            whole = word.sent if self._keys and not self._sending_zeros else 0
            word = 0
        if self._keys is None:
            self._training_word(word)
        self.sent.pop()
        self.sent.appendleft(self._flit_word(word, whole, next(self._keys)) if self._keys else None)

    def _training_word(self, word: int) -> None:
        after_ready_frame, self._after_ready_frame = self._after_ready_frame, False
        if word == 0:
            self._restart()
        elif begins_frame(word, self._lanes):
            if self._frame:
                self._restart()
            self._frame = [word]
        elif word == self._start_word:
            self._start()
        elif self._frame:
            self._frame.append(word)
        elif after_ready_frame:
            expected = f"a frame or the start, {self._start_word:#034x}"
            seen = f"{word:#034x} ({differing_bits(self._start_word, word)})"
            self._report.violation("L3", expected, seen)
        else:
            self._report.violation("T1", "a frame to begin on all lanes", f"{word:#034x}")
        if len(self._frame) == self._frame_cycles:
            self._end_frame()

    def _end_frame(self) -> None:
        frames = _split_lanes(tuple(self._frame), self._lanes)
        self._frame = []
        hidden_cycles, self._hidden_cycles = self._hidden_cycles, 0
        messages = [frame.message for frame in frames if frame.message and frame.intact]
        if len(messages) == self._lanes:
            self._after_ready_frame = messages[0].phase == Phase.READY
            self._identifies = bool(messages[0].identify)
            began = self._report.cycle + 1 - self._frame_cycles - hidden_cycles
            self._listener.on_frame(messages, began)
        else:
            bad_lanes = [lane for lane, frame in enumerate(frames) if not frame.intact]
            expected = "four equal, well coded copies among FILLs"
            self._report.violation("T1", expected, f"something else on lanes {bad_lanes}")

    def _restart(self) -> None:
        self._frame = []
        self._keys = None
        self._hidden_cycles = 0
        self._listener.on_restart()

    def _start(self) -> None:
        if self._frame:
            seen = f"it {len(self._frame)} words into one"
            self._report.violation("T8", "the start between frames", seen)
        self._frame = []
        self._keys = keystream()
        self._deframer = Deframer()
        self._deframer.framed = True
        self._sending_zeros = True
        self._replaying = False
        self._marklike_in_a_row = 0
        self._listener.on_start()

    def _flit_word(self, word: int, whole: int, key: int) -> SentFlit | None:
        """Read `whole` as a flit, and failing that `word` as part of a restart."""
        sent = SentFlit(unstripe(whole, self._lanes), key)
        flit = sent.scrambled ^ key
        if self._sending_zeros:
            if flit == 0:
                self._listener.on_zero()
                return sent
            self._sending_zeros = False
            self._learn_salt(Header.unpack(flit))
        self._recent_words.append(word)
        was_framed = self._deframer.framed
        codeword = self._deframer.step(flit)
        tag_idle = None
        if codeword and codeword.good:
            header = codeword.header
            sent.kind = "header" if header.length else "mark" if header.is_mark else "idle"
            if sent.kind == "idle" and header.transaction and self._identifies:
                tag_idle = TagIdle.of(header)
            self._replaying = self._listener.on_codeword(codeword, tag_idle)
        elif codeword or not was_framed:
            # Payload can look like anything, so a restart shows only where a header is due.
            if self._follow_restart(1 + len(codeword.payload) if codeword else 1):
                return None
            if codeword:
                self._report_bad_header(codeword)
            return sent
        else:
            sent.kind = "payload"
        sent.replayed = self._replaying
        self._check_likeness(sent.kind, 0 if tag_idle else self._deframer.likeness)  # I2
        return sent

    def _learn_salt(self, first: Header) -> None:
        """Marks come before the tag idle, so read the salt off a CRC, for I3 to judge later.

        Only an end that goes on with an epoch can begin with a packet, and its salt is known.
        """
        salt = Header.unpack(first.seal()).crc ^ first.crc
        if not self._identifies:
            self.salt = 0
        elif (first.is_mark or first.is_idle) and not salt >> SALT_BITS:
            self.salt = salt
        self._deframer.accept_salts([0, self.salt])

    def _follow_restart(self, unchecked_words: int) -> bool:
        """Return to training, if the latest words end in silence or in part of a frame (T4)."""
        words = list(self._recent_words)[-unchecked_words:]
        first = len(words) - 1
        while first and is_well_coded(words[first], FLIT_BITS):
            first -= 1
        if words[-1] != 0 and not begins_frame(words[first], self._lanes):
            return False
        self._restart()
        # Whole frames before this one may be payload, so they date the restart but are not judged.
        earliest = next((at for at in range(first) if begins_frame(words[at], self._lanes)), first)
        self._hidden_cycles = first - earliest
        for word in words[first:]:
            self._training_word(word)
        return True

    def _report_bad_header(self, codeword: Codeword) -> None:
        header = codeword.header
        if codeword.crc_is_right:
            self._report.violation("F2", f"a length up to {MAX_FLITS}", str(header.length))
        else:
            expected = f"a header whose CRC covers it and {len(codeword.payload)} payload flits"
            right = header.seal(reduce(absorb_flit, codeword.payload, PRESET), self.salt)
            seen = (
                f"{header.pack():#034x} (against that CRC, {differing_bits(right, header.pack())})"
            )
            self._report.violation("C2", expected, seen)

    def _check_likeness(self, kind: str, likeness: int) -> None:
        if likeness < SENDER_LIKENESS:
            self._marklike_in_a_row = 0
            return
        self._marklike_in_a_row += 1
        if self._marklike_in_a_row >= RUN_MARKS and kind != "mark":
            expected = f"a mark as the last of {RUN_MARKS} flits that look like marks"
            self._report.violation("F5", expected, f"a {kind} flit")


@lru_cache(maxsize=64)
def _split_lanes(words: tuple[int, ...], lanes: int) -> list[LaneFrame]:
    width = lane_width(lanes)
    return [
        LaneFrame.read(
            sum((word >> low & ones(width)) << index * width for index, word in enumerate(words))
        )
        for low in range(0, FLIT_BITS, width)
    ]
