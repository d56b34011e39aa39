"""The monitor of one end, for when nothing but its own ports can be seen."""

from collections.abc import Callable

from ..bits import FLIT_BITS, check_width, ones, repeat
from ..flit import MARK
from ..lanes import lane_width, stripe
from ..packet import TRANSACTION_BITS
from ..scrambler import LONG_TAP, SEED, is_keystream, keystream
from ..training import FILL, SYNC, is_well_coded
from .arrivals import Arrivals
from .deadlines import Deadlines
from .end import EndWatcher
from .report import Event, Report, Violation
from .training_rules import Stage


class EndMonitor:
    """Watches one end from its reset on, and judges only what it sends.

    It assumes nothing about the cable or the far end, and the two ports may have different clocks.
    """

    def __init__(
        self,
        lanes: int = 8,
        deadlines: Deadlines | None = None,
        on_event: Callable[[Event], None] | None = None,
        name: str = "a",
        first_cycle: int = 0,
    ) -> None:
        self.violations: list[Violation] = []
        """In order, and only the first ten for each rule."""
        report = Report(name, self.violations, on_event)
        report.cycle = first_cycle - 1
        self.reports = (report,)
        """Where a checker of the layer above attaches."""
        self._end = EndWatcher(lanes, deadlines or Deadlines(), report, None, _LoneArrivals)

    def sends(self, word: int) -> None:
        """Take the word on `phy_tx`, which begins a cycle."""
        check_width("a word", word, FLIT_BITS)
        self._end.sends(word)

    def receives(self, word: int) -> None:
        """Take a word on `phy_rx`."""
        check_width("a word", word, FLIT_BITS)
        self._end.receives(word)


class _LoneArrivals(Arrivals):
    """Finds the far end's start and keystream from the received words alone."""

    def _follow_frames(self) -> None:
        super()._follow_frames()
        if self._training.stage >= Stage.LOCKED and not self._is_part_of_a_frame():
            self._training.may_see_start()

    def _is_part_of_a_frame(self) -> bool:
        if self._finder.alignment is None:
            return False
        lanes = self._lanes
        word = stripe(self._finder.flit(self._finder.alignment), lanes)
        without_sync = word ^ repeat(SYNC ^ FILL, lanes, lane_width(lanes))
        return is_well_coded(word, FLIT_BITS) or is_well_coded(without_sync, FLIT_BITS)

    def _find_keystream(self) -> None:
        """Zeros, idles and marks have a known transaction field, which lays the keystream bare."""
        alignment = self._finder.alignment
        if alignment is None:
            return
        scrambled = self._finder.flit(alignment)
        for key in (scrambled, scrambled ^ MARK):
            if is_keystream(key, TRANSACTION_BITS):
                self._descrambler = alignment, keystream(key)
                is_start = key & ones(LONG_TAP) == SEED
                self._start_is_intact = is_start and self._surely_looks_for_start()
                self._zeros = 0
                return

    def _descramble(self, scrambled: int, key: int) -> int:
        if self._start_is_intact:
            self._zeros += 1
            self._start_is_intact = scrambled == key
            if self._start_is_intact and self._zeros == self._frame_cycles:
                self._start_is_intact = False
                self._training.surely_see_start()
        return scrambled ^ key
