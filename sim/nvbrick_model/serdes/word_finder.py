"""Finding L1's words in what a transmitter sends on a port of another width (L7)."""

from ..bits import FLIT_BITS, ones, repeat
from ..lanes import lane_width
from ..training import Message, begins_frame, frame_words, is_well_coded
from .gearbox import Gearbox, check_lane_bits


class CutWord(int):
    """A word that T4's zeros may have cut short. `sent` is what the lanes carried.

    Only its CRC can tell it from a whole word that ends in zeros, and the far end uses a whole one.
    So a monitor takes `sent` if that is lawful, and otherwise 0.
    """

    sent: int

    @staticmethod
    def of(value: int, sent: int) -> "CutWord":
        word = CutWord(value)
        word.sent = sent
        return word


class WordFinder:
    """Gives exactly one word for each 128 bits that it takes, wherever the boundary moves."""

    LATENCY = 1
    """Cycles from the one in which a word ends until it is given. So the first word given is 0."""

    def __init__(self, lanes: int, lane_bits: int) -> None:
        self._width = width = lane_width(lanes)
        check_lane_bits("lane_bits", lane_bits)
        self._lanes = lanes
        self._gearbox = Gearbox(lanes, lane_bits, width)
        self._first_bits = [repeat(ones(bits), lanes, width) for bits in range(width + 1)]
        self._first_half = self._first_bits[width // 2]
        self._last_half = self._first_half << width // 2
        self._last_bit = self._first_bits[1] << width - 1
        self._frame_word = frame_words(Message(lanes=lanes), lanes)[0]
        self._lead = 0  # the bit times by which a word ends before the gearbox's does
        self._geared = 0  # the gearbox's latest word
        self._held = 0
        self._after_zeros = True  # a cycle of them comes before the first 1 of `_held`

    def push(self, word: int) -> list[int]:
        """Take a SerDes word, and return the 128-bit words that are now due."""
        return [self._step(geared) for geared in self._gearbox.push(word)]

    def _step(self, geared: int) -> int:
        earlier, self._geared = self._geared, geared
        word, following = self._held, self._join(earlier, geared, self._lead)
        if self._after_zeros and word and (late := self._zeros_before(word)):
            moved = self._join(word, following, self._width - late)
            if self._may_begin_frame(moved):
                ends_later = late > self._lead
                self._lead = (self._lead - late) % self._width
                word = 0 if ends_later else moved
                following = self._join(earlier, geared, self._lead)
        self._held = following
        self._after_zeros = self._zeros_fill_a_cycle(word, following)
        if not word or word & self._last_bit:
            return word
        if self._after_zeros:
            return word if self._is_of_frame(word) else CutWord.of(0, word)
        if self._may_begin_frame(following) and not self._is_of_frame(word):
            # A very short reset, or more likely a restart with no zeros, so the word is left as is.
            return CutWord.of(word, word)
        return word

    def _join(self, first: int, second: int, bits: int) -> int:
        """On each lane, the last `bits` of `first` and then the beginning of `second`."""
        if not bits:
            return second
        rest, masks = self._width - bits, self._first_bits
        return first >> rest & masks[bits] | (second & masks[rest]) << bits

    def _zeros_fill_a_cycle(self, first: int, second: int) -> bool:
        """Whether they do so between the last 1 of `first` and the first 1 of `second`."""
        if first & self._last_half and second & self._first_half:
            return False
        return not second & self._first_bits[self._any_lane(first).bit_length()]

    def _zeros_before(self, word: int) -> int:
        bits = self._any_lane(word)
        return (bits & -bits).bit_length() - 1

    def _any_lane(self, word: int) -> int:
        """The OR of all lanes."""
        bits = FLIT_BITS
        while bits > self._width:
            bits //= 2
            word = word >> bits | word & ones(bits)
        return word

    def _may_begin_frame(self, word: int) -> bool:
        """Whether it is a frame's first word, perhaps cut short by another reset."""
        whole_pairs = self._first_bits[self._any_lane(word).bit_length() & ~1]
        return begins_frame(word & whole_pairs | self._frame_word & ~whole_pairs, self._lanes)

    def _is_of_frame(self, word: int) -> bool:
        """Such a word is surely whole, since zeros would spoil its coding (T1)."""
        return is_well_coded(word, FLIT_BITS) or begins_frame(word, self._lanes)
